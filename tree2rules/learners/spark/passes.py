"""One pass over a frame: each partition gives a summary, and the summaries are merged in the order of the rows."""

import math
import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import functions

type Work[Summary] = Callable[[int, Iterator[Any]], Summary]
"""From a partition's number and its Arrow batches."""

FAN_IN = 16
"""The most summaries that one task, or the driver, receives."""
PARCELS = "part long, size long, body binary"
"""The schema of a frame whose rows are pickled objects, each with the number of its partition."""


def parcel(part: int, content: object) -> Any:
    """Any object as a row of PARCELS."""
    body = pickle.dumps(content, pickle.HIGHEST_PROTOCOL)
    return pa.record_batch({"part": [part], "size": [len(body)], "body": [pa.compress(body, "lz4", asbytes=True)]})


def contents(parcels: Any) -> Iterator[Any]:
    for size, body in zip(parcels["size"].to_pylist(), parcels["body"], strict=True):
        yield pickle.loads(pa.decompress(body.as_buffer(), size, "lz4"))


def partition_number() -> int:
    return TaskContext.get().partitionId()


def summarised[Summary](
    frame: Any, n_parts: int, work: Work[Summary], merge: Callable[[Summary, Summary], Summary]
) -> Summary:
    """`n_parts` is about how many partitions have rows, and only shapes the tree of merges."""

    def summarise(batches: Iterator[Any]) -> Iterator[Any]:
        yield parcel(partition_number(), work(partition_number(), batches))

    def merged(parcels: Any) -> Summary:
        return reduce(merge, contents(parcels.sort_by("part")))

    def merge_group(parcels: Any) -> Any:
        return pa.Table.from_batches([parcel(parcels["part"][0].as_py() // FAN_IN, merged(parcels))])

    parcels = frame.mapInArrow(summarise, PARCELS)
    while n_parts > FAN_IN:
        groups = parcels.withColumn("group", functions.floor(functions.col("part") / FAN_IN))
        parcels = groups.groupBy("group").applyInArrow(merge_group, PARCELS)
        n_parts = math.ceil(n_parts / FAN_IN)
    return merged(parcels.toArrow())


def in_runs(batches: Iterable[Any], cells: int) -> Iterator[Any]:
    """Spark's small batches as Arrow tables of about this many cells."""
    run: list[Any] = []
    n_cells = 0
    for batch in batches:
        run.append(batch)
        n_cells += batch.num_rows * batch.num_columns
        if n_cells >= cells:
            yield pa.Table.from_batches(run)
            run = []
            n_cells = 0
    if n_cells:
        yield pa.Table.from_batches(run)
