"""Print a built site, page by page, into one PDF with bookmarks and working cross-references."""

import io
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from playwright.sync_api import sync_playwright
from pypdf import PdfReader, PdfWriter
from pypdf.generic import ArrayObject, NameObject

from proofbook._files import writing

_COMMANDS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_INSIDE = "https://book.invalid/"  # stands for the site's root until the pages are joined
_PREPARE = """async ([root, inside]) => {
  await window.MathJax?.startup?.promise;
  await window.proofbook?.showAll();
  document.querySelectorAll(".headerlink, #jb-print-docs-body").forEach((extra) => extra.remove());
  for (const link of document.querySelectorAll("a[href]")) {
    link.setAttribute("href", new URL(link.getAttribute("href"), location).href.replace(root, inside));
  }
  // Chromium names a destination only if the page links to it.
  for (const target of document.querySelectorAll("article :is(section, tr, .proofbook-box, p)[id]")) {
    Object.assign(document.body.appendChild(document.createElement("a")), { href: "#" + target.id });
  }
  await document.fonts.ready;
  const headings = [...document.querySelectorAll("article :is(h1, h2)")];
  const outline = headings.map((heading) => [heading.innerText, heading.parentElement.id]);
  return [outline, document.querySelector("link[rel=next]")?.href];
}"""
_FOOTER = """<div style="width: 100%; text-align: center; font-size: 8px">
  <span class="title"></span> · <span class="pageNumber"></span></div>"""


def chromium() -> str:
    """Return the path of the system's Chromium or Chrome."""
    for name in (*_COMMANDS, *_installed()):
        if path := shutil.which(name):
            return path
    raise ValueError("found no Chromium or Chrome; install one, for instance with 'apt-get install chromium'")


def _installed() -> Iterator[str]:
    """The places where the installers of macOS and Windows put a browser, which are not on the PATH."""
    for folder in Path("/Applications"), Path.home() / "Applications":
        for name in "Google Chrome", "Chromium":
            yield str(folder / f"{name}.app" / "Contents" / "MacOS" / name)
    for variable in "PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA":
        if variable in os.environ:
            for name in "Google/Chrome", "Chromium":
                yield str(Path(os.environ[variable], name, "Application", "chrome.exe"))


def print_site(site: Path, target: Path, browser: str) -> int:
    """Follow the site from its first page to its last, write the PDF, and return its number of pages."""
    root = site.resolve().as_uri() + "/"
    writer = PdfWriter()
    places: dict[str, int] = {}
    redirect = re.search(r'Refresh" content="0; url=([^"]+)', (site / "index.html").read_text("utf-8"))
    address = root + (redirect[1] if redirect else "index.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page(color_scheme="light")
        while address:
            page.goto(address, timeout=300_000)
            ((title, _), *sections), following = page.evaluate(_PREPARE, [root, _INSIDE])
            margin: Any = dict.fromkeys(("top", "bottom", "left", "right"), "16mm")
            printed = page.pdf(
                format="A4",
                margin=margin,
                scale=0.8,
                print_background=True,
                display_header_footer=True,
                header_template="<span></span>",
                footer_template=_FOOTER,
            )
            reader = PdfReader(io.BytesIO(printed))
            first = len(writer.pages)
            name = address.replace(root, _INSIDE)
            places[name] = first
            for anchor, destination in reader.named_destinations.items():
                offset = reader.get_destination_page_number(destination) or 0
                places[f"{name}#{anchor.lstrip('/')}"] = first + offset
            writer.append(reader)
            chapter = writer.add_outline_item(title, first, is_open=False)
            for heading, anchor in sections:
                writer.add_outline_item(heading, places.get(f"{name}#{anchor}", first), chapter)
            if first == 0:
                writer.add_metadata({"/Title": title})
            address = following
    _join_links(writer, places)
    writer.compress_identical_objects()
    with writing(target) as file:
        writer.write(file)
    return len(writer.pages)


def _join_links(writer: PdfWriter, places: dict[str, int]) -> None:
    for page in writer.pages:
        for reference in page.annotations or []:
            link = reference.get_object()
            address = unquote(link.get("/A", {}).get("/URI", ""))
            if address.startswith(_INSIDE):
                del link["/A"]
                number = places.get(address, places.get(address.partition("#")[0]))
                if number is not None:
                    target = writer.pages[number].indirect_reference
                    link[NameObject("/Dest")] = ArrayObject([target, NameObject("/Fit")])
