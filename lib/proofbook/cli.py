"""The ``proofbook`` command. Each subcommand imports what it needs only when it runs."""

import argparse
import sys
from collections.abc import Sequence
from typing import NoReturn

from proofbook import __version__
from proofbook.commands import benchmark, build, init, pdf, refresh

COMMANDS = {"build": build, "init": init, "pdf": pdf, "refresh": refresh, "benchmark": benchmark}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand, and return its exit status."""
    parser = _Parser(
        prog="proofbook", description="Build the book of executable proofs, or run its benchmark."
    )
    parser.add_argument("--version", action="version", version=f"proofbook {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, module in COMMANDS.items():
        module.add_arguments(commands.add_parser(name, help=module.__doc__, description=module.__doc__))
    args = parser.parse_args(argv)
    try:
        COMMANDS[args.command].run(args)
    except (ValueError, OSError) as error:
        sys.stdout.flush()  # so that a log ends on the cause
        print(f"proofbook {args.command}: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"proofbook {args.command}: interrupted", file=sys.stderr)
        return 130
    return 0
