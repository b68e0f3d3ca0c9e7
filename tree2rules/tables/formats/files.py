"""Opening a file or standard input, and handing it to the reader of its format."""

import bz2
import codecs
import gzip
import io
import lzma
import mmap
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from tree2rules.errors import Error
from tree2rules.model.read_hints import NO_HINTS
from tree2rules.option_names import option
from tree2rules.tables.expected import Expected
from tree2rules.tables.formats.arff import arff_grids, is_arff
from tree2rules.tables.formats.delimited import delimited_grids
from tree2rules.tables.formats.encodings import detected_encoding
from tree2rules.tables.formats.frames import arrow_grid, frame_grid
from tree2rules.tables.formats.json_lines import record_grids
from tree2rules.tables.formats.sources import Source
from tree2rules.tables.formats.workbooks import workbook_grids
from tree2rules.tables.grid import Grid
from tree2rules.tables.options import ReadOptions
from tree2rules.tables.tidying.data_rows import data_rows, filled_rows

Progress = Callable[[float], object]

CHUNK_BYTES = 1 << 22
_PARQUET_ROWS = 1 << 16
_ENCRYPTED_FLAG = 1
_JSON_TRIAL_BYTES = 80
_JSON_OBJECT_STARTS = (b'{"', b"{ ", b"{\n", b"{\r")

# A file's format shows in its first bytes, its magic number.
_MAGIC_BYTES = 8
_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_PARQUET = b"PAR1\x15"
_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    # The digit is the level of compression.
    rb"BZh[1-9](1AY&|\x17rE8)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda file: pa.CompressedInputStream(file, "zstd"),
    rb"\x04\x22\x4d\x18": lambda file: pa.CompressedInputStream(file, "lz4"),
}


@dataclass(frozen=True, slots=True)
class _Request:
    path: Any
    options: ReadOptions
    expected: Expected | None = None
    whole: bool = False
    shortcuts: bool = False
    keeps_totals: bool = False


def is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike)


def is_frame(data: object) -> bool:
    """Whether it is a table in memory, whose text is taken exactly as it is."""
    return not is_path(data) and not isinstance(data, Source)


def whole_grid(data: Any, options: ReadOptions, shortcuts: bool = False, expected: Expected | None = None) -> Grid:
    """All of a file or a frame. For speed, `shortcuts` lets some of a file's columns come in other types than text."""
    if isinstance(data, Source):
        (grid,) = data.grids(whole=True, expected=expected)
        return grid
    if is_frame(data):
        return frame_grid(data)
    shortcuts = shortcuts and options.decimal is None and options.date_format is None
    (grid,) = _opened(_Request(data, options, expected, whole=True, shortcuts=shortcuts))
    return grid


def file_grids(
    path: Any, options: ReadOptions, progress: Progress | None = None, expected: Expected | None = None
) -> Iterator[Grid]:
    """The rows of a file or a source, in runs of bounded size. There is always at least one."""
    if isinstance(path, Source):
        return path.grids(whole=False, expected=expected)
    return _opened(_Request(path, options, expected), progress)


def _opened(request: _Request, progress: Progress | None = None) -> Iterator[Grid]:
    piped = request.path == "-"
    origin = "standard input" if piped else os.fspath(request.path)
    try:
        with ExitStack() as stack:
            file = sys.stdin.buffer if piped else stack.enter_context(Path(request.path).expanduser().open("rb"))
            size = 0 if piped else os.fstat(file.fileno()).st_size
            for grid in _grids(origin, _unpacked(origin, file), request):
                if progress is not None and size:
                    progress(min(file.tell() / size, 1.0))
                yield grid
    except UnicodeError as error:
        encoding = getattr(error, "encoding", request.options.encoding)
        fix = f"name its encoding, as in {option('encoding', 'cp1252')} or gbk"
        raise Error(f"{origin} is not {encoding} text; {fix}") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise Error(f"cannot read {origin}: {reason}") from None


def _peekable(file: Any) -> Any:
    """The file, such that its first bytes can be looked at, and all of it sought if its format needs that."""
    if not hasattr(file, "peek"):
        file = io.BufferedReader(file)
    if file.peek(_MAGIC_BYTES).startswith((_ZIP, _OLD_EXCEL, _PARQUET)) and not file.seekable():
        return io.BufferedReader(io.BytesIO(file.read()))
    return file


def _unpacked(origin: str, file: Any) -> Any:
    """What a compressed file or an archive holds, or else the file itself."""
    file = _peekable(file)
    magic = file.peek(_MAGIC_BYTES)
    if magic.startswith(_ZIP):
        return _peekable(_only_member(origin, file) or file)
    unpack = next((unpack for start, unpack in _UNPACKERS.items() if re.match(start, magic)), None)
    return file if unpack is None else _peekable(unpack(file))


def _grids(origin: str, file: Any, request: _Request) -> Iterator[Grid]:
    magic = file.peek(_MAGIC_BYTES)
    if magic.startswith((_ZIP, _OLD_EXCEL)):
        return _data_rows(workbook_grids(origin, file, _for_typed_numbers(request), request.expected), request)
    if request.options.sheet is not None:
        raise Error(f"{origin} is not a workbook, so {option('sheet')} does not apply")
    if magic.startswith(_PARQUET):
        return _parquet_grids(origin, file, request.whole)
    return _text_grids(origin, file, request)


def _for_typed_numbers(request: _Request) -> ReadOptions:
    """A format that has numbers of its own writes them out with the mark that its cells of text will be read with."""
    hints = request.expected.hints if request.expected else NO_HINTS
    hinted = hints.decimal if hints.separator is None else None
    return replace(request.options, decimal=request.options.decimal or hinted)


def _data_rows(grids: Iterator[Grid], request: _Request) -> Iterator[Grid]:
    if request.keeps_totals:
        return filled_rows(grids)
    can_reread = request.path != "-" and Path(request.path).expanduser().is_file()
    reread = partial(_opened, replace(request, keeps_totals=True)) if can_reread else None
    return data_rows(grids, request.expected.all_texts if request.expected else (), reread)


def _only_member(origin: str, file: IO[bytes]) -> IO[bytes] | None:
    """The one file in a zip archive, or None if the archive is a workbook."""
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
    if {"[Content_Types].xml", "mimetype"} & set(names):
        file.seek(0)
        return None
    if len(names) != 1 or archive.getinfo(names[0]).flag_bits & _ENCRYPTED_FLAG:
        raise Error(f"{origin} must hold exactly one file, without a password; unpack it and name the table")
    return archive.open(names[0])


def _parquet_grids(origin: str, file: IO[bytes], whole: bool) -> Iterator[Grid]:
    import pyarrow.parquet

    parquet = pyarrow.parquet.ParquetFile(file, pre_buffer=False)
    if whole or not parquet.metadata.num_rows:
        tables: Any = [parquet.read(use_threads=False)]
    else:
        tables = map(pa.table, parquet.iter_batches(_PARQUET_ROWS, use_threads=False))
    # A saved pandas index comes last, where it would be taken for the target.
    pandas_metadata = parquet.schema_arrow.pandas_metadata or {}
    index = [name for name in pandas_metadata.get("index_columns", ()) if isinstance(name, str)]
    start = 1
    for table in tables:
        order = sorted(range(table.num_columns), key=lambda n: table.field(n).name not in index)
        yield arrow_grid(origin, table.select(order), range(start, start + table.num_rows))
        start += table.num_rows


def _text_grids(origin: str, file: IO[bytes], request: _Request) -> Iterator[Grid]:
    """JSON Lines, ARFF or delimited text, in any encoding."""
    options = request.options
    chunks = iter([_contents(file)]) if request.whole else iter(partial(file.read, CHUNK_BYTES), b"")
    first = next(chunks, b"")
    hinted = request.expected.hints.encoding if request.expected else None
    encoding = codecs.lookup(options.encoding or detected_encoding(origin, first, hinted)).name
    chunks = chain([first], chunks)
    if encoding != "utf-8":
        chunks = (text.encode() for text in codecs.iterdecode(chunks, encoding))
    first = next(chunks, b"")
    # A mapped file has no `removeprefix`.
    if first[: len(codecs.BOM_UTF8)] == codecs.BOM_UTF8:
        first = first[len(codecs.BOM_UTF8) :]
    chunks = chain([first], chunks)
    if first[:_JSON_TRIAL_BYTES].lstrip(b"[ \t\r\n").startswith(_JSON_OBJECT_STARTS):
        grids = record_grids(origin, chunks, _for_typed_numbers(request))
    elif is_arff(first):
        grids = arff_grids(origin, chunks, options)
    else:
        grids = _data_rows(delimited_grids(origin, chunks, options, request.shortcuts, request.expected), request)
    guessed = options.encoding is None and not encoding.startswith("utf")
    for grid in grids:
        if guessed:
            grid = replace(grid, hints=replace(grid.hints, encoding=encoding))
            grid = grid.noting(f"read as {encoding} text; {option('encoding')} changes that")
        yield grid


def _contents(file: IO[bytes]) -> Any:
    """All the bytes. A large plain file is mapped, since copying it costs a third as much as parsing it."""
    on_disk = isinstance(getattr(file, "raw", None), io.FileIO) and file.seekable() and not file.tell()
    if on_disk and os.fstat(file.fileno()).st_size > CHUNK_BYTES:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return file.read()
