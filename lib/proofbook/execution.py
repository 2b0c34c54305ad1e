"""Run notebooks side by side, and keep only what is the same on every run."""

import hashlib
import os
import re
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
from ipykernel.kernelspec import get_kernel_dict
from joblib import cpu_count
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from nbformat import NotebookNode, from_dict

from proofbook._files import writing
from proofbook.seeding import base_seed
from proofbook.site.pages import read_page

KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
LANGUAGE = {"file_extension": ".py", "name": "python", "pygments_lexer": "ipython3"}
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class _ThisPython(AsyncKernelManager):  # type: ignore[misc]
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


def execute_all(
    paths: Mapping[str, Path], cache: Path | None, report: Callable[[str], None]
) -> dict[str, NotebookNode]:
    """Execute the named notebooks, one to a core. Raise ``ValueError`` with every failure.

    A run kept in ``cache`` is reused while its notebook, the Python files beside it, this library, the
    numerical packages and the seed are all unchanged.
    """
    packages = [version(name) for name in ("numpy", "scipy", "sympy", "matplotlib", "python-flint")]
    shared = f"{sys.version} {packages} {base_seed()}".encode()
    shared += b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.rglob("*.py")))

    def run(name: str) -> NotebookNode | str:
        path, start = paths[name], time.monotonic()
        inputs = b"".join(file.read_bytes() for file in [path, *sorted(path.parent.glob("*.py"))])
        kept = cache and cache / name / f"{hashlib.sha256(shared + inputs).hexdigest()}.ipynb"
        if kept and kept.exists():
            return read_page(kept)
        try:
            result = executed(read_page(path), path.parent)
        except (CellExecutionError, DeadKernelError, TimeoutError) as error:
            return f"{name} failed: " + re.sub(r"\x1b\[[0-9;]*m", "", str(error))
        report(f"Executed {name} in {time.monotonic() - start:.0f} s")
        if kept:
            for stale in kept.parent.glob("*.ipynb"):
                stale.unlink()
            store(result, kept)
        return result

    names = sorted(paths, key=lambda name: -paths[name].stat().st_size)  # the largest tend to be the slowest
    with ThreadPoolExecutor(min(cpu_count(), 8)) as pool:
        results = dict(zip(names, pool.map(run, names), strict=True))
    if failures := [result for result in results.values() if isinstance(result, str)]:
        raise ValueError("\n".join(failures))
    return results


def store(notebook: NotebookNode, path: Path) -> None:
    """Write a notebook in one step, so that an interruption cannot leave half of it."""
    with writing(path) as file:
        file.write(f"{nbformat.writes(notebook)}\n".encode())
