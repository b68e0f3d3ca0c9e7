"""Reading text files, and writing files whole or not at all."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

from tree2rules.errors import Error

PathText = str | os.PathLike[str]

_drafts: set[Path] = set()


def _require_path(path: object) -> None:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise Error(f"{path!r} is not the path of a file")


def read_text(path: PathText) -> str:
    """A UTF-8 file's text. `-` is standard input."""
    _require_path(path)
    try:
        content = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
        return content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Error(f"{path}:{line}: this is not UTF-8 text; save the file as UTF-8") from error


def read_bytes(path: PathText, most: int) -> bytes:
    """A file of at most so many bytes. `-` is standard input."""
    _require_path(path)
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            content = file.read(most + 1)
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from error
    if len(content) > most:
        raise Error(f"{path} has more than {most:,} bytes, which is the limit")
    return content


def refuse_overlap(outputs: Iterable[PathText], inputs: Iterable[PathText | None]) -> None:
    sources = [Path(source) for source in inputs if source is not None and Path(source).is_file()]
    for output in outputs:
        if Path(output).exists() and any(source.samefile(output) for source in sources):
            raise Error(f"{output} is also an input; write to another file")


@contextmanager
def replacing(path: PathText) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` only if the block ends well."""
    _require_path(path)
    try:
        if Path(path).exists() and not Path(path).is_file():
            # A device or a pipe has no contents to lose, and must not be replaced by a file.
            with open(path, "wb") as device:
                yield device
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".tree2rules-{os.urandom(6).hex()}.part")
        _drafts.add(draft)
        try:
            with open(draft, "xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            _discard(draft)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror or error}") from error


def discard_drafts() -> None:
    """Remove every file that `replacing` has begun and not finished."""
    for draft in list(_drafts):
        _discard(draft)


def _discard(draft: Path) -> None:
    with suppress(OSError):
        draft.unlink()
    _drafts.discard(draft)


def write_text(path: PathText, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())
