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

from docutils import nodes
from nbformat import NotebookNode
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.errors import SphinxError
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective
from sphinx.util.matching import Matcher

from proofbook.execution.settings import run_book
from proofbook.site.citations import note_links, proof_links
from proofbook.site.ledger import Claim, Ledger, build_ledger, listed_results
from proofbook.site.pages import for_myst_nb, headed, marks, read_notebook, read_page, without_evidence
from proofbook.site.rendering import rendered
from proofbook.site.reports import Context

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
        self.abridged: set[str] = set()

    def omitted(self, name: str) -> bool:
        return bool(self.omit) and self.omit in re.split(r"[/.-]", name)

    def configure(self, app: Sphinx, config: Config) -> None:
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
        texts = {name: "\n".join(["", *(c.source for c in page.cells)]) for name, page in self.pages.items()}
        home = next((name for name, text in texts.items() if "\n<!-- proofbook: ledger" in text), None)

        def address(name: str, claim: Claim) -> str:
            return f"{app.builder.get_relative_uri(name, claim.page or home or name)}#{claim.id}"

        for name, page in self.pages.items():
            ledger = self.ledger | self.apart.get(name, {})
            result = rendered(page, Context(ledger, name, partial(address, name)), self.omitted)
            if any(self.omitted(marks(cell).get("part", "")) for cell in page.cells):
                self.abridged.add(name)
            if name in self.notebooks:
                self.sources[name] = for_myst_nb(result, self.settings.metadata_key)
            else:
                self.sources[name] = "\n\n".join(cell.source for cell in result.cells)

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
        for name in self.abridged:  # the download of a page must leave out what the page does
            for copy in Path(app.outdir, "_sources").glob(f"{name}.*"):
                copy.write_text(self.sources[name], encoding="utf-8")
        if error is None and app.builder.format == "html":
            mark = {"preview": True} if self.preview else {}
            records = [claim.record() | mark for claim in self.ledger.values()]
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
    app.add_config_value("proofbook_preview", False, "env")
    app.add_config_value("proofbook_omit", os.environ.get("PROOFBOOK_OMIT", ""), "env")
    app.add_directive("proofbook-box", Box)
    app.add_css_file("proofbook.css")
    app.add_js_file("proofbook.js", loading_method="defer")
    app.set_html_assets_policy("always")
    book = Book()
    app.connect("config-inited", book.configure, priority=950)  # after the contents are read
    app.connect("builder-inited", book.take_over, priority=600)  # after MyST-NB has read its settings
    app.connect("env-before-read-docs", book.read)
    app.connect("source-read", book.supply)
    app.connect("doctree-read", note_links, priority=100)  # before any link is added to a proof
    app.connect("doctree-read", book.mark_preview)
    app.connect("env-updated", book.confirm, priority=100)
    app.connect("html-page-context", _drop_thebe, priority=900)
    app.connect("build-finished", book.finish)
