"""Learning and scoring on Spark in local mode, beside MLlib's tree at the same depth and bins."""

import argparse
import os
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import tree2rules as t2r

FEATURES = [f"x{at}" for at in range(20)]
ROWS_PER_FILE = 250_000


def write_table(folder: Path, n_rows: int, seed: int) -> list[str]:
    """Noisy labels that depend on every column, some more than others."""
    random, paths = np.random.default_rng(seed), []
    for start in range(0, n_rows, ROWS_PER_FILE):
        x = random.normal(size=(len(FEATURES), min(ROWS_PER_FILE, n_rows - start)))
        score = 0.85 ** np.arange(len(x)) @ x + x[0] * x[1] + np.sin(2 * x[2]) + random.normal(size=x.shape[1]) / 2
        paths.append(str(folder / f"{seed}-{start:012}.parquet"))
        columns = dict(zip(FEATURES, x, strict=True)) | {"y": (score > 0).astype(np.int32)}
        pq.write_table(pa.table(columns), paths[-1], use_dictionary=False)
    return paths


def local_session(folder: Path) -> Any:
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "4g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
    }
    return SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()


def best_time(work: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def peak_megabytes(work: Callable[[], Any]) -> float:
    """In local mode the JVM is also the executor, so only the Python process is the driver alone."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def consume(frame: Any) -> None:
    frame.write.format("noop").mode("overwrite").save()


def compare(spark: Any, folder: Path, options: argparse.Namespace) -> None:
    from pyspark.ml import Pipeline
    from pyspark.ml.classification import DecisionTreeClassifier
    from pyspark.ml.feature import VectorAssembler

    paths = write_table(folder, options.rows, seed=0)
    rows, few = spark.read.parquet(*paths), spark.read.parquet(*paths[: max(2, len(paths) // 10)])
    test = spark.read.parquet(*write_table(folder, 100_000, seed=1))
    tree = DecisionTreeClassifier(labelCol="y", maxDepth=options.depth, maxBins=options.bins)
    mllib = Pipeline(stages=[VectorAssembler(inputCols=FEATURES, outputCol="features"), tree])

    def learn(frame: Any) -> t2r.Rules:
        return t2r.learn(frame, "y", algorithm="cart", prune="none", max_depth=options.depth, max_bins=options.bins)

    def report(what: str, ours: float, theirs: float) -> None:
        print(f"{what:<28} tree2rules {ours:6.1f} s   MLlib {theirs:6.1f} s   {theirs / ours:.1f}x", flush=True)

    # Both warm the JVM up first.
    learn(test), mllib.fit(test)
    ours, rules = best_time(lambda: learn(rows), options.repeats)
    theirs, model = best_time(lambda: mllib.fit(rows), options.repeats)
    report("learning", ours, theirs)
    repeats = options.repeats + 1
    ours, _ = best_time(lambda: consume(rules.run(rows.drop("y")).select("y")), repeats)
    theirs, _ = best_time(lambda: consume(model.transform(rows).select("prediction")), repeats)
    report("scoring: the label", ours, theirs)
    ours, _ = best_time(lambda: consume(rules.run(rows)), repeats)
    theirs, _ = best_time(lambda: consume(model.transform(rows).select(*rows.columns, "prediction")), repeats)
    report("scoring: all columns kept", ours, theirs)
    right = rules.run(test).where("y = y_input").count(), model.transform(test).where("y = prediction").count()
    print(f"{'accuracy on new rows':<28} tree2rules {right[0] / 1000:6.2f} %   MLlib {right[1] / 1000:6.2f} %")
    for frame in (few, rows):
        peak = peak_megabytes(lambda frame=frame: learn(frame))  # type: ignore[misc]
        print(f"driver's peak at {frame.count():,} rows in {frame.rdd.getNumPartitions()} partitions: {peak:.0f} MB")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("rows", 5_000_000), ("depth", 8), ("bins", 32), ("repeats", 2)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args(arguments or [])
    print(f"{options.rows:,} rows, {len(FEATURES)} columns, depth {options.depth}, {options.bins} bins", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        spark = local_session(Path(folder))
        try:
            compare(spark, Path(folder), options)
        finally:
            spark.stop()


if __name__ == "__main__":
    main(sys.argv[1:])
