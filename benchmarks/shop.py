"""The shop that the benchmarks visit, served on loopback."""

import contextlib
import html
import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

TABLE_ROWS = 2500  # of 8 elements each
REJECTED = "wrong"  # a password that starts like this is refused

_STYLE = """
body { font: 15px/1.5 sans-serif; margin: 0 }
header, footer { background: #234; padding: 12px } header a, footer a { color: #fff; margin: 8px }
main { padding: 16px } label { display: block; margin: 4px 0 } .error { color: #c00 }
.cards { display: grid; grid-template-columns: repeat(6, 1fr); gap: 8px; padding: 0 }
.cards li { list-style: none; border: 1px solid #ccc; padding: 8px }
table { table-layout: fixed; width: 100% }
"""
_APP = """
window.post = (path, form) =>
  fetch(path, { method: "POST", body: new URLSearchParams(new FormData(form)) });
"""
_ASSETS = {
    "/style.css": ("text/css", _STYLE),
    "/app.js": ("text/javascript", _APP),
    "/logo.svg": (
        "image/svg+xml",
        '<svg xmlns="http://www.w3.org/2000/svg"><circle cx="12" cy="12" r="9" fill="teal"/></svg>',
    ),
}
_LOGIN = """
<form method="post" action="/login">
<label>Email <input name="email" type="email" autocomplete="username"></label>
<label>Password <input name="password" type="password" autocomplete="current-password"></label>
<button>Sign in</button></form>
"""
_FIELDS = ("Name", "Company", "Street", "City", "Phone", "Notes")
_ORDER = f"""
<a href="/logout">Sign out</a><form>
{"".join(f'<label>{name} <input name="{name.lower()}"></label>' for name in _FIELDS)}
<label>Shipping <select name="shipping"><option>Post<option>Courier</select></label>
<label><input type="checkbox" name="gift"> Gift wrap</label>
<button>Place order</button></form><p role="status"></p>
<script>
document.forms[0].onsubmit = async (event) => {{
  event.preventDefault();
  const order = await (await post("/orders", event.target)).json();
  document.querySelector("[role=status]").textContent = `Ordered for ${{order.name}}`;
  event.target.reset();
}};
</script>
"""
_TICKER = """
<script>
const rows = document.querySelector("tbody").rows;
let tick = 0;
setInterval(() => {
  for (let n = 0; n < 50; n++, tick++)
    rows[(tick * 37) % rows.length].cells[2].textContent = (tick % 997) / 10;
}, 250);
document.querySelector("tbody").onclick = ({ target }) => {
  document.querySelector("output").textContent = target.closest("tr").id;
};
</script>
"""
# A careless page, which shows what it was sent in every place that a trace or a dump reads.
_ECHO = """
<p id="echo" title="{0}">{0}</p><a href="/catalogue/1?{1}">Continue</a>
<script>
console.error("received", {2});
fetch("/missing?" + new URLSearchParams({{ q: {2} }}));
setTimeout(() => {{ throw new Error({2}) }});
</script>
"""
_CODE = """
<form method="post" action="/verify"><p>Enter the code from your authenticator app.</p>
<label>Code <input name="code" autocomplete="one-time-code"></label><button>Verify</button></form>
"""


def _page(title: str, body: str) -> str:
    links = "".join(f'<a href="/catalogue/{n}">Aisle {n}</a>' for n in range(1, 9))
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>'
        '<link rel="stylesheet" href="/style.css"><link rel="icon" href="data:,">'
        '<script src="/app.js"></script>'
        f'<header><img src="/logo.svg" alt="Shop" width="24" height="24"><nav>{links}</nav>'
        f"</header><main><h1>{title}</h1>{body}</main><footer>{links}</footer></html>"
    )


def _catalogue(number: int) -> str:
    cards = "".join(
        f'<li><img src="/logo.svg?{n % 4}" alt="" width="24" height="24">'
        f'<h2><a href="/item/{n}">Item {n}</a></h2><p>Solid oak, oiled, in {n % 7 + 2} sizes.</p>'
        f'<span class="price">{n % 90 + 9}.50</span> <button>Add to basket</button></li>'
        for n in range(number * 36, number * 36 + 36)
    )
    more = f'<a rel="next" href="/catalogue/{number + 1}">Next</a>'
    return _page(f"Aisle {number}", f'<ul class="cards">{cards}</ul>{more}')


def _table() -> str:
    rows = "".join(
        f'<tr id="row-{n}"><td>{n}</td><td><a href="/item/{n}">Item {n}</a></td><td>0</td>'
        f"<td>Shelf {n % 40}</td><td><button>Pick</button></td></tr>"
        for n in range(TABLE_ROWS)
    )
    controls = '<label>Note <input id="note"></label><output></output>'
    return _page("Stock", f"{controls}<table><tbody>{rows}</tbody></table>{_TICKER}")


def _echo(fields: dict[str, str]) -> str:
    text = " ".join(fields.values())
    script = json.dumps(text).replace("<", "\\u003c")
    return _ECHO.format(html.escape(text), html.escape(urlencode({"q": text})), script)


_PAGES = {
    "/login": _page("Sign in", _LOGIN),
    "/account": _page("New order", _ORDER),
    "/table": _table(),
    "/verify": _page("Two-step verification", _CODE),
}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if url.path in _ASSETS:
            kind, body = _ASSETS[url.path]
            self._send(body, {"Content-Type": kind, "Cache-Control": "max-age=3600"})
        elif url.path in _PAGES:
            self._send(_PAGES[url.path])
        elif url.path.startswith("/catalogue/"):
            self._send(_catalogue(int(url.path.rpartition("/")[2])))
        elif url.path == "/echo":
            sent = {name: self.headers.get(name, "") for name in ("Authorization", "Cookie")}
            self._send(_page("Debug", _echo(dict(parse_qsl(url.query)) | sent)))
        else:
            self._send(_page("Not found", ""), status=404)

    def do_POST(self) -> None:
        fields = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if self.path == "/orders":
            self._send(json.dumps(fields), {"Content-Type": "application/json"})
        elif self.path == "/verify":
            self._send(_page("Welcome", '<a href="/logout">Sign out</a>' + _echo(fields)))
        elif fields.get("password", "").startswith(REJECTED):
            error = '<p class="error" role="alert">Incorrect email or password.</p>'
            self._send(_page("Sign in", error + _LOGIN + _echo(fields)), status=401)
        else:
            cookie = "session=4f9c2d7e8a1b4c6d9e0f; HttpOnly"
            self._send("", {"Location": "/account", "Set-Cookie": cookie}, 303)

    def _send(self, body: str, headers: dict[str, str] | None = None, status: int = 200) -> None:
        data = body.encode()
        usual = {"Content-Type": "text/html; charset=utf-8", "Content-Length": str(len(data))}
        self.send_response(status)
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # the browser was killed
            super().handle()

    def log_message(self, *_: object) -> None:
        pass


@contextlib.contextmanager
def serve() -> Iterator[str]:
    """Serve the shop, and give its address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
