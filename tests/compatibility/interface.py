"""The public interface, read from the API page and the command line. Run this file to record additions."""

import argparse
import importlib
import inspect
import json
import re
from functools import cached_property
from pathlib import Path

from proofbook.cli import COMMANDS

API_PAGE = Path(__file__).resolve().parents[2] / "book/reference/api.md"
PROMISED = Path(__file__).with_name("interface.json")
DIRECTIVE = re.compile(r"\.\. auto(module|function):: (\S+)(?:\s+:members:(.*))?")


def public_objects():
    for kind, path, members in DIRECTIVE.findall(API_PAGE.read_text(encoding="utf-8")):
        if kind == "function":
            path, _, members = path.rpartition(".")
        module = importlib.import_module(path)
        own = [name for name, item in vars(module).items() if getattr(item, "__module__", None) == path]
        for name in members.replace(",", " ").split() or getattr(module, "__all__", own):
            if not name.startswith("_"):
                yield f"{path}.{name}", getattr(module, name)


def parameters(function):
    """Describe each parameter as a caller sees it, such as ``0 language`` or ``rng=0``."""
    described = []
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        text = str(parameter.replace(annotation=parameter.empty))
        text = re.sub(r"<(?:function|ufunc) '?(\w+).*>", r"\1", text)
        by_place = parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
        described.append(f"{place} {text}" if by_place else text)
    return described


def interface():
    found = {}
    for path, item in public_objects():
        found[path] = parameters(item) if inspect.isfunction(item) else []
        if inspect.isclass(item):
            for name, member in vars(item).items():
                if name.startswith("_") and name not in ("__init__", "__call__", "__getitem__"):
                    continue
                if inspect.isfunction(member) or isinstance(member, classmethod | staticmethod):
                    found[f"{path}.{name}"] = parameters(getattr(item, name))
                elif isinstance(member, property | cached_property) or name in getattr(item, "_fields", ()):
                    found[f"{path}.{name}"] = []
    for name, command in COMMANDS.items():
        command.add_arguments(parser := argparse.ArgumentParser(add_help=False))
        found[f"proofbook {name}"] = [
            "/".join(action.option_strings or [action.dest]) + f"={action.default}" * (not action.required)
            for action in parser._actions
        ]
    return found


def promised():
    return json.loads(PROMISED.read_text(encoding="utf-8"))


def breaks(before, now):
    """List what would stop a program that was written against ``before``."""
    faults = [f"{name} is gone" for name in before.keys() - now.keys()]
    for name in before.keys() & now.keys():
        old, new = set(before[name]), set(now[name])
        lost = [p for p in old - new if not any(q.startswith(f"{p}=") for q in new)]
        faults += [f"{name} has lost or changed {p!r}" for p in lost]
        faults += [f"{name} now requires {p!r}" for p in new - old if "=" not in p and "*" not in p]
    return sorted(faults)


if __name__ == "__main__":
    current = interface()
    if faults := breaks(promised(), current):
        raise SystemExit("\n".join(faults))
    lines = (f" {json.dumps(name)}: {json.dumps(current[name])}" for name in sorted(current))
    PROMISED.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
