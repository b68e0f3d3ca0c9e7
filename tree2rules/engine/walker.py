"""A plan as flat arrays, and the kernel that walks many rows through them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tree2rules.jit import Kernel, workers
from tree2rules.model.plan import Chain, Test
from tree2rules.model.values import Categories, Ranges, Value, position
from tree2rules.tables.columns import Column

# Rows that walk together. Their steps do not wait on each other, and their values stay in the nearest cache.
_LANE = 128
_CELLS_PER_BLOCK = 400_000
_MISSING_CODE, _OTHER_CODE = 0, 1


def _walk(
    block: NDArray[np.float64],
    n_rows: int,
    nodes: NDArray[np.int32],
    thresholds: NDArray[np.float64],
    passes: NDArray[np.uint8],
    root: int,
    at: NDArray[np.int32],
    active: NDArray[np.uint32],
) -> None:
    """Leave in `at` the end that each row reaches. A node is its column, its table and three next nodes."""
    for first in range(0, n_rows, _LANE):
        count = min(_LANE, n_rows - first)
        for index in range(count):
            at[first + index] = root
            active[index] = first + index
        while count:
            remaining = 0
            for index in range(count):
                row = active[index]
                node = np.uint32(at[row])
                x = block[np.uint32(nodes[node, 0]), row]
                if nodes[node, 1] < 0:
                    way = int(x > thresholds[node]) + 2 * int(x != x)
                else:
                    way = int(passes[nodes[node, 1] + int(x)])
                following = nodes[node, np.uint32(2 + way)]
                at[row] = following
                active[np.uint32(remaining)] = row
                remaining += int(following >= 0)
            count = remaining


def _walk_together(
    block: NDArray[np.float64],
    n_rows: int,
    nodes: NDArray[np.int32],
    thresholds: NDArray[np.float64],
    passes: NDArray[np.uint8],
    root: int,
    at: NDArray[np.int32],
    _: NDArray[np.uint32],
) -> None:
    """`_walk` with all rows in one lane. It is slower, but finishes a million rows before numba has loaded."""
    columns, tables, following = (
        nodes[:, 0] * np.intp(block.shape[1]),
        nodes[:, 1].copy(),
        nodes.astype(np.intp).ravel(),
    )
    rows, node = np.arange(n_rows), np.full(n_rows, root)
    while len(rows):
        x = block.take(columns[node] + rows)
        way = (x > thresholds[node]) + 2 * np.isnan(x)
        if len(passes) and (listed := np.flatnonzero(tables[node] >= 0)).size:
            way[listed] = passes[tables[node[listed]] + x[listed].astype(np.intp)]
        at[rows] = node = following[5 * node + 2 + way]
        if node.min() < 0:
            rows, node = rows[node >= 0], node[node >= 0]


_WALK = Kernel(_walk, _walk_together)


class Walker:
    """Runs one plan. Inside it, an end is negative: -1 for no outcome, and -2 - i for outcome i."""

    def __init__(self, plan: Chain) -> None:
        self._columns: dict[str, int] = {}
        self._codes: dict[str, dict[Value, int]] = {}
        self._lookups: list[tuple[int, str, Categories]] = []
        self._rows: list[list[int]] = []
        self._cuts: list[float] = []
        self._root = self._chain(plan)
        self._passes = self._tables()
        self._nodes = np.array(self._rows, dtype=np.int32).reshape(-1, 5)
        self._thresholds = np.array(self._cuts, dtype=np.float64)

    def _chain(self, chain: Chain | int | None) -> int:
        if not isinstance(chain, Chain):
            return -1 if chain is None else -2 - chain
        failed = self._chain(chain.rest)
        for arm in reversed(chain.arms):
            passed = self._chain(arm.then)
            for test in reversed(arm.tests):
                passed = self._test(test, passed, failed)
            failed = passed
        return failed

    def _test(self, test: Test, passed: int, failed: int) -> int:
        column = self._columns.setdefault(test.fact, len(self._columns))
        values = test.values
        if isinstance(values, Categories):
            codes = self._codes.setdefault(test.fact, {})
            for value in values.listed:
                codes.setdefault(value, len(codes) + 2)
            self._lookups.append((len(self._rows), test.fact, values))
            return self._node([column, 0, failed, passed, failed], 0.0)
        ends = (passed, failed) if values.first else (failed, passed)
        gap = passed if values.missing else failed
        if not values.cuts:
            return self._node([column, -1, ends[0], ends[0], gap], 0.0)

        def bisected(values: Ranges, low: int, high: int) -> int:
            if low == high:
                return ends[low % 2]
            middle = (low + high) // 2
            below, above = bisected(values, low, middle), bisected(values, middle + 1, high)
            return self._node([column, -1, below, above, gap], values.cuts[middle])

        return bisected(values, 0, len(values.cuts))

    def _node(self, row: list[int], cut: float) -> int:
        self._rows.append(row)
        self._cuts.append(cut)
        return len(self._rows) - 1

    def _tables(self) -> NDArray[np.uint8]:
        passes = bytearray()
        offsets: dict[tuple[str, Categories], int] = {}
        for node, fact, values in self._lookups:
            if (fact, values) not in offsets:
                start = offsets[fact, values] = len(passes)
                passes += bytes([values.missing]) + bytes([values.negated]) * (len(self._codes[fact]) + 1)
                for value in values.listed:
                    passes[start + self._codes[fact][value]] = not values.negated
            self._rows[node][1] = offsets[fact, values]
        return np.array(passes, dtype=np.uint8)

    def outcomes(self, columns: Mapping[str, Column], n_rows: int) -> NDArray[np.int32]:
        """The index of each row's outcome, or -1."""
        ends = np.full(n_rows, self._root, dtype=np.int32)
        if self._root >= 0 and n_rows:
            sources = [(columns[fact].values, self._recoding(fact, columns[fact])) for fact in self._columns]
            steps = n_rows * len(self._nodes).bit_length()
            with workers() as pool:
                edges = np.linspace(0, n_rows, pool.lanes(steps // 4) + 1).astype(int)
                pool.map(
                    lambda at: self._walk_rows(sources, edges[at], edges[at + 1], ends), range(len(edges) - 1), steps
                )
        return np.subtract(-2, ends, out=ends)

    def _recoding(self, fact: str, column: Column) -> NDArray[np.float64] | None:
        """From the column's codes to the plan's. The last entry serves -1, which is missing."""
        if column.categories is None:
            return None
        if fact not in self._codes:
            return np.array([*map(position, column.categories), np.nan])
        codes = self._codes[fact]
        return np.array([*(codes.get(value, _OTHER_CODE) for value in column.categories), _MISSING_CODE], np.float64)

    def _walk_rows(
        self,
        sources: Sequence[tuple[NDArray[Any], NDArray[np.float64] | None]],
        start: int,
        stop: int,
        ends: NDArray[np.int32],
    ) -> None:
        # The stand-in keeps up with reading a file, so a stream never pays for numba in time or in memory.
        walk = _WALK.sized(0)
        # An odd width keeps the columns from falling on the same cache lines.
        width = min(stop - start, max(_CELLS_PER_BLOCK // len(sources), 4096)) | 9
        block, active = np.empty((len(sources), width)), np.empty(_LANE, np.uint32)
        for first in range(start, stop, width):
            last = min(first + width, stop)
            for row, (values, recoding) in zip(block, sources, strict=True):
                row[: last - first] = values[first:last] if recoding is None else recoding[values[first:last]]
            walk(block, last - first, self._nodes, self._thresholds, self._passes, self._root, ends[first:last], active)
