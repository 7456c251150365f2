"""From what concepts are called to the moments that their names point at."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from shotindex.detectors.examples import Name
from shotindex.detectors.preset import NAME
from shotindex.detectors.records import Encoders, read_keyframes
from shotindex.encoders.base import Encoder
from shotindex.encoders.siglip import LOG_ODDS_A_UNIT, TILES, Siglip, embed_text
from shotindex.errors import InputError
from shotindex.learning.svm import LinearSvm
from shotindex.store.schemas import DOUBLE, FLOAT, TEXT

Scorers = Mapping[str, LinearSvm]
LEADS = 300
"""How many of a name's likeliest moments training looks at, beside the random ones."""
LIKELY = pa.schema({"concept": TEXT, "shot_id": TEXT, "time_s": DOUBLE, "score": FLOAT})
_HOPELESS = -1.0  # log odds


def scorers(encoder: Encoder, descriptions: Mapping[str, str]) -> dict[str, LinearSvm]:
    """For each concept, from a tile's SigLIP features to the log odds that it shows it."""
    assert isinstance(encoder, Siglip)
    found = {}
    for concept, text in descriptions.items():
        try:
            weights = LOG_ODDS_A_UNIT * embed_text(encoder, text.replace("_", " "))
        except InputError as error:
            raise InputError(f"The name {concept!r} cannot be used. {error}") from None
        found[concept] = LinearSvm(weights, -LOG_ODDS_A_UNIT * encoder.even_odds)
    return found


def likely_keyframes(
    batch: pa.RecordBatch, encoders: Encoders, names: Mapping[str, LinearSvm]
) -> pa.RecordBatch:
    """Rows of `LIKELY`: for each concept, the keyframes that may show it."""
    keyframes = read_keyframes(batch, {NAME: encoders[NAME]})
    tiles = np.stack([each.describe(NAME, TILES) for each in keyframes])
    scores = np.array([name.score(tiles).max(axis=1) for name in names.values()], np.float32)
    concepts, rows = np.nonzero(scores > _HOPELESS)
    places = [batch[key].take(rows) for key in ("shot_id", "time_s")]
    columns = [pa.array(list(names)).take(concepts), *places, scores[concepts, rows]]
    return pa.RecordBatch.from_arrays(columns, schema=LIKELY)


def with_leads(names: Mapping[str, LinearSvm], leads: pd.DataFrame) -> dict[str, Name]:
    """leads: `concept` and `moment_id`."""
    ids = leads.groupby("concept")["moment_id"].agg(frozenset)
    return {each: Name(scorer, ids.get(each, frozenset())) for each, scorer in names.items()}
