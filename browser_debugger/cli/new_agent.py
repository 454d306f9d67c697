"""`browser-debugger new-agent`: write a small agent to start from."""

import re
import shlex
import sys
from importlib.metadata import packages_distributions
from pathlib import Path
from typing import Annotated

import typer

from browser_debugger.events.errors import UsageError
from browser_debugger.events.notices import say
from browser_debugger.events.text import printable

_TEMPLATE = Path(__file__).parents[1] / "demo" / "agent_template.py"


def new_agent(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Such as price_checker.")],
    output_dir: Annotated[
        Path, typer.Option(metavar="DIR", help="Where NAME.py goes.", show_default=False)
    ] = Path(),
    force: Annotated[bool, typer.Option("--force", help="Overwrite NAME.py.")] = False,
) -> None:
    """Write a small agent that runs as it is, against the bundled demo site."""
    module = _module_name(name)
    title = "".join(word[:1].upper() + word[1:] for word in module.split("_"))
    words = {"TemplateAgent": f"{title.removesuffix('Agent')}Agent", "agent_template": module}
    source = re.sub("|".join(words), lambda found: words[found[0]], _TEMPLATE.read_text("utf-8"))
    path = output_dir.expanduser() / f"{module}.py"
    try:
        if path.parent.exists() and not path.parent.is_dir():
            raise UsageError(f"--output-dir {output_dir} is a file, not a folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w" if force else "x", encoding="utf-8") as file:
            file.write(source)
    except FileExistsError:
        raise UsageError(f"{path} exists; --force overwrites it") from None
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    print(printable(str(path)), flush=True)
    say(f"try: browser-debugger run -b tool_call {shlex.quote(str(path))}")


def _module_name(name: str) -> str:
    module = re.sub(r"[\s-]+", "_", name.strip().removesuffix(".py"))
    if not (module.isidentifier() and module[0].isalpha()):
        raise UsageError(
            f"{name!r} cannot name an agent: start with a letter, and use letters, digits, "
            "- and _. --output-dir chooses the folder."
        )
    # A script's own folder comes first on the import path.
    if module in {*sys.stdlib_module_names, *packages_distributions(), "browser_debugger"}:
        raise UsageError(f"{module}.py would hide the module {module}; try {module}_agent")
    return module
