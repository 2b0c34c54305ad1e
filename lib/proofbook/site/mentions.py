"""Link each plain mention, such as "Lemmas E.7 and E.8", to its box. This makes no dependency."""

import posixpath
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

from proofbook.site.targets import NUMBER, NUMBERS, Target, all_targets, singular

#: The class of a link that has a preview.
MENTION = "proofbook-mention"
_MENTION = re.compile(rf"(?:\b(?P<word>[A-Za-z]+)\s+)?(?<![\w.§-])(?P<numbers>{NUMBERS})(?!\w)")
_ANOTHER_WORK = re.compile(r"\s+(?:of|in)\s+(?!Part|Appendix|Chapter)[A-Z]")  # "Theorem 2.1 of Tsybakov"
_OTHER_THINGS = (
    "Algorithm",
    "Appendix",
    "Appendice",
    "Chapter",
    "Equation",
    "Exercise",
    "Figure",
    "Section",
    "Table",
)
_LEFT_ALONE = (nodes.reference, nodes.title, nodes.FixedTextElement, nodes.literal, nodes.math, nodes.raw)


def link_mentions(app: Sphinx, doctree: Any, page: str) -> None:
    """A number means a box in the page's own folder, since two papers may share it."""
    if app.builder.format != "html":
        return
    targets = all_targets(app.env)
    homes = {target.claim: posixpath.dirname(target.page) for target in targets if target.claim}
    for reference in doctree.findall(nodes.reference):
        anchor = reference.get("refid") or reference.get("refuri", "").partition("#")[2]
        if anchor in homes and "://" not in reference.get("refuri", ""):
            reference["classes"].append(MENTION)
    served = {notation: folder for folder, notation in app.config.proofbook_notation.items()}
    _Linker(app, page, targets, homes).visit(doctree, served.get(page, posixpath.dirname(page)), set())


class _Linker:
    def __init__(self, app: Sphinx, page: str, targets: list[Target], homes: dict[str, str]) -> None:
        self.builder = app.builder
        self.page = page
        self.homes = homes
        self.kinds = {kind for target in targets for kind in target.numbers.values()}
        self.numbered: dict[tuple[str, str], list[Target]] = {}
        for target in targets:
            for number in target.numbers:
                self.numbered.setdefault((posixpath.dirname(target.page), number), []).append(target)

    def visit(self, node: nodes.Element, folder: str, inside: set[str]) -> None:
        """``inside`` holds the anchors of the enclosing boxes, which do not link to themselves."""
        folder = self.homes.get(node.get("claim", ""), folder)  # an erratum may stand on another page
        inside = inside | set(node["ids"])
        children: list[nodes.Node] = []
        in_raw_link = False
        for is_text, group in groupby(node.children, lambda child: isinstance(child, nodes.Text)):
            members = list(group)
            if is_text and not in_raw_link:
                children += self._linked("".join(map(str, members)), folder, inside)
                continue
            children += members
            for child in members:
                if isinstance(child, nodes.raw) and isinstance(node, nodes.TextElement):
                    tag = child.astext()
                    in_raw_link = tag.startswith("<a ") or (in_raw_link and tag != "</a>")
                elif not (is_text or in_raw_link or isinstance(child, _LEFT_ALONE)):
                    self.visit(child, folder, inside)
        node[:] = children

    def _linked(self, text: str, folder: str, inside: set[str]) -> Iterator[nodes.Node]:
        done = 0
        for start, end, target in self._mentions(text, folder):
            if target.page != self.page or target.anchor not in inside:
                address = f"{self.builder.get_relative_uri(self.page, target.page)}#{target.anchor}"
                yield nodes.Text(text[done:start])
                yield nodes.reference("", text[start:end], refuri=address, internal=True, classes=[MENTION])
                done = end
        yield nodes.Text(text[done:])

    def _mentions(self, text: str, folder: str) -> Iterator[tuple[int, int, Target]]:
        for mention in _MENTION.finditer(text):
            word = mention["word"] or ""
            if singular(word.capitalize()) in _OTHER_THINGS or _ANOTHER_WORK.match(text, mention.end()):
                continue
            kind = singular(word) if singular(word) in self.kinds else ""
            for number in re.compile(NUMBER).finditer(text, *mention.span("numbers")):
                first = number.start() == mention.start("numbers")
                # In "Lemma 3, 4 of which" only the first number is the lemma's.
                named = kind if first or word.endswith("s") else ""
                if target := self._meant(number[0], named, folder):
                    yield mention.start() if first and kind else number.start(), number.end(), target

    def _meant(self, number: str, kind: str, folder: str) -> Target | None:
        """A number with no letter is a mention only after its kind. An ambiguous one stays plain."""
        if not (kind or number[0].isalpha()):
            return None
        found = self.numbered.get((folder, number), [])
        if kind:
            found = [target for target in found if target.numbers[number] in (kind, "")]
        found = [target for target in found if target.page == self.page] or found
        return found[0] if len(found) == 1 else None
