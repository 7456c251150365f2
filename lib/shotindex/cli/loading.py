"""Commands that bring footage and the catalogue in."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option, Typer

from shotindex.cli.options import (
    HERE,
    Changes,
    Columns,
    Concepts,
    Exclude,
    Json,
    Location,
    Media,
    Model,
    Preset,
    Shots,
    column_meanings,
    open_index,
    setting_values,
    split_names,
)

app = Typer()


@app.command()
def run(
    media: Media,
    labels: Annotated[str | None, Option(help="A label file, or a folder per concept.")] = None,
    names: Annotated[
        str | None, Option(help="Concepts to find with no labels: a,b or a file with one a line.")
    ] = None,
    index: Location = HERE,
    preset: Preset = None,
    model: Model = None,
    concepts: Concepts = None,
    shots: Shots = None,
    changes: Changes = None,
    columns: Columns = None,
    exclude: Exclude = None,
    report: Annotated[Path | None, Option(help="Also write the report to this page.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only estimate time and storage.")] = False,
    as_json: Json = False,
) -> None:
    """Ingest, label, train, detect and evaluate. Prints how each concept does."""
    from shotindex.report import printing

    opened = open_index(index)
    options: dict[str, Any] = {
        "names": names,
        "model": model,
        "concepts": split_names(concepts),
        "settings": setting_values(changes),
        "columns": column_meanings(columns),
        "exclude": exclude or (),
    }
    if dry_run:
        printing.print_estimate(opened.estimate(media, labels, preset, **options), as_json)
        return
    figures = opened.run_figures(media, labels, preset, shots=shots, **options)
    printing.print_figures(figures, as_json, with_views=False)
    if report:
        page = opened.report(report, model=figures["model"])
        print(f"The report is {page}", file=sys.stderr)


@app.command()
def ingest(
    media: Media,
    index: Location = HERE,
    shots: Shots = None,
    retry: Annotated[bool, Option("--retry", help="Read failed files again.")] = False,
    changes: Changes = None,
    columns: Columns = None,
    exclude: Exclude = None,
) -> None:
    """Turn new and changed videos and stills into shots and keyframes."""
    open_index(index).ingest(
        media,
        shots=shots,
        retry=retry,
        settings=setting_values(changes),
        columns=column_meanings(columns),
        exclude=exclude or (),
    )


@app.command()
def catalogue(
    file: str,
    index: Location = HERE,
    columns: Columns = None,
    dates: Annotated[
        Literal["dmy", "mdy"] | None,
        Option(help="Whether 01/02/2020 has the day or the month first."),
    ] = None,
) -> None:
    """Load your own table about files, such as titles, dates and rights, in place of the last."""
    open_index(index).catalogue(file, columns=column_meanings(columns), dates=dates)
