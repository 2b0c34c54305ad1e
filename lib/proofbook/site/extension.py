"""The hooks that run the notebooks, build the ledger and hand Sphinx the rendered pages."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from docutils import nodes
from nbformat import NotebookNode
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.errors import SphinxError
from sphinx.util import logging
from sphinx.util.matching import Matcher

from proofbook.execution.settings import run_book
from proofbook.site import theme
from proofbook.site.citations import note_links, proof_links
from proofbook.site.context import PLACEHOLDER, contexts
from proofbook.site.ledger import Ledger, build_ledger, listed_results
from proofbook.site.markup import plain
from proofbook.site.pages import for_myst_nb, marks, read_notebook, read_page, without_evidence
from proofbook.site.rendering import rendered

_log = logging.getLogger(__name__)
_JSON_READER: tuple[str, dict[str, Any], bool] = ("myst_nb.core.read.standard_nb_read", {}, False)
_PREVIEW = "This is a preview: no check was run, and every verdict comes from stored outputs."


class BookError(SphinxError):
    category = "Proofbook error"


@contextmanager
def _as_book_error() -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError) as error:
        raise BookError(str(error)) from None


class Book:
    """The state of one build."""

    def __init__(self) -> None:
        self.omit = ""
        #: MyST-NB's settings, as the book gave them.
        self.settings: Any = None
        #: The verdicts come from stored outputs.
        self.preview = False
        self.pages: dict[str, NotebookNode] = {}
        self.notebooks: set[str] = set()
        self.ledger: Ledger = {}
        #: The claims of each page that stays out of the ledger.
        self.apart: dict[str, Ledger] = {}
        self.sources: dict[str, str] = {}
        #: What a page offers for download, if its file would show too much or too little.
        self.downloads: dict[str, str] = {}

    def omitted(self, name: str) -> bool:
        return bool(self.omit) and self.omit in re.split(r"[/.-]", name)

    def configure(self, app: Sphinx, config: Config) -> None:
        config.nb_render_markdown_format = "myst"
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

    def take_over(self, app: Sphinx) -> None:
        """Stop MyST-NB from running a notebook as it renders it, too late for the badges of other pages."""
        env: Any = app.env
        self.settings = env.mystnb_config
        self.preview = self.settings.execution_mode == "off" and app.config.proofbook_preview
        formats = dict(self.settings.custom_formats)
        env.mystnb_config = self.settings.copy(execution_mode="off", custom_formats=formats)

    def read(self, app: Sphinx, env: Any, names: list[str]) -> None:
        """Render every page afresh, so that no badge goes stale and every warning recurs."""
        names[:] = sorted(env.found_docs)
        with _as_book_error():
            self._run(app, env, {name: Path(env.doc2path(name)) for name in names})
            self._judge(app, links=None)
            self._render(app)

    def _run(self, app: Sphinx, env: Any, paths: dict[str, Path]) -> None:
        for name, path in paths.items():
            if notebook := read_notebook(path, env.myst_config, self.settings):
                self.pages[name] = notebook if self.preview else without_evidence(notebook)
                self.notebooks.add(name)
                # Whatever its format on disk, Sphinx is handed its JSON. The longest suffix picks the reader.
                env.mystnb_config.custom_formats[str(path)] = _JSON_READER
            elif path.suffix == ".md":
                self.pages[name] = read_page(path)
        notebooks = {name: (paths[name], self.pages[name]) for name in sorted(self.notebooks)}
        ignored = [*paths.values(), Path(app.outdir), Path(app.doctreedir)]
        self.pages |= run_book(notebooks, self.settings, ignored, _log.info)

    def _judge(self, app: Sphinx, links: dict[str, list[str]] | None) -> None:
        listed = None
        if table := app.config.proofbook_results:
            listed = [claim for claim in listed_results(app.srcdir / table) if not self.omitted(claim.paper)]
        is_apart = Matcher(app.config.proofbook_apart)
        pages = {name: page for name, page in self.pages.items() if not is_apart(name)}
        self.ledger = build_ledger(pages, listed, scripts_only=app.config.proofbook_scripts_only, links=links)
        self.apart = {
            name: build_ledger({name: page}, beside=self.ledger, links=links)
            for name, page in self.pages.items()
            if is_apart(name)
        }

    def _render(self, app: Sphinx) -> None:
        context = contexts(app, self.pages)
        for name, page in self.pages.items():
            ledger = self.ledger | self.apart.get(name, {})
            result = rendered(page, context(name, ledger), self.omitted)
            abridged = any(self.omitted(marks(cell).get("part", "")) for cell in page.cells)
            if name in self.notebooks:
                self.sources[name] = for_myst_nb(result, self.settings.metadata_key)
                if abridged:
                    self.downloads[name] = self.sources[name]
            else:
                self.sources[name] = "\n\n".join(cell.source for cell in result.cells)
                if abridged or any(PLACEHOLDER.search(cell.source) for cell in page.cells):
                    self.downloads[name] = plain(self.sources[name])

    def confirm(self, app: Sphinx, env: Any) -> None:
        """Judge again, by the links that Sphinx found, and read again each page that this changes."""
        first_ledgers = self.ledger, self.apart
        first_sources = dict(self.sources)
        links = proof_links(env)
        with _as_book_error():
            self._judge(app, links)
            self._require_sound(app, links)
            if (self.ledger, self.apart) != first_ledgers:
                self._render(app)
        with logging.suppress_logging():  # their warnings have been given once
            for name, source in self.sources.items():
                if source != first_sources[name]:
                    app.emit("env-purge-doc", env, name)
                    env.clear_doc(name)
                    app.builder.read_doc(name)

    def _require_sound(self, app: Sphinx, links: dict[str, list[str]]) -> None:
        strangers = {key for claims in self.apart.values() for key in claims} - self.ledger.keys()
        for key, claim in self.ledger.items():
            if cited := strangers.intersection(links.get(key, [])):
                raise ValueError(f"the proof of {key} cites {min(cited)}, whose page is in proofbook_apart")
            if claim.refuted:
                _log.info(f"A check of {key} was refuted outside a solution, so {key} is {claim.status}")
        unchecked = [key for key, claim in self.ledger.items() if claim.status == "unchecked"]
        if unchecked and app.config.proofbook_require_checks:
            raise ValueError(f"these results are unchecked: {', '.join(unchecked)}")

    def mark_preview(self, app: Sphinx, doctree: Any) -> None:
        if self.preview and (title := doctree.next_node(nodes.title)):
            title.parent.insert(
                title.parent.index(title) + 1, nodes.warning("", nodes.paragraph("", _PREVIEW))
            )

    def supply(self, app: Sphinx, name: str, source: list[str]) -> None:
        source[0] = self.sources.get(name, source[0])

    def finish(self, app: Sphinx, error: Exception | None) -> None:
        for name, download in self.downloads.items():
            for copy in Path(app.outdir, "_sources").glob(f"{name}.*"):
                copy.write_text(download, encoding="utf-8")
        if error is None and app.builder.format == "html":
            mark = {"preview": True} if self.preview else {}
            records = [claim.record() | mark for claim in self.ledger.values()]
            text = json.dumps(records, indent=1, ensure_ascii=False)
            Path(app.outdir, "claims.json").write_text(text + "\n", encoding="utf-8")


def connect(app: Sphinx) -> None:
    """Register the settings and the hooks."""
    app.setup_extension("myst_nb")
    app.add_config_value("proofbook_results", "", "env")
    app.add_config_value("proofbook_apart", [], "env")
    app.add_config_value("proofbook_require_checks", False, "env")
    app.add_config_value("proofbook_scripts_only", False, "env")
    app.add_config_value("proofbook_preview", False, "env")
    app.add_config_value("proofbook_omit", os.environ.get("PROOFBOOK_OMIT", ""), "env")
    theme.connect(app)
    book = Book()
    app.connect("config-inited", book.configure, priority=950)  # after the contents are read
    app.connect("builder-inited", book.take_over, priority=600)  # after MyST-NB has read its settings
    app.connect("env-before-read-docs", book.read)
    app.connect("source-read", book.supply)
    app.connect("doctree-read", note_links, priority=100)  # before any link is added to a proof
    app.connect("doctree-read", book.mark_preview)
    app.connect("env-updated", book.confirm, priority=100)
    app.connect("build-finished", book.finish)
