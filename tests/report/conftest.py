import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens HTML as a file. The test fails if the page has an error or asks for anything else."""
    context, path, problems = browser.new_context(offline=True), tmp_path / "page.html", []
    page = context.new_page()
    page.on("pageerror", problems.append)
    page.on("console", problems.append)
    page.on(
        "request", lambda asked: asked.url.startswith(path.as_uri()) or problems.append(asked.url)
    )

    def visit(html):
        path.write_text(html, encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield visit
    context.close()
    assert not problems
