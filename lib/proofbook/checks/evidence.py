"""What every check shares: its failures, its wrong version, and the record that it publishes."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

MIME_TYPE = "application/vnd.proofbook.evidence+json"
_COVERS = {"step": "one step", "instance": "an instance", "statement": "the whole statement"}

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


@dataclass(frozen=True)
class Evidence:
    """The record of a check that passed. Its texts are Markdown and hold no unrounded number."""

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

    def _ipython_display_(self) -> None:
        """Show nothing: the record was published when its check passed."""

    def publish(self) -> "Evidence":
        """Show the record: typeset and machine-readable in a notebook, as one line elsewhere."""
        ipython = sys.modules.get("IPython")
        if ipython and hasattr(ipython.get_ipython(), "kernel"):
            record = {key: value for key, value in asdict(self).items() if value}
            bundle = {"text/plain": str(self), "text/markdown": self._line("**"), MIME_TYPE: record}
            ipython.display.display(bundle, raw=True)
        else:
            encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
            print(str(self).encode(encoding, "replace").decode(encoding))
        return self


def validate(claim: str, covers: str, method: str) -> None:
    """Refuse a malformed claim id, and a scope that the check's method cannot reach."""
    if not isinstance(claim, str) or not claim.strip():
        raise ValueError(f"a check's first argument is the id of its claim, not {claim!r}")
    if covers not in _COVERS and not (isinstance(covers, str) and covers.startswith("part ")):
        raise ValueError(f"covers must be 'step', 'instance', 'statement' or 'part <name>', not {covers!r}")
    if method in ("numerical", "simulated") and covers not in ("step", "instance"):
        raise ValueError(f"a numerical or simulated check covers a step or an instance, not {covers!r}")


def challenge(
    claim: str,
    decide: Callable[..., Result],
    arguments: Mapping[str, Any],
    wrong: Wrong,
    decide_wrong: Callable[..., object] | None = None,
) -> Result:
    """Decide a claim, then require that its wrong version be refuted."""
    near_miss = wrong.applied(arguments)
    try:
        result = decide(**arguments)
    except CheckFailed as failure:
        failure.args = (f"{claim}: {failure}",)
        raise
    try:
        (decide_wrong or decide)(**near_miss)
    except Refuted:
        return result
    except CheckFailed as failure:
        raise type(failure)(f"{claim}: the wrong version was not refuted: {failure}") from None
    raise Vacuous(f"{claim}: the wrong version passes too, so this check could not have failed")


def check(
    claim: str, method: str, covers: str, says: str, wrong: Wrong, decide: Decide, **arguments: Any
) -> Evidence:
    """Challenge a claim that is given in words, and publish its record with what ``decide`` adds to it."""
    validate(claim, covers, method)
    if not isinstance(wrong, Wrong) or not wrong.text:
        raise TypeError("wrong must say what it changes, as in wrong=Wrong('half the constant', value)")
    fields = challenge(claim, decide, arguments, wrong)
    return Evidence(claim, method, covers, says, wrong.text, printed=wrong.printed, **fields).publish()
