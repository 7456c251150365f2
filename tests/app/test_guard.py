import pytest

from shotindex.app.guard import MOST_BYTES, token_for
from shotindex.errors import InputError
from tests.app.support import TOKEN, App


@pytest.mark.parametrize("path", ["/", "/static/main.js", "/api/search", "/media/x/picture", "/x"])
def test_nothing_is_served_without_the_token(reader, path):
    for wrong in ({}, {"params": {"token": "é"}}, {"headers": {"authorization": "Bearer x"}}):
        response = reader.stranger.get(path, **wrong)
        assert response.status_code == 401
        assert "set-cookie" not in response.headers


def test_the_printed_address_leaves_a_cookie_that_scripts_cannot_read(small, tmp_path):
    browser = App(small.index, tmp_path).stranger
    page = browser.get("/", params={"token": TOKEN})
    assert "HttpOnly" in page.headers["set-cookie"]
    assert "default-src 'self'" in page.headers["content-security-policy"]
    assert browser.get("/api/search").status_code == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:9"}, 200),
        ({"host": "[::1]:9", "origin": "http://[::1]:9"}, 200),
        ({"host": "archive.example", "origin": "https://archive.example"}, 200),
        ({"host": "other.example"}, 403),
        ({"host": "127.0.0.1.other.example"}, 403),
        ({"host": "["}, 403),
        ({"origin": "http://other.example"}, 403),
        ({"origin": "http://127.0.0.1:9"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "same-site"}, 403),
    ],
)
def test_host_and_origin_are_checked_even_with_the_token(reader, headers, status):
    assert reader.client.get("/api/index", headers=headers).status_code == status


def test_uploads_are_limited_and_must_be_pictures(reader):
    def upload(content):
        return reader.client.post("/api/pictures", content=content).status_code

    assert upload(bytes(MOST_BYTES + 1)) == 413
    assert upload(iter([b"of unknown length"])) == 411
    assert upload(b"P5 9000 9000 255\n") == upload(b"text") == upload(b"") == 400


def test_only_footage_is_served_and_only_by_id(small, reader):
    for kind in ("source", "still", "picture", "clip?start=0&end=1"):
        for name in (small.id_of("notes.txt"), "..%2Fmedia%2Fnotes.txt"):
            assert reader.client.get(f"/media/{name}/{kind}").status_code == 404
    assert reader.client.get("/static/..%2Fserver.py").status_code == 404


def test_the_token_is_private_and_outlasts_a_restart(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    assert token_for("a") == token_for("a") != token_for("b")
    assert {each.stat().st_mode & 0o777 for each in tmp_path.glob("*/tokens/*")} == {0o600}
    monkeypatch.setenv("SHOTINDEX_TOKEN", "short")
    with pytest.raises(InputError, match="16 or more"):
        token_for("a")
