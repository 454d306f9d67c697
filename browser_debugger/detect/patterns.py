"""Text patterns of recipes: phrases, `re:` expressions and `@lists`, joined by ` + `."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

_SPECIAL = re.compile(r"[\\^$.*+?()[\]{}|]")


def normal(text: str) -> str:
    """The form in which text is compared."""
    return text.lower().replace("’", "'").replace("i̇", "i")


class Choice:
    """Any one of several phrases or expressions."""

    def __init__(self, items: Iterable[str]) -> None:
        items = list(items)
        self.phrases = [normal(item) for item in items if not item.startswith("re:")]
        self.expressions = [item[3:] for item in items if item.startswith("re:")]

    @cached_property
    def _compiled(self) -> list[re.Pattern[str]]:
        # Text is lower case already, and ignoring case makes a search several times slower.
        return [re.compile(e, 0 if e == e.lower() else re.IGNORECASE) for e in self.expressions]

    def find(self, text: str) -> str | None:
        for phrase in self.phrases:
            if phrase in text:
                return phrase
        for expression in self._compiled:
            if match := expression.search(text):
                return match[0]
        return None

    def for_page(self) -> str:
        """The same choice as the source of a JavaScript expression."""
        return "|".join([*(_SPECIAL.sub(r"\\\g<0>", p) for p in self.phrases), *self.expressions])


class Pattern:
    """Alternatives, each of one or more parts that must all be in the text."""

    def __init__(self, items: Sequence[str], words: Mapping[str, Sequence[str]]) -> None:
        def expand(part: str) -> Sequence[str]:
            return words[part[1:]] if part.startswith("@") else [part]

        split = [[item] if item.startswith("re:") else item.split(" + ") for item in items]
        single = [phrase for parts in split if len(parts) == 1 for phrase in expand(parts[0])]
        self.alternatives = [[Choice(single)]] if single else []
        self.alternatives += [[Choice(expand(p)) for p in parts] for parts in split if parts[1:]]

    @property
    def choices(self) -> list[Choice]:
        return [choice for parts in self.alternatives for choice in parts]

    def find(self, text: str) -> str | None:
        """What matched in `text`, which is in `normal` form."""
        for parts in self.alternatives:
            found = []
            for part in parts:
                if (match := part.find(text)) is None:
                    break
                found.append(match)
            else:
                return " + ".join(found)
        return None
