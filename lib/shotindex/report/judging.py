"""The page on which a person judges shots, and saves the answers as a label file."""

import io
import shlex

import pyarrow as pa

from shotindex.formats.exports import write_csv
from shotindex.formats.exports.outputs import safe_stem
from shotindex.report.hits import Hit
from shotindex.report.pictures import picture
from shotindex.report.rendering import render

_ITEM = pa.schema(
    {"shot_id": pa.string(), "media": pa.string(), "start_s": pa.float64(), "end_s": pa.float64()}
)


def _item(hit: Hit) -> dict[str, object]:
    """A judgment of one moment of a long shot says nothing of the rest of it."""
    if hit.whole_shot:
        return {"shot_id": hit.shot_id}
    return {"media": hit.media, "start_s": hit.start_s, "end_s": hit.end_s}


def render_judging(
    concept: str, hits: list[Hit], index: str = "index", model: str | None = None
) -> str:
    """Scores and boxes are not shown, so that the model cannot sway the judge."""
    file = io.StringIO()
    rows = pa.Table.from_pylist([_item(hit) for hit in hits], _ITEM)
    rows = rows.append_column("concept", pa.array([concept] * len(hits), pa.string()))
    write_csv([rows.append_column("present", pa.nulls(len(hits)))], file)
    header, *lines = file.getvalue().split("\n")[:-1]
    name = f"{safe_stem(concept)}-labels.csv"
    task = {
        "concept": concept,
        "file": name,
        "header": header,
        "lines": lines,  # each lacks only its 1 or 0
        "moments": [_pictures(hit) for hit in hits],
    }
    commands = _next_commands(concept, name, index, model)
    return render("judging.html", concept=concept, hits=hits, task=task, commands=commands)


def _pictures(hit: Hit) -> dict[str, object]:
    frames = list(hit.frames if hit.jpeg in hit.frames else [hit.jpeg, *hit.frames])
    return {"frames": [picture(each).image for each in frames], "best": frames.index(hit.jpeg)}


def _next_commands(concept: str, file: str, index: str, model: str | None) -> list[str]:
    """Quoted for a shell, whatever the names hold."""

    def command(verb: str, *options: str, about: str = "") -> str:
        if about.startswith("-"):
            return shlex.join(["shotindex", verb, *options, "--", about])
        return shlex.join(filter(None, ["shotindex", verb, about, *options]))

    here = ("--index", index)
    with_model = (*here, "--model", model) if model else here
    return [
        command("label", *here, about=file),
        command("train", *with_model),
        command("detect", *here),
        command("suggest", *with_model, about=concept),
    ]
