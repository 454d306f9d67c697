"""Caps what a noisy page can add to a trace."""

from collections import Counter

# Counted from one action of the script to the next.
MAX_SAME = 10
MAX_OF_TYPE = 100


class Flood:
    """Admits page events up to the caps, and counts the rest."""

    def __init__(self) -> None:
        self._of_type: Counter[str] = Counter()
        self._same: Counter[tuple[str, str]] = Counter()
        self._dropped: Counter[str] = Counter()

    def admit(self, event_type: str, detail: str) -> bool:
        key = (event_type, detail[:200])
        if self._of_type[event_type] >= MAX_OF_TYPE or self._same[key] >= MAX_SAME:
            self._dropped[event_type] += 1
            return False
        self._of_type[event_type] += 1
        self._same[key] += 1
        return True

    def restart(self) -> dict[str, int]:
        """Start counting afresh, and return how many of each type were dropped."""
        dropped = dict(self._dropped)
        for counter in (self._of_type, self._same, self._dropped):
            counter.clear()
        return dropped
