"""What every check shares: its failures, its wrong version, and the record that it publishes."""

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self, TypeVar

MIME_TYPE = "application/vnd.proofbook.evidence+json"
REFUTATION_TYPE = "application/vnd.proofbook.refutation+json"
_COVERS = {
    "step": "one step",
    "instance": "an instance",
    "illustration": "an illustration",
    "statement": "the whole statement",
}
_INLINE = re.compile(
    r"""\\.                                                 # an escaped character
    | (?P<ticks>`+)(?!`) (?:(?:(?!\n\s*\n).)+? (?<!`)(?P=ticks)(?!`))?  # a code span, or stray backticks
    | (?P<math>(?P<dollars>\$\$?) (?:\\.|[^\\$])+ (?P=dollars))
    | <""",
    re.VERBOSE | re.DOTALL,
)

Result = TypeVar("Result")
Decide = Callable[..., dict[str, str]]


class CheckFailed(AssertionError):
    """A check did not pass."""


class Refuted(CheckFailed):
    """The claim is false. ``witness`` holds the values that show it."""

    def __init__(self, message: str, witness: Any = None) -> None:
        super().__init__(message)
        self.witness = witness


class Undecided(CheckFailed):
    """The check could not tell whether the claim, or its wrong version, is true."""


class Vacuous(CheckFailed):
    """The check would have passed a wrong claim too, or met no case, so it shows nothing."""


class Wrong:
    """A near miss that a check must refute: the same check with some arguments replaced.

    ``Wrong("half the constant", x / 2)`` replaces the check's last expression, and
    ``Wrong("without x <= 1", over={x: (0, 2)})`` replaces arguments by name. ``text`` is what the
    reader sees. ``printed=True`` says that this version is what the paper prints, which makes the
    check a counterexample.
    """

    def __init__(self, text: str = "", last: Any = None, /, *, printed: bool = False, **changes: Any) -> None:
        if not isinstance(text, str):
            raise TypeError("Wrong takes its description first, as in Wrong('half the constant', x / 2)")
        if last is None and not changes:
            raise ValueError(f"Wrong({text!r}) replaces nothing")
        self.text, self.last, self.printed, self.changes = text, last, printed, changes

    def applied(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Return a check's arguments with this version's replacements."""
        if unknown := self.changes.keys() - arguments.keys():
            raise ValueError(f"Wrong cannot replace {sorted(unknown)}: this check has {list(arguments)}")
        last = {} if self.last is None else {list(arguments)[-1]: self.last}
        return {**arguments, **last, **self.changes}


Wrongs = Wrong | Sequence[Wrong]


def escape(text: str) -> str:
    """Return Markdown in which no HTML tag can start. Mathematics and code spans read as before."""

    def defuse(token: re.Match[str]) -> str:
        if token["math"]:  # TeX ignores the space, and no tag starts with one
            return re.sub(r"<(?=[A-Za-z/!?])", "< ", token[0])
        return "&lt;" if token[0] == "<" else token[0]

    return _INLINE.sub(defuse, text)


def counted(number: int, noun: str) -> str:
    """Return, say, "1 case" or "2,000 cases"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


@dataclass(frozen=True)
class Evidence:
    """The record of a check that passed. Its texts are Markdown and hold no unrounded number.

    The texts are stored as the author wrote them, so whatever renders one must :func:`escape` it.
    """

    claim: str
    method: str
    covers: str
    says: str
    wrong: str
    detail: str = ""
    printed: bool = False
    slack: str = ""
    setting: str = ""
    sharper: str = ""

    def __str__(self) -> str:
        return self._line("")

    def _line(self, bold: str) -> str:
        scope = _COVERS.get(self.covers, self.covers)
        detail = f" ({self.detail})" if self.detail else ""
        refuted = "Refuted as printed" if self.printed else "Refuted near miss"
        return (
            f"✓ {bold}{self.claim}{bold} · {self.method}, {scope}: {self.says}{detail}. "
            f"{bold}{refuted}:{bold} {self.wrong}."
        )

    def _markdown(self) -> str:
        """What a notebook shows, before escaping. A record with more fields may show more."""
        return self._line("**")

    def _ipython_display_(self) -> None:
        """Show nothing: the record was published when its check passed."""

    def publish(self) -> Self:
        """Show the record: typeset and machine-readable in a notebook, as one line elsewhere."""
        record = {key: value for key, value in asdict(self).items() if value}
        bundle = {"text/plain": str(self), "text/markdown": escape(self._markdown()), MIME_TYPE: record}
        if not _display(bundle):
            encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
            print(str(self).encode(encoding, "replace").decode(encoding))
        return self


def _display(bundle: dict[str, Any]) -> bool:
    """Add an output to the running notebook, if there is one."""
    ipython = sys.modules.get("IPython")
    if not (ipython and hasattr(ipython.get_ipython(), "kernel")):
        return False
    ipython.display.display(bundle, raw=True)
    return True


def publish_refutation(claim: str) -> None:
    """Leave a record in a notebook, so that a refutation counts even if its exception is caught."""
    _display({"text/plain": f"✗ {claim}: refuted", REFUTATION_TYPE: {"claim": claim}})


def validate(claim: str, covers: str, method: str) -> None:
    """Refuse a malformed claim id, and a scope that the check's method cannot reach."""
    if not isinstance(claim, str) or not claim.strip():
        raise ValueError(f"a check's first argument is the id of its claim, not {claim!r}")
    if not isinstance(covers, str) or not (covers in _COVERS or covers.startswith("part ")):
        raise ValueError(f"covers must be one of {list(_COVERS)} or 'part <name>', not {covers!r}")
    if method in ("numerical", "simulated") and covers not in ("step", "instance", "illustration"):
        raise ValueError(
            f"a numerical or simulated check covers a step or an instance, or is an illustration: {covers!r}"
        )


def near_misses(wrong: Any, *, bare: bool = False) -> list[Wrong]:
    """Return a check's ``wrong`` argument as a list. With ``bare``, a value means ``Wrong("", value)``."""
    versions = list(wrong) if isinstance(wrong, list | tuple) else [wrong]
    if not versions:
        raise ValueError("wrong is empty; a check needs a near miss to show that it can fail")
    if not bare and not all(isinstance(version, Wrong) and version.text for version in versions):
        raise TypeError("wrong must say what it changes, as in wrong=Wrong('half the constant', value)")
    return [version if isinstance(version, Wrong) else Wrong("", version) for version in versions]


def _text(wrong: Wrong) -> str:
    return wrong.text


def refutations(wrong: Wrongs, describe: Callable[[Wrong], str] = _text) -> dict[str, Any]:
    """Return a record's ``wrong`` and ``printed``. Printed versions come first; the rest are set apart."""
    versions = near_misses(wrong, bare=True)
    printed = "; ".join(describe(version) for version in versions if version.printed)
    others = "; ".join(describe(version) for version in versions if not version.printed)
    text = f"{printed}. Also refuted, and not in the paper: {others}" if printed and others else None
    return {"wrong": text or printed or others, "printed": any(version.printed for version in versions)}


def challenge(
    claim: str,
    decide: Callable[..., Result],
    arguments: Mapping[str, Any],
    wrong: Wrongs,
    decide_wrong: Callable[..., object] | None = None,
    describe: Callable[[Wrong], str] = _text,
) -> Result:
    """Decide a claim, then require that each wrong version be refuted. ``describe`` names one that is not."""
    versions = [(version, version.applied(arguments)) for version in near_misses(wrong, bare=True)]
    try:
        result = decide(**arguments)
    except CheckFailed as failure:
        failure.args = (f"{claim}: {failure}",)
        if isinstance(failure, Refuted):
            publish_refutation(claim)
        raise
    for version, changed in versions:
        name = f"the wrong version “{describe(version) or version.last}”"
        try:
            (decide_wrong or decide)(**changed)
        except Refuted:
            continue
        except CheckFailed as failure:
            raise type(failure)(f"{claim}: {name} was not refuted (the claim passed): {failure}") from None
        except Exception as error:
            error.add_note(f"{claim}: the claim passed, and this came from {name}")
            raise
        raise Vacuous(f"{claim}: {name} passes too, so this check could not have failed")
    return result


def check(
    claim: str, method: str, covers: str, says: str, wrong: Wrongs, decide: Decide, **arguments: Any
) -> Evidence:
    """Challenge a claim that is given in words, and publish its record with what ``decide`` adds to it."""
    validate(claim, covers, method)
    if not isinstance(says, str):
        raise TypeError(f"a check's second argument says in words what it claims, not {type(says).__name__}")
    fields: dict[str, Any] = challenge(claim, decide, arguments, near_misses(wrong))
    return Evidence(claim, method, covers, says, **(refutations(wrong) | fields)).publish()
