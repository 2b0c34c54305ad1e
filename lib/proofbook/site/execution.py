"""Run a notebook, and keep only what is the same on every run."""

import os
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ipykernel.kernelspec import get_kernel_dict
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbformat import NotebookNode, from_dict

KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
LANGUAGE = {"file_extension": ".py", "name": "python", "pygments_lexer": "ipython3"}
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class _ThisPython(AsyncKernelManager):
    """Starts the running interpreter, whatever kernels the user has registered."""

    @property
    def kernel_spec(self) -> KernelSpec:
        return KernelSpec(**get_kernel_dict())


def executed(notebook: NotebookNode, folder: Path, **options: Any) -> NotebookNode:
    """Return a copy of ``notebook`` with fresh outputs, run in ``folder``. ``options`` go to nbclient."""
    result = deepcopy(notebook)
    with TemporaryDirectory() as sockets:
        # Local sockets are private, and kernels that start together cannot race for a port.
        channel = {"transport": "ipc", "ip": f"{sockets}/kernel"} if os.name == "posix" else {}
        client = NotebookClient(
            result,
            km=_ThisPython(**channel),
            resources={"metadata": {"path": str(folder)}},
            record_timing=False,
            coalesce_streams=True,
            timeout=1800,
            startup_timeout=300,
            **options,
        )
        client.execute(env=ONE_THREAD | dict(os.environ), cleanup_kc=True)
    result.metadata.update(from_dict({"kernelspec": KERNEL, "language_info": LANGUAGE}))
    for cell in result.cells:
        cell.metadata.pop("execution", None)
    return result
