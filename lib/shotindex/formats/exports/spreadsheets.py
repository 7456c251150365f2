"""CSV in which no text turns into a formula."""

import base64
from collections.abc import Iterable
from typing import TextIO

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from shotindex.formats.cells import guard_formula


def write_csv(chunks: Iterable[pd.DataFrame], stream: TextIO) -> None:
    """Write the first chunk's header and every chunk's rows. Bytes are written in base64."""
    for number, chunk in enumerate(chunks):
        columns = {
            at: column if is_numeric_dtype(column) else column.map(_cell, na_action="ignore")
            for at, (_, column) in enumerate(chunk.items())
        }
        header = [guard_formula(str(name)) for name in chunk.columns] if number == 0 else False
        pd.DataFrame(columns).to_csv(stream, header=header, index=False, lineterminator="\n")


def _cell(value: object) -> object:
    if isinstance(value, bytes | bytearray):
        value = base64.b64encode(value).decode()
    if isinstance(value, np.ndarray):
        return str(value.tolist())  # NumPy's own text leaves out the middle of a long array
    if isinstance(value, str):
        # The csv module quotes only the line end that it writes, and a bare \r would end the row.
        return guard_formula(value.replace("\r\n", "\n").replace("\r", "\n"))
    return value
