import pytest

from shotindex.errors import InputError
from shotindex.formats.trec import read_qrels, read_run


@pytest.mark.parametrize(
    ("read", "text", "rows"),
    [
        (
            read_qrels,
            "01 0 s1 3 -1\r\n\n01 0 s2 1 1",
            [["01", "s1", "3", -1], ["01", "s2", "1", 1]],
        ),
        (read_qrels, "car\t0\t007\t2\ncar 0 007 2\n", [["car", "007", "1", 1]]),
        (read_run, "01 Q0 NA 9 -1e-3 ours\n", [["01", "NA", -0.001]]),
    ],
)
def test_reading(tmp_path, read, text, rows):
    (tmp_path / "file").write_text(text)
    assert read(tmp_path / "file").values.tolist() == rows


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_qrels, "\n", "is empty"),
        (read_qrels, "1 0 s1 1 0.5 ours\n", "row 1.*should have 5 fields"),
        (read_qrels, "1 0 s1 1 1\n1 0 s2 1\n", "row 2.*should have 5 fields"),
        (read_qrels, "1 0 s1 yes\n", "row 1: judgment is 'yes'"),
        (read_qrels, "1 0 s1 1\n1 0 s1 0\n", "rows 1 and 2"),
        (read_run, "1 0 s1 1 nan ours\n", "row 1: score is 'nan'"),
        (read_run, "1 0 s1 1 2 ours\n\n1 0 s1 2 1 ours\n", "rows 1 and 3"),
    ],
)
def test_mistakes(tmp_path, read, text, message):
    (tmp_path / "file").write_text(text)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "file")
