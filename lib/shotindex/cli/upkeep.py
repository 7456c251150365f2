"""Commands that look after an index."""

import sys
from typing import Annotated

from typer import Argument, Context, Option, Typer

from shotindex.cli.options import (
    HERE,
    Format,
    Location,
    Model,
    open_index,
    open_to_read,
    print_frame,
)
from shotindex.errors import ShotIndexError
from shotindex.runtime import resident

app = Typer()


@app.command()
def status(context: Context, index: Location = HERE, format: Format = "table") -> None:
    """Count what the index holds, and what is left to do."""
    print_frame(open_to_read(context, index).status(), format)
    if process := resident.process_id():
        print(
            f"Process {process} is resident: it keeps Spark running, so that reading is quick. "
            "It ends when left idle, or with `shotindex stop`.",
            file=sys.stderr,
        )


@app.command()
def stop() -> None:
    """End the resident process that keeps Spark running between reading commands."""
    process = resident.stop()
    print(f"Stopped process {process}." if process else "Nothing is resident.", file=sys.stderr)


@app.command()
def check(
    index: Location = HERE,
    repair: Annotated[bool, Option("--repair", help="Make again what was lost.")] = False,
) -> None:
    """Look for missing or damaged files in the index. Exits with 1 if there are any."""
    problems = open_index(index).check(repair=repair)
    if not problems.isEmpty():
        print_frame(problems, "table")
        fix = "Restore it from a backup." if repair else "Run `shotindex check --repair`."
        raise ShotIndexError(f"The index is damaged. {fix}")


@app.command()
def remove(
    media: Annotated[list[str] | None, Argument(help="Files, folders or globs.")] = None,
    index: Location = HERE,
    model: Model = None,
    concept: Annotated[str | None, Option(help="Without --model, its labels go too.")] = None,
) -> None:
    """Take files, a model or a concept out of the index. Source files are never touched."""
    open_index(index).remove(media or (), model=model, concept=concept)


@app.command()
def vacuum(
    index: Location = HERE,
    keep_days: Annotated[float, Option(help="How far back time travel should reach.")] = 30,
) -> None:
    """Reclaim the space of replaced and removed rows."""
    open_index(index).vacuum(keep_days)
