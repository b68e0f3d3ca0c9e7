"""numba's disk cache, made safe to lose: a damaged entry is compiled again, and a failed write only costs time."""

import pickle
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache, NullCache
from numba.core.serialize import dumps

_COMPILING_ONCE = "compiling the fast loops for this kind of job, which happens only once"
_COMPILING_EVERY_TIME = (
    "compiling the fast loops on every run, since they cannot be saved; set NUMBA_CACHE_DIR to a writable folder"
)
# More than the largest compiled kernel takes.
_RESERVED_BYTES = 2**20


def kernel_cache(function: Callable[..., Any]) -> Any:
    try:
        return _DiskCache(function)
    except RuntimeError, OSError:
        # Neither the install nor the user's cache folder can be written.
        return _NoCache()


class _NoCache(NullCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> None:
        _tell_once(_COMPILING_EVERY_TIME)


class _Checksummed(CompileResultCacheImpl):  # type: ignore[misc]
    """Damaged machine code would unpickle well, and then crash the process or compute something else."""

    def reduce(self, compiled: Any) -> tuple[int, bytes]:
        content = dumps(super().reduce(compiled))
        return zlib.crc32(content), content

    def rebuild(self, context: Any, entry: tuple[int | None, bytes]) -> Any:
        checksum, content = entry
        if checksum != zlib.crc32(content):
            return None
        return super().rebuild(context, pickle.loads(content))


class _DiskCache(FunctionCache):  # type: ignore[misc]
    _impl_class = _Checksummed

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The cached kernel, or None, on which numba compiles it."""
        # A failure to load numba's own parts is no fault of the cache.
        context.refresh()
        try:
            compiled = super().load_overload(signature, context)
        except Exception:
            # Unpickling a damaged file can raise anything.
            compiled = None
        if compiled is None:
            _tell_once(_COMPILING_ONCE if self._reserve(signature, context) else _COMPILING_EVERY_TIME)
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception:
            _tell_once(_COMPILING_EVERY_TIME)

    def _reserve(self, signature: Any, context: Any) -> bool:
        """Whether the kernel can be saved, as shown by writing a blank entry in its place."""
        try:
            self._repair_index()
            self._cache_file.save(self._index_key(signature, context.codegen()), (None, bytes(_RESERVED_BYTES)))
        except Exception:
            return False
        return True

    def _repair_index(self) -> None:
        try:
            self._cache_file._load_index()
        except Exception:
            self.flush()


@cache
def _tell_once(note: str) -> None:
    # With standard error closed, `print` would write among the results.
    if sys.stderr is not None:
        with suppress(OSError):
            print(f"tree2rules: {note}", file=sys.stderr)
