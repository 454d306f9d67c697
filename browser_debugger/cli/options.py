"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

Trace = Annotated[
    str, typer.Argument(metavar="TRACE", help="A trace file, the start of a run's id, or latest.")
]
TraceDir = Annotated[
    Path | None,
    typer.Option("--trace-dir", metavar="DIR", help="The folder of traces. Default: traces."),
]
