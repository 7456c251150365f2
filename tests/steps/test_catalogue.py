import pandas as pd
import pytest

from shotindex.steps.catalogue import homes


@pytest.mark.parametrize(
    ("before", "today", "expected"),
    [
        ({"a": "1", "b": "2"}, {"a": "1", "c": "2"}, "ac"),
        ({"a": "1", "b": "2"}, {"a": "2", "b": "1"}, "ba"),
        ({"a": "1", "b": None}, {"a": "9", "b": "8"}, "ab"),
        ({"a": "1", "b": "2"}, {"b": "1"}, "b-"),
        ({"a": "1", "b": "1"}, {"b": "1"}, "-b"),
        ({"a": "1", "b": "1"}, {"d": "1", "c": "1"}, "cd"),
        ({"a": None}, {"b": None}, "-"),
    ],
)
def test_a_row_follows_its_content_or_else_keeps_its_path(before, today, expected):
    rows = pd.DataFrame(before.items(), columns=["media", "fingerprint"])
    assert "".join(homes(rows, pd.Series(today, dtype=object)).fillna("-")) == expected
