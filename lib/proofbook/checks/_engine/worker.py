"""A time limit that works in notebooks and on every platform: a worker process that a timer kills."""

import atexit
import io
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import IO, Any, TypeVar

import cloudpickle
import sympy as sp
from sympy.core.function import Application, UndefinedFunction

from proofbook.checks.evidence import CheckFailed, Undecided

Result = TypeVar("Result")
_lock = threading.Lock()
_workers: dict[int, "subprocess.Popen[bytes]"] = {}  # by process id, so that a fork starts its own


def call(seconds: float, function: Callable[..., Result], *arguments: Any) -> Result:
    """Return ``function(*arguments)``, computed in the worker, or raise ``Undecided`` after ``seconds``."""
    if not 0 < seconds < float("inf"):
        raise ValueError(f"seconds must be positive and finite, not {seconds}")
    with _lock:
        worker = _running_worker()
        timer, deadline = threading.Timer(seconds, worker.kill), monotonic() + seconds
        timer.start()
        try:
            _send(worker.stdin, (function, arguments))
            result, error = pickle.loads(_receive(worker.stdout))
        except BaseException as interruption:
            _stop()
            if isinstance(interruption, EOFError | OSError):
                if monotonic() < deadline:
                    raise Undecided(f"the worker process died, with exit code {worker.returncode}") from None
                raise Undecided(f"no answer within the time limit of {seconds:g} s") from None
            raise
        finally:
            timer.cancel()
    if error:
        raise error
    return result  # type: ignore[no-any-return]


def _running_worker() -> "subprocess.Popen[bytes]":
    worker = _workers.get(os.getpid())
    if worker is None or worker.poll() is not None:
        _stop()
        # A fixed hash seed makes SymPy take the same path on every run.
        environment = os.environ | {"PYTHONHASHSEED": "0", "PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        command = [sys.executable, "-c", f"from {__name__} import serve; serve()"]
        worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        _workers[os.getpid()] = worker
        _receive(worker.stdout)  # starting up does not count against the limit
    return worker


@atexit.register
def _stop() -> None:
    if worker := _workers.pop(os.getpid(), None):
        worker.kill()
        with suppress(OSError), worker:
            pass


def _unevaluated(kind: Any, arguments: tuple[Any, ...]) -> Any:
    return kind(*arguments, evaluate=False)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Plain pickling would evaluate expressions, and could not find a class defined in a notebook."""

    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, UndefinedFunction):
            return NotImplemented
        if type(item) in (sp.Add, sp.Mul, sp.Pow) or isinstance(item, Application):
            return _unevaluated, (type(item), item.args)
        return super().reducer_override(item)


def _send(pipe: IO[bytes] | None, message: Any) -> None:
    assert pipe is not None
    buffer = io.BytesIO()
    _Pickler(buffer).dump(message)
    pipe.write(buffer.tell().to_bytes(8) + buffer.getvalue())
    pipe.flush()


def _receive(pipe: IO[bytes] | None) -> bytes:
    assert pipe is not None
    size = int.from_bytes(pipe.read(8))
    message = pipe.read(size)
    if not size or len(message) < size:
        raise EOFError
    return message


def serve() -> None:
    """Answer calls until the parent closes the pipe, or dies."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # a stray print must not corrupt the answers
    sys.stderr = sys.stdout
    sys.set_int_max_str_digits(0)

    def answer(request: bytes) -> None:
        try:
            function, arguments = pickle.loads(request)
            _send(answers, (function(*arguments), None))
        except CheckFailed as failure:
            _send(answers, (None, failure))
        except Exception as error:
            _send(answers, (None, Undecided(f"the computation failed with {error!r}")))

    _send(answers, "ready")
    with suppress(EOFError, KeyboardInterrupt):
        while True:  # this thread only listens, so it notices at once when the parent has gone
            threading.Thread(target=answer, args=(_receive(sys.stdin.buffer),), daemon=True).start()
    os._exit(0)
