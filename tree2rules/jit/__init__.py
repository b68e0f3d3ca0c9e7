"""Kernels: plain Python that numba compiles once a job is large enough to repay loading it.

A kernel allocates nothing and sums in a fixed order, so it gives the same bits compiled or not.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from tree2rules.errors import Error

# Interpreted steps that take about as long as importing numba and loading cached kernels.
_STEPS_TO_REPAY = 500_000
# Below this many steps, handing work to another thread costs more than it saves.
_STEPS_TO_SHARE = 200_000
_BYTES_TO_LOAD_NUMBA = 400 * 2**20
_BYTES_TO_COMPILE = 100 * 2**20


_lock = threading.RLock()
_unregistered: list[Callable[..., Any]] = []
_interpreted_steps = 0
_thread_cap: int | None = None


def _forget_lock() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_lock)


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Mark a function that kernels call."""
    _unregistered.append(function)
    return function


class Kernel:
    """An entry point. `kernel.sized(steps)` gives the form that suits a job of about that many steps.

    Until it is compiled, `stand_in` runs in its place if there is one, and `steps` is then what that costs.
    """

    def __init__(self, function: Callable[..., Any], stand_in: Callable[..., Any] | None = None) -> None:
        self._function = function
        self._stand_in = stand_in or function
        self._compiled: Callable[..., Any] | None = None

    def sized(self, steps: int) -> Callable[..., Any]:
        if self._compiled is not None:
            return self._compiled
        charge(steps)
        return self._interpret if _interpreted_steps < _STEPS_TO_REPAY else self._compile

    def _interpret(self, *arguments: Any) -> Any:
        import numpy

        # Compiled code passes through overflow and 0/0 silently too.
        with numpy.errstate(all="ignore"):
            return self._stand_in(*arguments)

    def _compile(self, *arguments: Any) -> Any:
        with _lock:
            if self._compiled is None:
                self._compiled = _compiled(self._function, arguments)
        return self._compiled(*arguments)


def charge(steps: int) -> None:
    """Count work toward loading numba."""
    global _interpreted_steps
    _interpreted_steps += steps


def expect(steps: int) -> None:
    """Announce a whole job, so that a large one does not start slowly and switch halfway."""
    global _interpreted_steps
    # An estimate made in advance tends to be low.
    if 5 * steps >= 3 * _STEPS_TO_REPAY:
        _interpreted_steps = _STEPS_TO_REPAY


def _compiled(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Callable[..., Any]:
    _require_memory(_BYTES_TO_COMPILE if "numba" in sys.modules else _BYTES_TO_LOAD_NUMBA)
    from tree2rules.jit import compiler

    while _unregistered:
        compiler.register_helper(_unregistered.pop())
    return compiler.compile_kernel(function, arguments)


def _require_memory(size: int) -> None:
    """When they run out of memory, LLVM aborts the process, and the OpenBLAS that numba loads retries for ever."""
    import mmap

    try:
        mmap.mmap(-1, size, access=mmap.ACCESS_COPY).close()
    except OSError as error:
        raise MemoryError("there is not enough memory to compile the fast loops") from error


def set_threads(count: int | None) -> None:
    """Cap the threads that tree2rules uses. Results never depend on it.

    Args:
        count: The most threads, or None to lift the cap.

    Example:
        >>> t2r.set_threads(None)
    """
    global _thread_cap
    if count is not None and (not isinstance(count, int) or count < 1):
        raise Error(f"threads must be a whole number of at least 1, not {count!r}")
    _thread_cap = count


def thread_count() -> int:
    if _thread_cap is not None:
        return _thread_cap
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # joblib and most schedulers share the cores out through this variable.
    shared = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(shared)) if shared.isdecimal() and int(shared) else cores


class Workers:
    """Threads for one job. None outlives it, so a later fork is safe."""

    def __init__(self, pool: ThreadPoolExecutor, count: int) -> None:
        self._pool = pool
        self.count = count

    def lanes(self, steps: int) -> int:
        return self.count if steps >= _STEPS_TO_SHARE else 1

    def map[Item, Result](self, work: Callable[[Item], Result], items: Iterable[Item], steps: int) -> list[Result]:
        items = list(items)
        if self.lanes(steps) == 1 or len(items) < 2:
            return [work(item) for item in items]
        if len(items) > self.count:
            return list(self._pool.map(work, items))
        others = [self._pool.submit(work, item) for item in items[1:]]
        return [work(items[0]), *(other.result() for other in others)]


@contextmanager
def workers(count: int | None = None) -> Iterator[Workers]:
    count = count or thread_count()
    pool = ThreadPoolExecutor(count)
    try:
        yield Workers(pool, count)
    finally:
        pool.shutdown(cancel_futures=True)
