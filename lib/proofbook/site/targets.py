"""The box directive, and the list of boxes from which the site makes its previews and search hits."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx.util.docutils import SphinxDirective
from sphinx.util.nodes import make_refnode

from proofbook.site.ledger import Claim
from proofbook.site.markup import slug

NUMBER = r"(?:[A-Z]\.)?\d+(?:\.\d+)*"
#: Numbers as a sentence lists them: "B.1, B.3 and B.6 to B.10".
NUMBERS = rf"{NUMBER}(?:(?:,\s+(?:and\s+|or\s+)?|\s+(?:and|or|to)\s+|–){NUMBER})*"
_NAMED = re.compile(rf"(?:\b([A-Z][a-z]+)\s+|^(?=[A-Z]\.\d))({NUMBERS})")
_CHECK = re.compile(r"-(check-\d+|counterexample)$")
_RANGE = re.compile(r"(?<![\w.])((?:\w+\.)?)(\d{1,3})(?:\s+to\s+|–)\1(\d{1,3})\b")


@dataclass(frozen=True)
class Target:
    """A box, or one heading of a box, with the numbers that it gives: ``{"A.2": "Assumption"}``."""

    page: str
    anchor: str
    title: str
    numbers: dict[str, str]
    #: The id of a statement's claim.
    claim: str = ""


class Box(SphinxDirective):
    """``proofbook-box KIND[,KIND] [NAME]``. A statement, a check or a definition is a link target."""

    required_arguments = 1
    optional_arguments = 1
    has_content = True
    option_spec: ClassVar[dict[str, Any]] = {}

    def run(self) -> list[nodes.Node]:
        kinds = self.arguments[0].split(",")
        name = "".join(self.arguments[1:])
        node = nodes.container(
            is_div=True, classes=["proofbook-box", *(f"proofbook-{kind}" for kind in kinds)]
        )
        self.state.nested_parse(self.content, self.content_offset, node)
        if kinds[0] in ("evidence", "textbook"):
            self._label(node, name, name)
        else:
            node["claim"] = name
        if kinds[0] == "statement":
            title = next(headings(node), nodes.strong(text=name)).astext()
            self._label(node, name, title)
            node[0]["ids"].append(f"box-{nodes.make_id(name)}")  # links that were copied from a search use it
            self._list(Target(self.env.docname, name, title, _numbers(title.partition(" (")[0]), name))
        elif kinds[0] in ("definition", "remark"):
            self._anchor_headings(node, unnumbered=kinds[0] == "definition")
        return [node]

    def _label(self, node: nodes.Element, name: str, title: str) -> None:
        if name and self._is_free(name):
            node["ids"].append(name)
            self.env.metadata[self.env.docname].setdefault("proofbook_labels", []).append(name)
            labels = self.env.domaindata["std"]
            labels["anonlabels"][name.lower()] = self.env.docname, name
            labels["labels"][name.lower()] = self.env.docname, name, title

    def _anchor_headings(self, node: nodes.Element, unnumbered: bool) -> None:
        for heading in headings(node):
            title = heading.astext()
            numbers = _numbers(title)
            names = (f"{kind or 'definition'} {number}" for number, kind in numbers.items())
            anchor = slug(next(names, f"definition {title}"))
            if (numbers or (unnumbered and heading.parent.parent is node)) and self._is_free(anchor):
                (heading.parent if node["ids"] else node)["ids"].append(anchor)
                heading["anchor"] = anchor
                self._list(Target(self.env.docname, anchor, title, numbers))

    def _is_free(self, anchor: str) -> bool:
        """Take an anchor, unless this page has it: a check may be repeated, and so may a heading."""
        taken = self.env.temp_data.setdefault("proofbook_anchors", set())
        free = anchor not in taken
        taken.add(anchor)
        return free

    def _list(self, target: Target) -> None:
        self.env.metadata[self.env.docname].setdefault("proofbook_targets", []).append(target)


class LinksToBoxes(SphinxPostTransform):
    """Resolve links to boxes before MyST does: it is slow, and confuses a box with a page of its name."""

    default_priority = 8
    formats = ("html",)

    def run(self, **kwargs: Any) -> None:
        metadata = self.env.metadata
        order = [*metadata, self.env.docname]  # pages apart may share an id, and then a page means its own
        pages = {name: page for page in order for name in metadata[page].get("proofbook_labels", [])}
        for node in list(self.document.findall(addnodes.pending_xref)):
            name = node["reftarget"]
            if name not in pages:  # a tag may have removed a check's output, and then its claim's box will do
                name = _CHECK.sub("", name)
            if node["reftype"] == "myst" and not node["refdomain"] and node["refexplicit"] and name in pages:
                text = nodes.inline("", "", *node[0].children)
                node.replace_self(make_refnode(self.app.builder, self.env.docname, pages[name], name, text))


def headings(box: nodes.Element) -> Iterator[nodes.Element]:
    """Yield the bold words that open a box's paragraphs."""
    for paragraph in box.findall(nodes.paragraph):
        words = (child for child in paragraph if child.astext() and not isinstance(child, nodes.raw))
        if isinstance(first := next(words, None), nodes.strong):
            yield first


def singular(kind: str) -> str:
    return re.sub(r"ies$", "y", kind).removesuffix("s")


def _numbers(title: str) -> dict[str, str]:
    """Read "Assumption B.5 and Definitions B.6 to B.8" as four numbers, each with its kind, if any."""

    def spelled_out(span: re.Match[str]) -> str:
        return ", ".join(f"{span[1]}{n}" for n in range(int(span[2]), int(span[3]) + 1))

    return {
        number: singular(kind)
        for kind, listed in _NAMED.findall(title)
        for number in re.findall(NUMBER, _RANGE.sub(spelled_out, listed))
    }


def all_targets(env: Any) -> list[Target]:
    return [target for name in sorted(env.found_docs) for target in _targets_on(env, name)]


def _targets_on(env: Any, page: str) -> list[Target]:
    return list(env.metadata[page].get("proofbook_targets", []))


class Catalogue:
    """Each target's HTML, in a script, since a page that is opened from a file can fetch nothing."""

    def __init__(self) -> None:
        self.entries: dict[str, list[dict[str, str]]] = {}

    def collect(self, app: Sphinx, page: str, template: str, context: Any, doctree: Any) -> None:
        if doctree is None:
            return
        builder: Any = app.builder
        targets = {target.anchor: target for target in _targets_on(app.env, page)}
        papers = {Claim(target.claim, "").paper for target in targets.values() if target.claim}
        self.entries[page] = []

        def html(node: nodes.Node) -> str:
            return str(builder.render_partial(node.deepcopy())["fragment"])

        def add(target: Target, heading: nodes.Node, box: nodes.Node) -> None:
            own_paper = Claim(target.claim, "").paper
            entry = {
                "address": f"{builder.get_target_uri(page)}#{target.anchor}",
                "paper": own_paper or (min(papers) if len(papers) == 1 else ""),
                "chapter": app.env.titles[page].astext(),
                "words": " ".join([target.title, *target.numbers, target.claim]),
                "heading": html(heading),
                "body": html(box),
            }
            self.entries[page].append(entry)

        for box in doctree.findall(nodes.container):
            if "proofbook-statement" in box["classes"] and box["claim"] in targets:
                add(targets[box["claim"]], box[0], box)
            elif "proofbook-box" in box["classes"]:
                for heading in headings(box):
                    if heading.get("anchor") in targets:
                        add(targets[heading["anchor"]], heading, box)

    def write(self, app: Sphinx, error: Exception | None) -> None:
        if error is None and app.builder.format == "html":
            entries = [entry for page in sorted(self.entries) for entry in self.entries[page]]
            path = Path(app.outdir, "_static", "proofbook", "boxes.js")
            path.write_text(f"const PROOFBOOK_BOXES = {json.dumps(entries)};\n", encoding="utf-8")
