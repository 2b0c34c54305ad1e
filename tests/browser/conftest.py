import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

SITE = Path(os.environ.get("PROOFBOOK_SITE") or Path(__file__).resolve().parents[2] / "_build/html")


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def site():
    assert (SITE / "claims.json").exists(), "build the site first: make book"
    return SITE


@pytest.fixture(scope="session")
def origin(site):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    from proofbook.printing import chromium

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium())


@pytest.fixture
def visit(browser, origin):
    """Open a page with its mathematics typeset. A script error or an outside request fails the test."""
    faults, pages = [], []

    def open_page(path, width=1280, **options):
        page = browser.new_page(viewport={"width": width, "height": 850}, **options)
        pages.append(page)
        page.set_default_timeout(120_000)
        page.route(
            lambda url: not url.startswith(origin),
            lambda route: (faults.append(route.request.url), route.abort()),
        )
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on(
            "response", lambda response: response.ok or faults.append(f"{response.status} {response.url}")
        )
        page.goto(origin + path)
        page.evaluate("async () => { await window.MathJax?.startup?.promise; await document.fonts.ready; }")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []
