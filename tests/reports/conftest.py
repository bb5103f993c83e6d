import shutil

import pytest

CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="the page's tests need playwright")
    if not shutil.which("chromium"):
        pytest.skip("the page's tests need chromium on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)


@pytest.fixture
def visit(browser):
    """Opens a page, and fails the test if it logs an error or asks for anything but itself."""
    context = browser.new_context()
    context.set_default_timeout(15_000)
    requests, errors = [], []

    def open_page(path, fragment=""):
        page = context.new_page()
        page.on(
            "request", lambda request: request.url.startswith(path.as_uri()) or requests.append(request.url)
        )
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(path.as_uri() + fragment)
        return page

    yield open_page
    context.close()
    assert (requests, errors) == ([], [])
