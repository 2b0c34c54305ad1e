"""What the extension adds to every HTML page: its scripts, the code switch, search, and a chapter's links."""

import posixpath
import re
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.errors import ConfigError
from sphinx.search.en import SearchEnglish
from sphinx.util.matching import Matcher

from proofbook.site.markup import slug
from proofbook.site.mentions import link_mentions
from proofbook.site.targets import Box, Catalogue, LinksToBoxes

_SCRIPTS = ("place", "math", "previews", "controls", "ledger", "graph", "search")
_CODE_SWITCH = {
    "type": "javascript",
    "javascript": "proofbook.switchCode()",
    "text": "Code",
    "label": "code-switch",
    "classes": "pst-js-only",
}


class _English(SearchEnglish):
    """Keeps a result's number, such as F.16, as one word."""

    _word_re = re.compile(r"\b[A-Za-z\d]\.\d+\b|\w+")
    js_splitter_code = r"var splitQuery = (text) => text.match(/\b[A-Za-z\d]\.\d+\b|[\p{L}\p{N}_]+/gu) ?? [];"


def _configure(app: Sphinx, config: Config) -> None:
    config.html_static_path = [*config.html_static_path, str(Path(__file__).with_name("static"))]
    config.html_show_search_summary = (
        False  # a summary is fetched, which fails from a file, and shows raw TeX
    )
    mathjax = dict(config.mathjax3_config or {})
    config.mathjax3_config = mathjax | {"startup": {**mathjax.get("startup", {}), "typeset": False}}


def _require_pages(app: Sphinx, env: Any, names: list[str]) -> None:
    """The notation page of a folder that this build leaves out may be missing too."""
    folders = {posixpath.dirname(name) for name in env.found_docs}
    notation = [page for folder, page in app.config.proofbook_notation.items() if folder in folders]
    for page in filter(None, [app.config.proofbook_verdicts, *notation]):
        if page not in env.found_docs:
            raise ConfigError(f"the settings name {page!r}, which is not a page; leave out its suffix")


def _add_chapter_links(app: Sphinx, doctree: Any, page: str) -> None:
    notation = app.config.proofbook_notation.get(posixpath.dirname(page))
    title = doctree.next_node(nodes.title)
    if not (notation and title and app.builder.format == "html"):
        return
    bar = nodes.paragraph(classes=["proofbook-links"])
    for text, target in [("Notation", notation), ("What the verdicts mean", app.config.proofbook_verdicts)]:
        if target:
            bar += nodes.reference("", text, refuri=app.builder.get_relative_uri(page, target), internal=True)
    title.parent.insert(title.parent.index(title) + 1, bar)


def _anchor_meanings(app: Sphinx, doctree: Any, page: str) -> None:
    """A row of the verdicts page explains the last bold term of its first cell."""
    if page == app.config.proofbook_verdicts:
        for row in doctree.findall(nodes.row):
            if terms := list(row[0].findall(nodes.strong)):
                row["ids"].append(f"meaning-{slug(terms[-1].astext())}")


def _add_code_switch(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    """Until the reader chooses, a chapter hides its code and a page that stands apart shows it."""
    if "header_buttons" in context and 'class="cell_input' in context.get("body", ""):
        context["header_buttons"].insert(0, _CODE_SWITCH)
        default = "shown" if Matcher(app.config.proofbook_apart)(page) else "hidden"
        state = f'localStorage.getItem("proofbook-code") ?? "{default}"'
        app.add_js_file(None, body=f"document.documentElement.dataset.code = {state};", priority=100)


def _drop_thebe(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    """Jupyter Book declares Thebe's constants twice, which is a script error, even with Thebe off."""
    if not getattr(app.config, "html_theme_options", {}).get("launch_buttons", {}).get("thebe"):
        scripts = context["script_files"]
        scripts[:] = [s for s in scripts if "thebe" not in f"{s.filename} {s.attributes}".lower()]


def connect(app: Sphinx) -> None:
    """Register the pages' settings, the box directive, the static files and their hooks."""
    app.setup_extension("sphinx.ext.mathjax")
    app.add_config_value("proofbook_verdicts", "", "env")
    app.add_config_value("proofbook_notation", {}, "env")
    app.add_directive("proofbook-box", Box)
    app.add_post_transform(LinksToBoxes)
    app.add_search_language(_English)
    app.add_css_file("proofbook.css")
    for name in _SCRIPTS:
        app.add_js_file(f"proofbook/{name}.js", loading_method="defer")
    app.set_html_assets_policy("always")
    catalogue = Catalogue()
    app.connect("config-inited", _configure)
    app.connect("env-before-read-docs", _require_pages, priority=100)
    for hook in (link_mentions, _add_chapter_links, _anchor_meanings):
        app.connect("doctree-resolved", hook)
    app.connect("html-page-context", catalogue.collect)
    app.connect("html-page-context", _add_code_switch, priority=900)
    app.connect("html-page-context", _drop_thebe, priority=900)
    app.connect("build-finished", catalogue.write)
