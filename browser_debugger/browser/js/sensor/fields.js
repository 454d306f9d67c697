/** Whether what is typed into this field is a password or a code. Needs nothing but the DOM. */
function isSecretField(element) {
  if (element?.nodeType !== 1) return false;
  const attribute = (name) => element.getAttribute(name) ?? "";
  const type = element.localName === "input" ? element.type : "";
  if (type === "password") return true;
  if (/^(checkbox|radio|submit|button|reset|image|file|range|color)$/.test(type)) return false;
  if (/one-time-code|-password|cc-csc|cc-number/i.test(attribute("autocomplete"))) return true;
  const view = element.ownerDocument.defaultView;
  const style = view?.getComputedStyle(element);
  if (/disc|circle|square/.test(style?.webkitTextSecurity ?? "")) return true;
  if (/text-security|password/i.test(style?.fontFamily ?? "")) return true;

  if (element.maxLength === 1) {
    let row = element.parentElement;
    for (let depth = 0; row && depth < 4; depth++, row = row.parentElement) {
      if (row.querySelectorAll('input[maxlength="1"]').length >= 4) return true;
    }
  }

  const root = element.getRootNode();
  const labelledBy = attribute("aria-labelledby")
    .split(/\s+/)
    .map((id) => id && root.getElementById?.(id));
  const labels = [...(element.labels ?? []), ...labelledBy].map((label) =>
    (label?.textContent ?? "").slice(0, 120),
  );
  const names = ["name", "id", "placeholder", "aria-label", "title", "data-testid"].map(attribute);
  const words = [...names, ...labels]
    .join(" | ")
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replace(/[\s_.\-[\]:*]+/g, " ")
    .toLowerCase();
  const secret =
    /pass ?(word|wd|wort|code|phrase)|\b(pass|pwd?|psw|pin|[th]?otp|otc|mfa|[2t]fa|cv[vc]2?|csc)\d?\b|token|secret|api ?key|private key|card ?number|one ?time|two ?(factor|step)|(security|verif\w*|auth\w*|confirm\w*|recovery|backup|access|sms|login|digit) ?code|kennwort|(sicherheits|bestätigungs|einmal)code|mot de passe|contraseña|senha|wachtwoord|hasło|heslo|lösenord|salasana|jelszó|şifre|parola|c[oó]d(e|igo|ice) d[ei] (v[eé]rif|s[eé]cur|segur|sicur)|пароль|код подтвержд|パスワード|暗証|(認証|確認)コード|密[码碼]|验证码|驗證碼|비밀번호|인증 ?(번호|코드)|كلمة (ال)?(مرور|سر)|סיסמ|mật khẩu|kata sandi|รหัสผ่าน/;
  if (secret.test(words)) return true;
  // A field that is called just "code" is a second factor more often than anything else.
  const other =
    /zip|post|promo|coupon|discount|voucher|gift|country|area|product|source|snippet|editor/;
  return (
    type !== "" && /(^|\| )(id |enter (the |your )?)?code( \||$)/.test(words) && !other.test(words)
  );
}
