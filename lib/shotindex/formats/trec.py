"""TREC judgments and runs: lines of fields with spaces between them."""

import math
from pathlib import Path

import pandas as pd

from shotindex.errors import InputError
from shotindex.formats.files import read_text
from shotindex.formats.table import Table

QRELS = ("topic 0 shot_id stratum judgment", "topic 0 shot_id judgment")
RUN = ("topic 0 shot_id rank score name",)


def read_qrels(path: str | Path) -> pd.DataFrame:
    """topic, shot_id, stratum (all text) and judgment: 1 present, 0 absent, -1 not judged.

    Plain qrels are one stratum, "1". Any grade above 0 is present.
    """
    table = _read_fields(path, QRELS)
    qrels = table.cells[["topic", "shot_id"]].assign(
        stratum=table.cells.get("stratum", "1"), judgment=table.parse("judgment", _judgment, int)
    )
    return _once_each(table.name, qrels.drop_duplicates())


def read_run(path: str | Path) -> pd.DataFrame:
    """topic, shot_id (both text) and score. The rank is ignored, as trec_eval ignores it."""
    table = _read_fields(path, RUN)
    run = table.cells[["topic", "shot_id"]].assign(score=table.parse("score", _score, float))
    return _once_each(table.name, run)


def _read_fields(path: str | Path, forms: tuple[str, ...]) -> Table:
    """The first line chooses the form, and the others must keep to it."""
    lines = enumerate(read_text(path).split("\n"), 1)
    rows = {row: fields for row, line in lines if (fields := tuple(line.split()))}
    if not rows:
        raise InputError(f"{path} is empty. Each line should read '{forms[0]}'.")
    width = len(next(iter(rows.values())))
    columns = next((form for form in forms if len(form.split()) == width), forms[0]).split()
    for row, fields in rows.items():
        if len(fields) != len(columns):
            raise InputError(
                f"{path}, row {row}: found {' '.join(fields)[:80]!r}. "
                f"Each line should have {len(columns)} fields: '{' '.join(columns)}'."
            )
    return Table(str(path), pd.DataFrame(list(rows.values()), list(rows), columns))


def _once_each(name: str, rows: pd.DataFrame) -> pd.DataFrame:
    again = rows[rows.duplicated(["topic", "shot_id"])]
    if len(again):
        topic, shot_id = again.iloc[0][["topic", "shot_id"]]
        first, second = rows.index[(rows["topic"] == topic) & (rows["shot_id"] == shot_id)][:2]
        raise InputError(
            f"{name}, rows {first} and {second}: topic {topic} lists {shot_id} twice. Delete one."
        )
    return rows.reset_index(drop=True)


def _judgment(text: str) -> int:
    try:
        return max(-1, min(1, int(text)))
    except ValueError:
        raise ValueError("Write 1 for present, 0 for absent or -1 for not judged.") from None


def _score(text: str) -> float:
    try:
        if math.isfinite(score := float(text)):
            return score
    except ValueError:
        pass
    raise ValueError("Write a finite number with a decimal point.")
