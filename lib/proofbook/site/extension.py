"""The hooks that run the notebooks, build the ledger and hand Sphinx the rendered pages."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import nbformat
from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.errors import SphinxError
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective
from sphinx.util.matching import Matcher

from proofbook.execution import execute_all
from proofbook.site.ledger import Claim, Ledger, build_ledger, listed_results
from proofbook.site.pages import headed, marks, read_page
from proofbook.site.rendering import rendered
from proofbook.site.reports import Context

_log = logging.getLogger(__name__)


class BookError(SphinxError):
    category = "Proofbook error"


@contextmanager
def _as_book_error() -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError) as error:
        raise BookError(str(error)) from None


class Box(SphinxDirective):
    """``proofbook-box KIND [CLAIM]``. A claim's box is a link target, and its number can be searched for."""

    required_arguments, optional_arguments, has_content = 1, 1, True
    option_spec: ClassVar[dict[str, Any]] = {}

    def run(self) -> list[nodes.Node]:
        kind, *claim = self.arguments
        ids = [] if kind == "proof" else claim
        node = nodes.container(is_div=True, classes=["proofbook-box", f"proofbook-{kind}"], ids=ids)
        node["claim"] = "".join(claim)
        self.state.nested_parse(self.content, self.content_offset, node)
        for key in ids:
            labels = self.env.domaindata["std"]
            labels["anonlabels"][key.lower()] = self.env.docname, key
            labels["labels"][key.lower()] = self.env.docname, key, key
            names = {key, key.partition("-")[2] or key, headed(self.content[0])[0].partition(" (")[0] or key}
            anchor = f"box-{nodes.make_id(key)}"  # the search page cannot follow an anchor with a dot in it
            node[0]["ids"].append(anchor)
            node += addnodes.index(entries=[("single", name, anchor, "main", None) for name in sorted(names)])
        return [node]


class Book:
    """The state of one build."""

    def __init__(self) -> None:
        self.execute, self.omit = True, ""
        self.ledger: Ledger = {}
        self.sources: dict[str, str] = {}
        self.abridged: set[str] = set()

    def omitted(self, name: str) -> bool:
        return bool(self.omit) and self.omit in re.split(r"[/.-]", name)

    def configure(self, app: Sphinx, config: Config) -> None:
        # MyST-NB runs a notebook while it renders it, which is too late for the badges of other pages.
        self.execute, config.nb_execution_mode = config.nb_execution_mode != "off", "off"
        config.nb_render_markdown_format = "myst"
        config.html_static_path = [*config.html_static_path, str(Path(__file__).with_name("static"))]
        self.omit = config.proofbook_omit
        if self.omit:
            self._omit_pages(app, config)

    def _omit_pages(self, app: Sphinx, config: Config) -> None:
        contents = config.external_site_map
        names = [name for name in contents if self.omitted(name)]
        if not names:
            raise BookError(f"nothing to omit: no page has {self.omit!r} in its path")
        for name in names:
            del contents[name]
            config.exclude_patterns = [*config.exclude_patterns, name, f"{name}.*"]
        for document in contents.values():
            for tree in document.subtrees:
                tree.items = [item for item in tree.items if item not in names]
            document.subtrees = [tree for tree in document.subtrees if tree.items]
        for folder in app.outdir, app.doctreedir:  # an earlier build's pages must not be published
            shutil.rmtree(folder, ignore_errors=True)
            Path(folder).mkdir(parents=True)

    def read(self, app: Sphinx, env: Any, names: list[str]) -> None:
        """Render every page afresh, so that no badge goes stale and every warning recurs."""
        names[:] = sorted(env.found_docs)
        paths = {name: Path(env.doc2path(name)) for name in names}
        with _as_book_error():
            pages = {n: read_page(path) for n, path in paths.items() if path.suffix in (".md", ".ipynb")}
            notebooks = {name: path for name, path in paths.items() if path.suffix == ".ipynb"}
            if self.execute:
                pages |= execute_all(notebooks, Path(app.doctreedir).with_name(".executed"), _log.info)
            apart = Matcher(app.config.proofbook_apart)
            self._judge(app, {name: page for name, page in pages.items() if not apart(name)})
            texts = {name: "\n".join(["", *(c.source for c in page.cells)]) for name, page in pages.items()}
            home = next((name for name, text in texts.items() if "\n<!-- proofbook: ledger" in text), None)

            def address(name: str, claim: Claim) -> str:
                return f"{app.builder.get_relative_uri(name, claim.page or home or name)}#{claim.id}"

            for name, page in pages.items():
                ledger = self.ledger | (build_ledger({name: page}, beside=self.ledger) if apart(name) else {})
                result = rendered(page, Context(ledger, name, partial(address, name)), self.omitted)
                if any(self.omitted(marks(cell).get("part", "")) for cell in page.cells):
                    self.abridged.add(name)
                text = "\n\n".join(cell.source for cell in result.cells)
                self.sources[name] = nbformat.writes(result) if name in notebooks else text

    def _judge(self, app: Sphinx, pages: dict[str, Any]) -> None:
        listed = None
        if table := app.config.proofbook_results:
            listed = [claim for claim in listed_results(app.srcdir / table) if not self.omitted(claim.paper)]
        self.ledger = build_ledger(pages, listed, scripts_only=app.config.proofbook_scripts_only)
        unchecked = [key for key, claim in self.ledger.items() if claim.status == "unchecked"]
        if unchecked and app.config.proofbook_require_checks:
            raise ValueError(f"these results are unchecked: {', '.join(unchecked)}")

    def supply(self, app: Sphinx, name: str, source: list[str]) -> None:
        source[0] = self.sources.get(name, source[0])

    def finish(self, app: Sphinx, error: Exception | None) -> None:
        for name in self.abridged:  # the download of a page must leave out what the page does
            for copy in Path(app.outdir, "_sources").glob(f"{name}.*"):
                copy.write_text(self.sources[name], encoding="utf-8")
        if error is None and app.builder.format == "html":
            records = [claim.record() for claim in self.ledger.values()]
            text = json.dumps(records, indent=1, ensure_ascii=False)
            Path(app.outdir, "claims.json").write_text(text + "\n", encoding="utf-8")


def _drop_thebe(app: Sphinx, name: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    """Jupyter Book declares Thebe's constants twice, which is a script error, even with Thebe off."""
    if not getattr(app.config, "html_theme_options", {}).get("launch_buttons", {}).get("thebe"):
        scripts = context["script_files"]
        scripts[:] = [s for s in scripts if "thebe" not in f"{s.filename} {s.attributes}".lower()]


def connect(app: Sphinx) -> None:
    """Register the settings, the directive and the hooks."""
    app.setup_extension("myst_nb")
    app.add_config_value("proofbook_results", "", "env")
    app.add_config_value("proofbook_apart", [], "env")
    app.add_config_value("proofbook_require_checks", False, "env")
    app.add_config_value("proofbook_scripts_only", False, "env")
    app.add_config_value("proofbook_omit", os.environ.get("PROOFBOOK_OMIT", ""), "env")
    app.add_directive("proofbook-box", Box)
    app.add_css_file("proofbook.css")
    app.add_js_file("proofbook.js", loading_method="defer")
    app.set_html_assets_policy("always")
    book = Book()
    app.connect("config-inited", book.configure, priority=950)  # after the contents are read
    app.connect("env-before-read-docs", book.read)
    app.connect("source-read", book.supply)
    app.connect("html-page-context", _drop_thebe, priority=900)
    app.connect("build-finished", book.finish)
