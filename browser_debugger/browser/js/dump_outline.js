/**
 * Roles and names read from the DOM, for pages where the browser's own accessibility tree is
 * absent or would take seconds. Returns { rows: [[depth, role, name, value]], cut }.
 */
function outline(rootOf, masked, mask) {
  const MAX_ROWS = 500;
  const MAX_VISITS = 5000;
  const ROLES = new Map(
    Object.entries({
      a: "link",
      aside: "complementary",
      footer: "contentinfo",
      header: "banner",
      img: "image",
      li: "listitem",
      nav: "navigation",
      ol: "list",
      select: "combobox",
      td: "cell",
      textarea: "textbox",
      th: "columnheader",
      tr: "row",
      ul: "list",
    }),
  );
  const rows = [];
  let visits = 0;
  let cut = false;

  function roleOf(element) {
    const tag = element.localName;
    if (element.role) return element.role;
    if (/^h[1-6]$/.test(tag)) return "heading";
    if (/^(article|button|dialog|form|iframe|main|table)$/.test(tag)) return tag;
    if (tag !== "input") return ROLES.get(tag);
    if (/submit|reset|button|image/.test(element.type)) return "button";
    return /checkbox|radio/.test(element.type) ? element.type : "textbox";
  }

  const nameOf = (element) =>
    element.getAttribute("aria-label") ||
    element.labels?.[0]?.textContent ||
    ["alt", "placeholder", "title"].map((name) => element.getAttribute(name)).find(Boolean) ||
    "";

  function currentValue(element) {
    if (masked.has(element)) return mask;
    if (/^(checkbox|radio)$/.test(element.type)) return element.checked ? "checked" : "";
    return element.matches("input, textarea, select") ? element.value : "";
  }

  function visit(node, depth, nesting) {
    if (node instanceof Text && node.data.trim()) rows.push([depth, "text", node.data, ""]);
    if (!(node instanceof Element) || nesting > 500) return;
    if (node.ariaHidden === "true") return;
    if (getComputedStyle(node).display === "none") return;
    const role = roleOf(node);
    if (role) rows.push([depth, role, nameOf(node), currentValue(node)]);
    if (masked.has(node) || node.matches("textarea, noscript, iframe")) return;
    const assigned = node instanceof HTMLSlotElement && node.assignedNodes();
    const children = assigned.length ? assigned : (rootOf(node) ?? node).childNodes;
    for (const child of children) {
      cut ||= rows.length >= MAX_ROWS || ++visits > MAX_VISITS;
      if (cut) return;
      visit(child, role ? depth + 1 : depth, nesting + 1);
    }
  }

  try {
    visit(document.body ?? document.documentElement, 0, 0);
  } catch {
    cut = true; // A form control named after a DOM method hides that method.
  }
  return { rows, cut };
}
