"""A time limit that works in notebooks and on every platform: a worker process that can be ended.

The limit counts the worker's processor time, so a busy machine changes no verdict.
"""

import atexit
import io
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from numbers import Real
from queue import Empty, SimpleQueue
from time import monotonic, process_time
from typing import IO, Any, TypeVar

import cloudpickle
import sympy as sp
from sympy.core.function import Application, UndefinedFunction

from proofbook.checks.evidence import CheckFailed, Undecided

Result = TypeVar("Result")
_PATIENCE = 20  # the clock ends a call only after this many times its limit, or this many seconds
_stage = [""]
_lock = threading.Lock()
_workers: dict[int, "subprocess.Popen[bytes]"] = {}  # by process id, so that a fork starts its own


def call(seconds: float, function: Callable[..., Result], *arguments: Any) -> Result:
    """Return ``function(*arguments)``, computed in the worker, or raise ``Undecided`` after ``seconds``."""
    if not isinstance(seconds, Real) or not 0 < float(seconds) < 1e6:
        raise ValueError(f"seconds must be a positive number below a million, not {seconds!r}")
    backstop = _PATIENCE * max(float(seconds), 1)
    with _lock:
        worker = _running_worker()
        deadline = monotonic() + backstop
        timer = threading.Timer(backstop, worker.kill)
        timer.start()
        try:
            _send(worker.stdin, (float(seconds), function, arguments))
            result, error = pickle.loads(_receive(worker.stdout))
        except BaseException as interruption:
            _stop()
            if isinstance(interruption, EOFError | OSError):
                if monotonic() < deadline:
                    raise Undecided(f"the worker process died, with exit code {worker.returncode}") from None
                raise Undecided(f"the time limit of {backstop:g} s on the clock ran out") from None
            raise
        finally:
            timer.cancel()
        if isinstance(error, TimeoutError):
            _stop()
            raise Undecided(str(error))
    if error:
        raise error
    return result


def announce(stage: str) -> None:
    """In the worker: say what is being done, for the message if time runs out."""
    _stage[0] = f" while {stage}"


def _running_worker() -> "subprocess.Popen[bytes]":
    worker = _workers.get(os.getpid())
    if worker is None or worker.poll() is not None:
        _stop()
        # The current folder goes last, so that a file there cannot hide a standard module.
        paths = sorted((os.path.abspath(path) for path in sys.path), key=os.getcwd().__eq__)
        # A fixed hash seed makes SymPy take the same path on every run.
        environment = os.environ | {"PYTHONHASHSEED": "0", "PYTHONPATH": os.pathsep.join(paths)}
        command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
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

    def compute(function: Callable[..., Any], arguments: Any, outcomes: "SimpleQueue[Any]") -> None:
        try:
            outcomes.put((function(*arguments), None))
        except CheckFailed as failure:
            outcomes.put((None, failure))
        except RecursionError:
            outcomes.put((None, Undecided(f"the search went too deep{_stage[0]}; split the claim with via=")))
        except Exception as error:
            outcomes.put((None, Undecided(f"the computation failed{_stage[0]}, with {error!r}")))

    def answer(request: bytes) -> None:
        _stage[0] = ""
        outcomes: SimpleQueue[Any] = SimpleQueue()
        try:
            seconds, function, arguments = pickle.loads(request)
            deadline = process_time() + seconds
            threading.Thread(target=compute, args=(function, arguments, outcomes), daemon=True).start()
            while process_time() < deadline:
                with suppress(Empty):
                    return _send(answers, outcomes.get(timeout=0.1))
            message = f"the time limit of {seconds:g} s of processor time ran out{_stage[0]}"
            _send(answers, (None, TimeoutError(f"{message}; raise seconds=, or split the claim with via=")))
        except Exception as error:
            _send(answers, (None, Undecided(f"the worker could not read or answer the call: {error!r}")))

    _send(answers, "ready")
    with suppress(EOFError, KeyboardInterrupt):
        while True:  # this thread only listens, so it notices at once when the parent has gone
            threading.Thread(target=answer, args=(_receive(sys.stdin.buffer),), daemon=True).start()
    os._exit(0)
