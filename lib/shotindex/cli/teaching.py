"""Commands on labels, concepts and models."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from shotindex.cli.options import (
    HERE,
    Changes,
    Columns,
    Concepts,
    Depth,
    Exclude,
    Format,
    Json,
    Location,
    Model,
    Preset,
    column_meanings,
    open_index,
    print_frame,
    setting_values,
    split_names,
)
from shotindex.errors import InputError

app = Typer()


@app.command()
def label(
    file: str,
    index: Location = HERE,
    columns: Columns = None,
    exclude: Exclude = None,
    again: Annotated[bool, Option("--again", help="Apply rows that it gave before, too.")] = False,
) -> None:
    """Add, correct or withdraw labels, from a file or a folder per concept."""
    open_index(index).label(
        file, columns=column_meanings(columns), exclude=exclude or (), again=again
    )


@app.command()
def suggest(
    concept: str,
    index: Location = HERE,
    text: Annotated[str | None, Option(help="Start from this text, not from a detector.")] = None,
    model: Model = None,
    count: Annotated[int, Option(help="How many moments to judge.")] = 50,
    output: Annotated[Path, Option(help="The page to write.")] = Path("suggest.html"),
) -> None:
    """Write a page for judging the moments that would teach a concept most."""
    open_index(index).suggest(concept, text=text, model=model, count=count, output=output)
    print(output)


@app.command()
def history(index: Location = HERE, format: Format = "table") -> None:
    """List the commands that have changed the labels."""
    print_frame(open_index(index).history(), format)


@app.command()
def undo(
    what: Annotated[str, Argument(help="An entry of `history`, or a label file's path.")],
    index: Location = HERE,
) -> None:
    """Take back one `label` or `remove`, or all the labels that one file gave."""
    open_index(index).undo(int(what) if what.isdecimal() else what)


@app.command()
def restore(
    media: Annotated[list[str] | None, Argument(help="Only these files, folders or globs.")] = None,
    index: Location = HERE,
) -> None:
    """Put labels that were set aside on the footage that is at their paths now."""
    open_index(index).restore(media or ())


@app.command()
def rename(old: str, new: str, index: Location = HERE) -> None:
    """Rename a concept, with its labels, detectors and scores."""
    open_index(index).rename(old, new)


@app.command()
def train(
    index: Location = HERE,
    names: Annotated[str | None, Option(help="More concepts to find by name, as in `run`.")] = None,
    preset: Preset = None,
    model: Model = None,
    concepts: Concepts = None,
    changes: Changes = None,
    refit: Annotated[bool, Option("--refit", help="Fit the encoders again too.")] = False,
) -> None:
    """Train a detector for each concept whose labels, name or settings have changed."""
    open_index(index).train(
        preset,
        names=names,
        model=model,
        concepts=split_names(concepts),
        settings=setting_values(changes),
        refit=refit,
    )


@app.command()
def detect(index: Location = HERE, model: Model = None) -> None:
    """Score every shot that has no current score, by one model or by all."""
    open_index(index).detect(model)


@app.command()
def evaluate(
    index: Location = HERE,
    model: Model = None,
    depth: Depth = None,
    boxes: Annotated[str | None, Option(help="Drawn boxes to measure the learnt ones by.")] = None,
    qrels: Annotated[str | None, Option(help="TREC judgments to score --run by.")] = None,
    run: Annotated[str | None, Option(help="A TREC run. It needs no index.")] = None,
    as_json: Json = False,
) -> None:
    """Print average precision for each concept of a model, or of a TREC run."""
    from shotindex.report.printing import print_figures

    if qrels and run:
        print_figures(open_index(index).evaluate_run(qrels, run, depth=depth), as_json)
    elif qrels or run:
        raise InputError("--qrels and --run go together. Give both.")
    else:
        print_figures(open_index(index).figures(model, depth=depth, boxes=boxes), as_json)


@app.command()
def threshold(
    index: Location = HERE,
    probability: Annotated[float | None, Option(help="The least probability of a moment.")] = None,
    precision: Annotated[float | None, Option(help="The share that should be right.")] = None,
    model: Model = None,
    concepts: Concepts = None,
) -> None:
    """Choose which moments make up `segments`. The default is probability 0.5."""
    open_index(index).threshold(
        probability=probability, precision=precision, model=model, concepts=split_names(concepts)
    )


@app.command()
def use(model: str, index: Location = HERE) -> None:
    """Make a model the current one, which commands take when none is named."""
    open_index(index).use(model)


@app.command("copy-model")
def copy_model(
    to: Annotated[str, Argument(help="The index to copy it into.")],
    index: Location = HERE,
    model: Model = None,
    name: Annotated[str | None, Option(help="Its name there, which it may then replace.")] = None,
) -> None:
    """Copy a model to another index, where it scores shots without labels."""
    open_index(index).copy_model(to, model=model, name=name)
