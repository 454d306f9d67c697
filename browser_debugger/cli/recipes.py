"""`browser-debugger recipes`: list the built-in recipes, or show and check one."""

from collections import Counter
from typing import Annotated

import typer

from browser_debugger.detect.recipes import Recipe, built_in, load, read
from browser_debugger.events.text import printable


def recipes(
    name: Annotated[
        str | None,
        typer.Argument(metavar="[NAME_OR_FILE]", help="Check this recipe and print its TOML."),
    ] = None,
) -> None:
    """List the recipes: detector rules and named sets of breakpoints, for --recipe."""
    if name is None:
        print("\n\n".join(map(_overview, built_in().values())))
        return
    load([name])
    recipe = read(name)
    heading = "".join(f"# {line}\n" for line in _overview(recipe).splitlines())
    print(printable(f"{heading}\n{recipe.path.read_text('utf-8-sig')}"), end="")


def _overview(recipe: Recipe) -> str:
    rules = Counter(rule["event"] for rule in recipe.rules)
    lines = [f"{recipe.name}: {recipe.description}"]
    if recipe.break_on:
        lines.append(f"  stops at  {', '.join(recipe.break_on)}")
    if rules:
        lines.append(f"  rules     {', '.join(f'{n} for {event}' for event, n in rules.items())}")
    return printable("\n".join(lines))
