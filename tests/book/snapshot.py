"""The verdicts and a digest of every box and formal statement, from the stored notebooks.

Run this file to accept a change.
"""

import hashlib
import json
from pathlib import Path

import yaml

from proofbook.site.ledger import build_ledger, listed_results
from proofbook.site.pages import marks, prose, read_page

ROOT = Path(__file__).resolve().parents[2]
ACCEPTED = Path(__file__).with_name("snapshot.json")


def chapters():
    paths = (
        path for part in ("grammars", "facts") for path in sorted((ROOT / "book" / part).glob("[a-z]*.*"))
    )
    return {path.relative_to(ROOT).with_suffix("").as_posix(): read_page(path) for path in paths}


def digest(texts):
    return hashlib.sha256(" ".join(" ".join(texts).split()).encode()).hexdigest()[:12]


def book_ledger(pages):
    settings = yaml.safe_load((ROOT / "_config.yml").read_text(encoding="utf-8"))["sphinx"]["config"]
    listed = listed_results(ROOT / settings["proofbook_results"])
    return build_ledger(pages, listed, scripts_only=settings["proofbook_scripts_only"])


def entry(claim):
    fields = [claim.status, claim.as_printed or "ours", f"{len(claim.checks)} checks"]
    if claim.derived:
        fields.append("derived")
    fields += [f"{role} {digest(texts)}" for role, texts in claim.texts.items() if texts]
    fields += [f"formal {script['covers']} {script['statement']}" for script in claim.scripts]
    return "; ".join(fields)


def snapshot(pages):
    entries = {key: entry(claim) for key, claim in book_ledger(pages).items()}
    for name, page in pages.items():
        entries[name] = "definitions " + digest(
            prose(c) for c in page.cells if marks(c).get("role") == "definition"
        )
    return entries


def differences(now):
    before = json.loads(ACCEPTED.read_text(encoding="utf-8")) if ACCEPTED.exists() else {}
    return [
        f"{key}: {before.get(key)} -> {now.get(key)}"
        for key in before | now
        if before.get(key) != now.get(key)
    ]


if __name__ == "__main__":
    current = snapshot(chapters())
    print("\n".join(differences(current)) or "Nothing has changed.")
    ACCEPTED.write_text(json.dumps(current, indent=1) + "\n", encoding="utf-8")
