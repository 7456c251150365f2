import shutil

import pytest

from tests.app.support import App, build
from tests.report.conftest import browser  # noqa: F401


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    return build(tmp_path_factory.mktemp("small"))


@pytest.fixture(scope="session")
def reader(small, tmp_path_factory):
    """For tests that change nothing."""
    return App(small.index, tmp_path_factory.mktemp("cache"))


@pytest.fixture
def place(small, tmp_path):
    return shutil.copytree(small.index, tmp_path / "my [new] 100% #1 índex")


@pytest.fixture
def app(place, tmp_path):
    return App(place, tmp_path / "cache")
