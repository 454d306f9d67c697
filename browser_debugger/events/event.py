"""One line of a trace."""

from dataclasses import dataclass, field
from typing import Any

FORMAT_VERSION = 1


@dataclass(slots=True)
class Event:
    """Something that happened in a run. `data` is plain JSON with secrets removed."""

    event_type: str
    data: dict[str, Any] = field(default_factory=dict)
    seq: int = 0
    step: int = -1
    ts: float = 0.0

    def as_line(self) -> dict[str, Any]:
        """The object that stands in the trace."""
        return {
            "v": FORMAT_VERSION,
            "seq": self.seq,
            "ts": self.ts,
            "step": self.step,
            "event_type": self.event_type,
            "data": self.data,
        }
