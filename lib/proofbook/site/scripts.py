"""Follow what proof scripts use, back to scripts that use nothing. A script is its evidence record."""

from collections.abc import Iterable
from typing import Any

Record = dict[str, Any]
#: A formal statement: the id of its claim, and its digest.
Formal = tuple[str, str]


def stated(script: Record) -> Formal:
    return script["claim"], script.get("statement", "")


def used(script: Record) -> list[Formal]:
    return [stated(use) for use in script.get("uses", [])]


def grounded(scripts: list[Record], given: Iterable[Formal] = ()) -> list[Record]:
    """Return the scripts that rest, however indirectly, only on these scripts and on what is ``given``."""
    known = set(given)
    while True:
        reached = [script for script in scripts if known.issuperset(used(script))]
        if known.issuperset(map(stated, reached)):
            return reached
        known.update(map(stated, reached))


def without_prose(scripts: list[Record], given: Iterable[Formal] = ()) -> list[Record]:
    """Return the scripts that have no prose step, and rest on none."""
    return grounded([script for script in scripts if not script.get("in_prose")], given)


def require_founded(scripts: list[Record], given: Iterable[Formal] = ()) -> None:
    """Refuse a use of a statement that no script gave, and scripts that use each other in a circle."""
    given = set(given)
    known = given | set(map(stated, scripts))
    for script in scripts:
        for claim, digest in used(script):
            if (claim, digest) not in known:
                raise ValueError(
                    f"a script of {script['claim']} uses a statement of {claim} that no script of {claim} "
                    "gives; recall it exactly as that script states it"
                )
    reached = grounded(scripts, given)
    if stuck := sorted({script["claim"] for script in scripts if script not in reached}):
        raise ValueError(f"scripts use each other in a circle, among those of {', '.join(stuck)}")
