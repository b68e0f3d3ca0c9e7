"""The coded rows, which Spark caches in blocks, and passes over them."""

import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tree2rules.learners.options import GrowOptions
from tree2rules.learners.spark import kernels
from tree2rules.learners.spark.coding import Coding
from tree2rules.learners.spark.passes import PARCELS, contents, parcel, partition_number, summarised
from tree2rules.learners.spark.row_groups import groups_of
from tree2rules.learners.spark.survey import first_rows, numbered_columns
from tree2rules.learners.tree.kernels.entries import Floats, Ints
from tree2rules.tables.coding import as_floats
from tree2rules.tables.columns import Column

_STEPS_TO_BIN_A_VALUE = 4


@dataclass(frozen=True, eq=False)
class Block:
    """A run of rows. `codes` is by row and feature, and `groups` is as in `row_groups`."""

    codes: NDArray[Any]
    y: NDArray[Any]
    weights: Floats | None
    groups: NDArray[Any]
    peaks: Floats
    """For each bin of each feature, the peaks of its values."""
    n_unknown: int
    """How many values are of a category that the survey did not meet."""


@dataclass(eq=False)
class Totals:
    """What a job finds in some rows. Two are merged by adding `sums`, and taking the larger of `peaks`."""

    sums: Any
    peaks: Floats = field(default_factory=lambda: np.empty(0))

    def merged(self, other: Totals) -> Totals:
        self.sums += other.sums
        return Totals(self.sums, np.maximum(self.peaks, other.peaks))


class CountingJob(Protocol):
    """What to count in a pass. Each partition starts its own totals, and adds its blocks to them."""

    def start(self) -> Totals: ...

    def add(self, block: Block, totals: Totals) -> None: ...


def offsets_of(n_codes: Ints) -> Ints:
    """Where each feature's bins start, and where the last ones end. Each has one more for missing values."""
    return np.append(0, np.cumsum(n_codes + 1))


class Blocks:
    """Spark keeps the blocks for as long as this object lives."""

    def __init__(self, parcels: Any, n_parts: int, origin: Blocks | None = None) -> None:
        self._parcels = parcels.persist()
        self._n_parts = n_parts
        # Blocks that these are made from must stay cached too.
        self._origin = origin
        self._gathered = self._parcels
        weakref.finalize(self, _release, self._parcels).atexit = False

    @classmethod
    def of(cls, frame: Any, sizes: Mapping[int, int], coding: Coding, n_folds: int, options: GrowOptions) -> Blocks:
        """Code a frame's rows. `sizes` is the number of rows in each partition."""
        starts = first_rows(sizes)
        fraction = options.validation_fraction
        seed = options.seed

        def encode(batches: Iterator[Any]) -> Iterator[Any]:
            for rows, columns in numbered_columns(batches, coding.plan.names, starts.get(partition_number(), 0)):
                yield parcel(0, _encoded(columns, coding, groups_of(rows, n_folds, fraction, seed)))

        return cls(frame.mapInArrow(encode, PARCELS), max(sizes) + 1)

    def mapped(self, change: Callable[[Block], Block]) -> Blocks:
        def work(batches: Iterator[Any]) -> Iterator[Any]:
            return (parcel(0, change(block)) for batch in batches for block in contents(batch))

        return Blocks(self._parcels.mapInArrow(work, PARCELS), self._n_parts, self)

    def run(self, jobs: Sequence[CountingJob]) -> list[Totals]:
        """All the jobs in one pass."""

        def work(_: int, batches: Iterator[Any]) -> list[Totals]:
            found = [job.start() for job in jobs]
            for batch in batches:
                for block in contents(batch):
                    for job, totals in zip(jobs, found, strict=True):
                        job.add(block, totals)
            return found

        found = summarised(self._gathered, self._n_parts, work, _merged)
        # Starting a task costs about as much as counting a million rows, so once the cache is full each core gets one.
        context = getattr(self._parcels.sparkSession, "_sc", None)
        cores = self._n_parts if context is None else context.defaultParallelism
        if self._gathered is self._parcels and cores < self._n_parts:
            self._gathered = self._parcels.coalesce(cores)
            self._n_parts = cores
        return found

    def total(self, job: CountingJob) -> Totals:
        return self.run([job])[0]


def _merged(first: list[Totals], second: list[Totals]) -> list[Totals]:
    return list(map(Totals.merged, first, second, strict=True))


def _release(parcels: Any) -> None:
    # The session may have stopped, and taken its cache with it.
    with suppress(Exception):
        parcels.unpersist()


def _encoded(columns: Mapping[str, Column], coding: Coding, groups: NDArray[Any]) -> Block:
    n_codes = np.array([scale.size for scale in coding.features], np.int64)
    offsets = offsets_of(n_codes)
    codes = np.empty((len(n_codes), len(groups)), np.min_scalar_type(n_codes.max(initial=0)))
    peaks = kernels.no_peaks(offsets[-1])
    n_unknown = 0
    for at, scale in enumerate(coding.features):
        if scale.edges is None:
            found = scale.category_codes(columns[scale.name])
        else:
            found = _bins(as_floats(columns[scale.name]).values, scale.edges, peaks[offsets[at] : offsets[at + 1]])
        n_unknown += int(np.count_nonzero(found < 0))
        codes[at] = np.maximum(found, 0)
    target = columns[coding.target.name]
    if coding.classes:
        labels = coding.target.category_codes(target)
        n_unknown += int(np.count_nonzero(labels < 0))
        y = np.maximum(labels, 0)
    else:
        y = np.array(as_floats(target).values)
    block = Block(np.ascontiguousarray(codes.T), y, None, groups, peaks, n_unknown)
    if coding.factors is None:
        return block
    weights = coding.factors[y] if coding.classes else np.repeat(coding.factors, len(y))
    if coding.plan.weight is not None:
        weights *= as_floats(columns[coding.plan.weight]).values
    kept = weights > 0
    return replace(block, codes=block.codes[kept], y=y[kept], weights=weights[kept], groups=groups[kept])


def _bins(values: Floats, edges: Floats, peaks: Floats) -> NDArray[np.int32]:
    """Each value's code. `peaks` is updated with the values."""
    padded = np.full(2 ** len(edges).bit_length(), np.inf)
    padded[: len(edges)] = edges
    values = np.require(values, requirements=["C", "W"])
    missing_code = len(edges) + 1
    codes = np.empty(len(values), np.int32)
    kernels.BIN.sized(_STEPS_TO_BIN_A_VALUE * len(values))(values, padded, missing_code, codes, peaks)
    return codes
