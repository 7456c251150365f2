"""Commands that find things, and take them away."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, Typer

from shotindex.cli.options import (
    HERE,
    Concepts,
    Depth,
    Format,
    Location,
    Model,
    Preset,
    open_index,
    open_to_read,
    print_frame,
    split_names,
)

app = Typer()


@app.command()
def serve(
    index: Location = HERE,
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 8750,
    host: Annotated[
        str, Option(help="The address to listen on. 0.0.0.0 lets others in.")
    ] = "127.0.0.1",
    names: Annotated[
        list[str] | None, Option("--name", help="Another host name by which people reach it.")
    ] = None,
    cache: Annotated[Path | None, Option(help="A folder on a local disk for its cache.")] = None,
) -> None:
    """Search, watch, teach and take away, in a browser. Prints the address to open."""
    from shotindex.app import serve

    serve(index, host, port, names or (), cache)


@app.command()
def search(
    context: Context,
    text: Annotated[str | None, Argument(help='Such as "a red bus".')] = None,
    like: Annotated[str | None, Option(help="A shot_id, or a picture's path.")] = None,
    index: Location = HERE,
    model: Model = None,
    preset: Preset = None,
    limit: Annotated[int, Option(help="How many hits to print.")] = 20,
    where: Annotated[
        str | None, Option(metavar="SQL", help="A condition on shots' and the catalogue's columns.")
    ] = None,
    format: Format = "table",
) -> None:
    """Rank moments by a text or by an example, with no labels."""

    def encode() -> None:
        open_index(index).prepare_search(by_text=bool(text), model=model, preset=preset)

    hits = open_to_read(context, index, encode).search(
        text, like=like, model=model, preset=preset, limit=limit, where=where
    )
    print_frame(hits, format)


@app.command()
def sql(context: Context, query: str, index: Location = HERE, format: Format = "table") -> None:
    """Query files, shots, labels, scores, segments, the catalogue and the other tables."""
    print_frame(open_to_read(context, index).sql(query), format)


@app.command()
def report(
    context: Context,
    index: Location = HERE,
    model: Model = None,
    output: Annotated[Path, Option(help="The page to write.")] = Path("report.html"),
) -> None:
    """Write one page with a model's figures, curves, best hits, worst mistakes and timelines."""
    print(open_to_read(context, index).report(output, model=model))


@app.command()
def export(
    context: Context,
    output: Annotated[Path, Option(help="A file for csv, trec and labels; else a folder.")],
    format: Annotated[str, Option(help="csv, mp4, otio, edl, vtt, trec, masks or labels.")] = "csv",
    index: Location = HERE,
    model: Model = None,
    concepts: Concepts = None,
    depth: Depth = None,
    query: Annotated[
        str | None, Option(metavar="SQL", help="Export its media, start_s and end_s instead.")
    ] = None,
    handles: Annotated[
        float, Option(metavar="SECONDS", help="Extra time before and after each clip.")
    ] = 0,
) -> None:
    """Write clips, timelines, edit lists, scores, subtitles, masks or labels."""
    written = open_to_read(context, index).export(
        output,
        format,
        model=model,
        concepts=split_names(concepts),
        depth=depth,
        query=query,
        handles=handles,
    )
    for path in written:
        print(path)
