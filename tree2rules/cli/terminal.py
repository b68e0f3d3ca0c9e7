"""What commands print: results to standard output or a file, and notes and progress to standard error."""

import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import date
from typing import Any, BinaryIO

from tree2rules.files import replacing

_SECONDS_BEFORE_PROGRESS = 1.0


def note(*lines: str) -> None:
    for line in lines:
        print(line, file=sys.stderr)


@contextmanager
def destination(path: str | None) -> Iterator[BinaryIO]:
    if path is None or path == "-":
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with replacing(path) as file:
            yield file


def emit(text: str | bytes, path: str | None = None) -> None:
    emit_all({path: text})


def emit_all(texts: Mapping[str | None, str | bytes]) -> None:
    """No file is replaced until every one has been written."""
    with ExitStack() as stack:
        for path, text in texts.items():
            file = stack.enter_context(destination(path))
            if isinstance(text, str):
                text = (text if text.endswith("\n") else f"{text}\n").encode(errors="backslashreplace")
            file.write(text)
            file.flush()


def emit_result(result: Any, as_json: bool, path: str | None = None) -> None:
    emit(json.dumps(_jsonable(result.to_dict()), indent=2, ensure_ascii=False) if as_json else str(result), path)


def _jsonable(value: Any) -> Any:
    """JSON has no dates, infinities or NaN."""
    if isinstance(value, Mapping):
        return {_jsonable(key): _jsonable(item) for key, item in value.items()}
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [_jsonable(item) for item in value]
    return value.isoformat() if isinstance(value, date) else value


@contextmanager
def progress(activity: str) -> Iterator[Callable[[float], None]]:
    """A bar on a terminal, once the job has proved long. It pulses until it is told the fraction done."""
    if not sys.stderr.isatty():
        yield lambda fraction: None
        return
    import threading

    shown: list[Any] = []

    def show() -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

        columns = (activity, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
        bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        bar.add_task(activity, total=None)
        bar.start()
        shown.append(bar)

    def update(fraction: float) -> None:
        for bar in shown:
            bar.update(bar.task_ids[0], total=1.0, completed=fraction)

    timer = threading.Timer(_SECONDS_BEFORE_PROGRESS, show)
    timer.start()
    try:
        yield update
    finally:
        timer.cancel()
        timer.join()
        for bar in shown:
            bar.stop()
