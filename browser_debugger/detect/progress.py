"""Whether a page is where it was, leaving aside what changes by itself."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlsplit

# After a reload, less new wording than this share of the page is a tip of the day or an advert.
NEWS = 0.25
SMALL_STEP = 12

_VOLATILE = re.compile(
    r"\d{4}-\d\d-\d\d[T ][\d:.]+Z?|\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d+)?"  # times
    r"|\d*\.\d{4,}|\d{9,}"  # random fractions and timestamps
    r"|[\d.]+ ?(?:ms|s|secs?|seconds?|mins?|minutes?)\b"
    r"|\b[0-9a-f]{8}-[0-9a-f-]{27}\b"
    r"|\b(?=[a-z]*\d)(?=\d*[a-z])[a-z0-9]{8,}\b",  # random ids
    re.IGNORECASE,
)
# Lines whose number goes up with each try, without anything being achieved.
_TALLY = re.compile(
    r"attempt|\btr(?:y|ies)\b|retr|visit|view(?:s|ed|ing)|request|reload|render|served"
    r"|load(?:s|ed)? ?(?:#|count|:)|\bhits?\b|\bticks?\b"
    r"|online|\bref\b|reference|nonce|session|token",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d+")
_BUSTERS = frozenset({"_", "t", "ts", "r", "cb", "rand", "rnd", "nonce", "attempt", "try", "retry"})


@dataclass(frozen=True)
class PageState:
    address: tuple[Any, ...]
    document: float
    controls: int
    lines: tuple[tuple[int, str], ...]
    restless: frozenset[int]

    @classmethod
    def of(cls, facts: dict[str, Any]) -> "PageState":
        """From what browser/js/progress.js returns."""
        url = urlsplit(facts["url"])
        query = tuple(
            (name, value)
            for name, value in parse_qsl(url.query)
            if name.lower() not in _BUSTERS and not _TALLY.search(name) and not _is_time(value)
        )
        address = (url.netloc, url.path, query, url.fragment)
        lines = tuple((element, text) for element, text in facts["lines"])
        return cls(
            address, facts["document"], facts["controls"], lines, frozenset(facts["restless"])
        )


def same_place(before: PageState, after: PageState) -> bool:
    if (before.address, before.controls) != (after.address, after.controls):
        return False
    reloaded = before.document != after.document
    restless = frozenset() if reloaded else after.restless
    old, new = _texts(before, restless), _texts(after, restless)
    gone = Counter(steady(text) for text in old if text not in new)
    come = Counter(steady(text) for text in new if text not in old)
    gone, come = gone - come, come - gone
    if not gone and not come:
        return new.total() == old.total()  # rows may all read alike
    if not reloaded or gone.total() != come.total() or _counted_on(gone, come):
        return False
    shapes = {_NUMBER.sub("#", text) for text in gone}
    news = sum(len(text) for text in come if _NUMBER.sub("#", text) not in shapes)
    return news < NEWS * sum(map(len, new)) or come.total() == 1 < len(new) - 1


def _texts(state: PageState, restless: frozenset[int]) -> Counter[str]:
    return Counter(text for element, text in state.lines if element not in restless)


def steady(text: str) -> str:
    """`text` without its times, random ids and tallies."""
    text = _VOLATILE.sub("~", text)
    return _NUMBER.sub("~", text) if _TALLY.search(text) else text


def _counted_on(gone: Counter[str], come: Counter[str]) -> bool:
    """Whether some number moved by a small step, as a basket's or a pager's does."""
    return any(
        0 < abs(int(one) - int(other)) <= SMALL_STEP
        for old, new in zip(gone, come, strict=False)
        if _NUMBER.sub("#", old) == _NUMBER.sub("#", new)
        for one, other in zip(_NUMBER.findall(old), _NUMBER.findall(new), strict=True)
    )


def _is_time(value: str) -> bool:
    return re.fullmatch(r"1\d{9}(?:\d{3})?(?:\.\d+)?|0\.\d{6,}", value) is not None
