import json
import os
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

SITE = Path(os.environ.get("PROOFBOOK_SITE") or Path(__file__).resolve().parents[2] / "_build/html")
PHONE = {"viewport": {"width": 390, "height": 850}, "has_touch": True, "color_scheme": "dark"}
DESKTOP = {"viewport": {"width": 1280, "height": 850}}


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def served(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def site():
    assert (SITE / "claims.json").exists(), "build the site first: make book"
    return SITE


@pytest.fixture(scope="module")
def claims(site):
    return {claim["id"]: claim for claim in json.loads((site / "claims.json").read_bytes())}


@pytest.fixture(scope="module")
def server(site):
    with served(site) as address:
        yield address


@pytest.fixture(params=["http", "file"])
def origin(request, site, server):
    """A test that visits a page runs twice: over HTTP, and from the folder."""
    return server if request.param == "http" else f"{site.resolve().as_uri()}/"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    from proofbook.printing import chromium

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium())


@pytest.fixture
def visit(browser, origin):
    """Open a page. A script error or an outside request fails the test."""
    faults = []
    pages = []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    def open_page(path, phone=False, **options):
        page = browser.new_page(**(PHONE if phone else DESKTOP) | options)
        pages.append(page)
        page.set_default_timeout(60_000)
        page.route(lambda url: not url.startswith(origin), refuse)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("response", lambda reply: reply.status < 400 or faults.append(f"{reply.status} {reply.url}"))
        page.goto(origin + path)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []
