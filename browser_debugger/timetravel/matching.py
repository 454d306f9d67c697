"""When two requests are the same one. Only what is known to be incidental may differ."""

import json
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlsplit

# Whatever these hold, it names no resource.
_NONCE = re.compile(
    r"_+|_?(?:nonce|no_?cache|cache_?bust(?:er)?|bust(?:er)?|cachekey|"
    r"(?:req(?:uest)?|trace|correlation|client_?mutation)_?id|idempotency_?key|"
    r"[cx]srf\w*|authenticity_token)"
)
# These do as long as the value looks random: `t=7` may be a topic.
_MAYBE_NONCE = re.compile(
    r"_?(?:t|ts|r|cb|rid|rnd|rand(?:om)?|time(?:stamp)?|now|dc|callback|jsonp)"
)
_RANDOM = re.compile(r"0?\.\d{4,}|\d{10,}(?:\.\d+)?|(?![a-z_-]+\d{0,8}$)(?=.*[A-Za-z])[\w.-]{6,}")
_FRACTION = re.compile(r"0\.\d{10,}")
_EPOCH = re.compile(r"1\d{9}(\d{3})?(?:\.\d+)?")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d+Z")
_NAMES_A_THING = re.compile(
    r"(?:.*_)?(?:id|key|no|number|order|cursor|before|after|from|to|start|end)"
)
_BOUNDARY = re.compile(rb"\A--([\w'()+,./:=?-]{8,70})\r\n")
_DAY = 86_400
ANY = "\0"


@dataclass(frozen=True)
class Shape:
    """A request with its incidental values taken out of `key` and kept in `incidental`."""

    key: str
    incidental: tuple[str, ...]


def shape(method: str, url: str, body: bytes, now: tuple[float, ...]) -> Shape:
    """`now` holds the times near which a number is taken for a timestamp."""
    parts, found = urlsplit(url), []

    def plain(name: str, value: Any) -> Any:
        if isinstance(value, dict):
            rpc = "jsonrpc" in value or {"method", "params"} <= value.keys()
            return {k: plain("nonce" if rpc and k == "id" else k, v) for k, v in value.items()}
        if isinstance(value, list):
            return [plain(name, item) for item in value]
        if not _is_incidental(name, str(value), now):
            return value
        found.append(json.dumps(value))
        return ANY

    def fields(text: str) -> list[Any]:
        pairs = parse_qsl(text, keep_blank_values=True, errors="backslashreplace")
        # A bare `?1767225600123` is a name with no value.
        return [(k, plain(k, v)) if v else plain("", k) for k, v in pairs]

    content = _content(body)
    content = fields(content) if isinstance(content, str) else plain("", content)
    key = [method, parts.scheme, parts.netloc, parts.path, fields(parts.query), content]
    return Shape(json.dumps(key, sort_keys=True), tuple(found))


def _content(body: bytes) -> Any:
    """A form as text, anything else as JSON data."""
    if boundary := _BOUNDARY.match(body):
        body = body.replace(boundary[1], b"boundary")
    text = body.decode("latin-1")
    try:
        return [json.loads(text)]
    except (ValueError, RecursionError):
        return text if re.fullmatch(r"[\w%+*.=&~-]*", text, re.ASCII) else [text]


def _is_incidental(name: str, value: str, now: tuple[float, ...]) -> bool:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name).lower()
    if _NONCE.fullmatch(name) or (_MAYBE_NONCE.fullmatch(name) and _RANDOM.fullmatch(value)):
        return True
    if _NAMES_A_THING.fullmatch(name):
        return False
    if epoch := _EPOCH.fullmatch(value):
        seconds = float(value) / (1000 if epoch[1] else 1)
        return any(abs(seconds - moment) < _DAY for moment in now)
    if _MOMENT.fullmatch(value) and name in ("time", "timestamp", "ts", "now", "sent_at"):
        return True
    return bool(not name and _FRACTION.fullmatch(value))


def echoed(body: bytes, recorded: Shape, asked: Shape) -> bytes:
    """`body` with the new request's ids in place of the old, as a server would send them back."""
    for old, new in zip(recorded.incidental, asked.incidental, strict=False):
        if old == new:
            continue
        if len(old) >= 10:
            body = body.replace(old.strip('"').encode(), new.strip('"').encode())
        else:
            pattern = rb'"id" *: *' + re.escape(old.encode()) + rb"(?=\s*[,}])"
            body = f'"id":{new}'.encode().join(re.split(pattern, body, maxsplit=1))
    return body


_TIMES = re.compile(
    r"\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d:\d\d(?::\d\d)?(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?)"
    r"|\b\d{1,2}:\d\d:\d\d(?:[.,]\d+)?|\b1\d{9}(?:\d{3}|\d{9})?(?:\.\d+)?\b"
    r"|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
)


def timeless(text: str, days: list[str]) -> str:
    """A prompt or an argument without timestamps, UUIDs, and the dates on which it ran."""
    text = _TIMES.sub("~", text)
    for day in days:
        text = text.replace(day, "~")
    return text
