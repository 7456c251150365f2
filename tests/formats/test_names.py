import pytest

from shotindex.errors import InputError
from shotindex.formats.names import read_names

WANTED = {"bus": "bus", "marching band": "people in uniform, with drums"}
BAND = WANTED["marching band"]


@pytest.mark.parametrize(
    "names",
    [
        f'bus, "marching band: {BAND}",',
        ["bus", f"marching band:{BAND}", "bus"],
        {"bus": None, "marching band": BAND},
    ],
)
def test_names_come_as_text_or_in_containers(names):
    assert read_names(names) == WANTED


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        f"bus\nmarching band: {BAND}",
        f"# ours\r\n\r\n bus \r\nmarching band :  {BAND}\r\n",
        f'What we want,\nConcepts,\nbus,\n,\n"marching band: {BAND}",\n',
        f"concept\tdescription\nbus\t\nmarching band\t{BAND}\n",
    ],
)
def test_a_file_is_read_as_people_save_it(tmp_path, text, encoding):
    (file := tmp_path / "wanted").write_bytes(text.encode(encoding))
    assert read_names(file) == read_names(str(file)) == WANTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("bus\ncar,a small car\n", "line 2: 'car,a small car' may be several concepts"),
        ("bus: red\nbus: blue\n", "line 2: 'bus' is described in two ways"),
        ("bus\n: red\n", "line 2: .* Put a name before the colon"),
        ("bus\nBus\n", "differs only in case"),
        ("\n\n", "There are 0 names"),
        ("\n".join(f"thing {number}" for number in range(2001)), "Give from 1 to 2,000"),
    ],
    ids=range(6),
)
def test_a_doubtful_file_is_refused_with_its_line(tmp_path, text, message):
    (file := tmp_path / "names.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_names(file)


def test_a_mistyped_path_is_not_taken_for_a_concept():
    with pytest.raises(InputError, match=r"nmes\.txt cannot be read"):
        read_names("nmes.txt")
