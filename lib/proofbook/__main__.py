"""``python -m proofbook`` is the ``proofbook`` command."""

from proofbook.cli import main

raise SystemExit(main())
