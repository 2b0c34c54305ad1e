"""Run one notebook in a fresh kernel, and keep only what is the same on every run."""

import asyncio
import os
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from threading import Event

from ipykernel.kernelspec import get_kernel_dict
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from nbformat import NotebookNode, from_dict

KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
LANGUAGE = {"file_extension": ".py", "name": "python", "pygments_lexer": "ipython3"}
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
POLL_SECONDS = 0.2
#: A socket's path has room for about 100 bytes, of which our own folder and file take 25.
_SOCKET_ROOM = 70


@dataclass(frozen=True)
class Run:
    """A notebook, and how to run it. ``timeout`` is in seconds for each cell; -1 is no limit."""

    notebook: NotebookNode
    folder: Path
    timeout: int | None = 1800
    allow_errors: bool = False
    in_temp: bool = False
    environment: dict[str, str] = field(default_factory=dict)


class RunFailed(Exception):
    """A notebook stopped. The message is one line, and ``details`` holds the cell and its traceback."""

    def __init__(self, message: str, details: str = "") -> None:
        super().__init__(" ".join(message.split()))
        self.details = details


class _ThisPython(AsyncKernelManager):  # type: ignore[misc]
    """Starts the running interpreter, whatever kernels the user has registered."""

    @property
    def kernel_spec(self) -> KernelSpec:
        return KernelSpec(**get_kernel_dict())


def executed(run: Run, stop: Event) -> NotebookNode:
    """Return a copy of the notebook with fresh outputs. Setting ``stop`` kills the kernel."""
    language = run.notebook.metadata.get("kernelspec", {}).get("language") or "python"
    if not language.lower().startswith(("python", "ipython")):
        raise RunFailed(f"to start: its kernelspec asks for {language}, and only Python can be run")
    result = deepcopy(run.notebook)
    started = [0]
    near = "/tmp" if os.name == "posix" and len(os.fsencode(gettempdir())) > _SOCKET_ROOM else None
    with TemporaryDirectory(dir=near) as sockets, TemporaryDirectory() as scratch:
        # Local sockets are private, and kernels that start together cannot race for a port.
        channel = {"transport": "ipc", "ip": f"{sockets}/kernel"} if os.name == "posix" else {}
        client = NotebookClient(
            result,
            km=_ThisPython(**channel),
            resources={"metadata": {"path": scratch if run.in_temp else str(run.folder)}},
            record_timing=False,
            coalesce_streams=True,
            timeout=run.timeout,
            allow_errors=run.allow_errors,
            startup_timeout=300,
            on_cell_start=lambda cell, cell_index: started.append(cell_index + 1),
        )
        try:
            asyncio.run(_watched(client, ONE_THREAD | dict(os.environ) | run.environment, stop))
        except CellExecutionError as error:
            raise RunFailed(f"in cell {started[-1]}: {error.ename}: {error.evalue}", str(error)) from None
        except TimeoutError:
            raise RunFailed(f"in cell {started[-1]}: it ran past the timeout of {run.timeout} s") from None
        except DeadKernelError:
            raise RunFailed(f"in cell {started[-1]}: the kernel died") from None
        except RuntimeError as error:
            raise RunFailed(f"to start: {error}") from None
    result.metadata.update(from_dict({"kernelspec": KERNEL, "language_info": LANGUAGE}))
    for cell in result.cells:
        cell.metadata.pop("execution", None)
    return result


async def _watched(client: NotebookClient, environment: dict[str, str], stop: Event) -> None:
    manager = client.km
    task = asyncio.create_task(client.async_execute(env=environment, cleanup_kc=True))
    while not task.done():
        await asyncio.wait([task], timeout=POLL_SECONDS)
        if stop.is_set() and manager.has_kernel:
            await manager.provisioner.kill()
    await task
