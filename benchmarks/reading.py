"""Time reading and typing a clean CSV, side by side with `pyarrow.csv.read_csv`. Usage: reading.py [ROWS]"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from tree2rules.tables.training import read_table

ROUNDS = 7


def write_table(path: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    columns = {f"measure{n}": random.normal(size=rows).round(4) for n in range(4)}
    columns |= {f"count{n}": random.integers(0, 10_000, rows) for n in range(3)}
    columns |= {f"label{n}": random.choice(["rent", "own", "free", "other"], rows) for n in range(3)}
    pyarrow.csv.write_csv(pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))


def seconds(read: Callable[[Path], object], path: Path) -> float:
    start = time.perf_counter()
    read(path)
    return time.perf_counter() - start


def main(rows: int = 1_000_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "clean.csv"
        write_table(path, rows)
        # Taking turns exposes both readers to the same load on the machine.
        rounds = [(seconds(pyarrow.csv.read_csv, path), seconds(read_table, path)) for _ in range(ROUNDS)]
        print(f"{rows:,} rows, 10 columns, {path.stat().st_size / 1e6:.0f} MB, best of {ROUNDS}")
    arrow, ours = np.min(rounds, axis=0)
    print(f"pyarrow.csv.read_csv  {arrow:.3f} s")
    print(f"read_table            {ours:.3f} s")
    print(f"ratio                 {ours / arrow:.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
