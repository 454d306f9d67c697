"""`browser-debugger attach`: the prompt of a stopped run that is somewhere else."""

from typing import Annotated

import typer

from browser_debugger.cli.serve import DEFAULT_PORT
from browser_debugger.frontends.remote.client import Client
from browser_debugger.frontends.terminal.attached import attend


def attach(
    run: Annotated[
        str | None,
        typer.Argument(metavar="[RUN]", help="The start of a run's id. Default: any that stops."),
    ] = None,
    server: Annotated[
        str, typer.Option(metavar="URL", help="As `serve` printed it.")
    ] = f"http://127.0.0.1:{DEFAULT_PORT}",
) -> None:
    """Wait for a run on the server to stop, and give its prompt here.

    The end of input detaches, and leaves the run stopped.
    """
    if run and "://" in run:
        server, run = run, ""
    attend(Client(server), run or "")
