from datetime import UTC, date, datetime

import pandas as pd
import pytest

from shotindex.errors import InputError
from shotindex.formats.catalogue import match_catalogue, read_catalogue

KNOWN = ["/v/2019/a.mp4", "/v/2020/a.mp4", "/v/b.mxf", "/v/c.mov"]


def column(*cells, **options):
    files = [f"{n}.mp4" for n in range(len(cells))]
    return read_catalogue(pd.DataFrame({"file": files, "x": cells}), **options).fields["x"]


def matched(*files, titles=None, moved=()):
    table = pd.DataFrame({"file": files, "title": titles or range(len(files))})
    return match_catalogue(read_catalogue(table), KNOWN, dict(moved))["media"].to_pylist()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1984", "", "NA", "2020.0"], [1984, None, None, 2020]),
        (["1,5", "1,250"], [1.5, 1.25]),
        (["1,250.5", "3,000"], [1250.5, 3000.0]),
        (["Cafe\u0301\xa0noir"], ["Caf\xe9 noir"]),
        (["007", "12"], ["007", "12"]),
        (["12345678901234567", "12E3"], ["12345678901234567", "12E3"]),
        (["Yes", "no", "-"], [True, False, None]),
        (["2020-06-14", "1 May 1965"], [date(2020, 6, 14), date(1965, 5, 1)]),
        (["01/02/2020", "13/02/2020"], [date(2020, 2, 1), date(2020, 2, 13)]),
        (["01/02/2020", "2/13/2020"], [date(2020, 1, 2), date(2020, 2, 13)]),
        (["01.02.2020"], [date(2020, 2, 1)]),
        (["2020-06-14 9:30+02:00"], [datetime(2020, 6, 14, 7, 30, tzinfo=UTC)]),
        (["None", "=1+1", ""], ["None", "=1+1", None]),
        ([["a", "b"], None], ["a, b", None]),
    ],
)
def test_a_column_takes_the_type_of_all_its_cells(cells, values):
    found = column(*cells).to_pylist()
    assert found == values
    assert list(map(type, found)) == list(map(type, values))


def test_the_cell_that_keeps_a_column_text_is_named(capsys):
    assert column("1970", "c. 1971", "1972").to_pylist() == ["1970", "c. 1971", "1972"]
    assert "'c. 1971' in row 2 is not a number" in capsys.readouterr().err


def test_what_could_be_read_in_two_ways_is_not_guessed():
    with pytest.raises(InputError, match="--dates dmy or --dates mdy"):
        column("01/02/2020")
    assert column("01/02/2020", dates="mdy").to_pylist() == [date(2020, 1, 2)]
    with pytest.raises(InputError, match=r"row 1.*no date in the order mdy"):
        column("13/02/2020", "02/13/2020")
    with pytest.raises(InputError, match=r"could be 1250 or 1\.250"):
        column("1,250", "3")


def test_a_spreadsheets_file_and_a_workbook_read_alike(tmp_path):
    text = "Our programmes\n\nTape;Air date;Größe (GB);Media;Notes;\nb.mxf;14.06.2020;1,5;Beta;x;\n"
    (tmp_path / "a.csv").write_text(text, encoding="utf-8-sig")
    row = {"Tape": "b.mxf", "Air date": date(2020, 6, 14), "Größe (GB)": 1.5, "Media": "Beta"}
    pd.DataFrame([row | {"Notes": "x"}]).to_excel(tmp_path / "a.xlsx", index=False)
    for name in ("a.csv", "a.xlsx"):
        catalogue = read_catalogue(tmp_path / name, {"Tape": "media", "Notes": "ignore"})
        assert match_catalogue(catalogue, KNOWN, {}).to_pylist() == [
            {"media": "/v/b.mxf", "air_date": date(2020, 6, 14), "größe_gb": 1.5, "media_2": "Beta"}
        ]


def test_rows_find_their_files_and_the_rest_are_counted(capsys):
    found = matched("2020\\a.mp4", "nowhere.mp4", "b", "old.mov", moved={"/v/old.mov": KNOWN[3]})
    assert found == KNOWN[1:]
    assert "Left out 1 row about files" in capsys.readouterr().err
    assert matched("b.mxf", "/v/b.mxf", titles=["same", "same"]) == ["/v/b.mxf"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["b.mxf", "a.mp4"], "row 2.*the end of 2 ingested paths"),
        (["b.mxf", "c.mov", "/v/b.mxf"], "row 3: an earlier row says something else"),
        (["B.MXF"], "names no file of this index.*Did you mean '/v/b.mxf'"),
    ],
)
def test_a_row_that_cannot_be_placed_is_named(files, message):
    with pytest.raises(InputError, match=message):
        matched(*files)


def test_a_table_needs_its_files_and_something_about_them():
    with pytest.raises(InputError, match='--column "Tape=media"'):
        read_catalogue(pd.DataFrame({"Tape": ["a"], "Title": ["b"]}))
    with pytest.raises(InputError, match="says nothing about any file"):
        read_catalogue(pd.DataFrame({"file": ["a"]}))
