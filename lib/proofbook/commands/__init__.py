"""The subcommands of ``proofbook``. Each module has ``add_arguments(parser)`` and ``run(arguments)``."""
