"""The links of each proof, as Sphinx has parsed them, and the boxes in which they land."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

_ANCHOR = re.compile(r"""<a\s[^>]*href=["']?([^"'\s>]*)[^>]*>""", re.IGNORECASE)
#: The class of a link that the site made from a plain mention, which is no citation.
_MENTION = "proofbook-mention"


def note_links(app: Sphinx, doctree: Any) -> None:
    """Keep, with a page's metadata, the labels inside each claim's boxes and the targets of its proof."""
    boxes = [node for node in doctree.findall(nodes.container) if node.get("claim")]
    labels: dict[str, str] = {}
    for box in boxes:
        if {"proofbook-statement", "proofbook-proof"} & set(box["classes"]):
            for node in box.findall(nodes.Element):
                equation = [node["label"]] if node.get("label") else []
                labels |= {name.lower(): box["claim"] for name in node["ids"] + node["names"] + equation}
    targets = [
        (box["claim"], target)
        for box in boxes
        if "proofbook-proof" in box["classes"]
        for target in _targets(box, doctree, labels)
    ]
    app.env.metadata[app.env.docname]["proofbook_links"] = labels, targets


def proof_links(env: Any) -> dict[str, list[str]]:
    """Return what each claim's proof links to. A link that lands in a claim's box is that claim's id."""
    pages = [page["proofbook_links"] for page in env.metadata.values() if "proofbook_links" in page]
    labels = {name: claim for own, _ in pages for name, claim in own.items()}
    links: dict[str, list[str]] = {}
    for _, targets in pages:
        for claim, target in targets:
            links.setdefault(claim, []).append(labels.get(target.lower(), target))
    return links


def _targets(proof: Any, doctree: Any, labels: dict[str, str]) -> Iterator[str]:
    notes = [doctree.ids.get(mark.get("refid")) for mark in proof.findall(nodes.footnote_reference)]
    for node in (node for part in [proof, *notes] if part for node in part.findall(nodes.Element)):
        if _MENTION in node["classes"]:
            continue
        if isinstance(node, addnodes.pending_xref):
            if node.get("reftargetid"):
                yield node["reftargetid"]
            elif "doc" not in (node["reftype"], node.get("refdomain")):
                yield node["reftarget"]
        elif isinstance(node, nodes.reference):
            if node.get("refid", "").lower() in labels:
                yield labels[node["refid"].lower()]
            yield from _fragment(node.get("refuri", ""))
        elif isinstance(node, nodes.raw):
            for anchor in _ANCHOR.finditer(node.astext()):
                if _MENTION not in anchor[0]:
                    yield from _fragment(anchor[1])


def _fragment(address: str) -> list[str]:
    return [unquote(address.partition("#")[2])] if "#" in address and "://" not in address else []
