"""Spark SQL, in a session of this process."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tree2rules.databases.address import Address
from tree2rules.databases.connection import (
    Database,
    QueryResult,
    ResultRows,
    arrow_table,
    fresh_name,
)
from tree2rules.errors import Error, import_extra
from tree2rules.model.values import Kind


class Spark(Database):
    """The active session if there is one, and otherwise a local one of its own."""

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        sessions = import_extra("pyspark.sql", "spark").SparkSession
        errors = import_extra("pyspark.errors", "spark")
        bridge = import_extra("py4j.protocol", "spark")
        self.failures = (errors.PySparkException, bridge.Py4JError)
        self._connection = ExitStack()
        self._session = sessions.getActiveSession() or self._started(sessions.builder)
        self.version = f"Spark {self._session.version}"

    def _started(self, builder: Any) -> Any:
        if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
            raise Error("Spark needs Java, which is not on the PATH; install Java 17 or later")
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        settings = {
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "OFF",
            "spark.sql.warehouse.dir": self._connection.enter_context(TemporaryDirectory()),
        }
        with self._connecting():
            session = builder.master("local[1]").config(map=settings).getOrCreate()
        self._connection.callback(session.stop)
        return session

    def execute(self, statement: str) -> QueryResult:
        with self._reporting():
            frame = self._session.sql(statement)
            return QueryResult(frame.columns, frame.collect())

    @contextmanager
    def holding(self, kinds: Mapping[str, Kind], rows: ResultRows) -> Iterator[str]:
        """The rows go through a file, since Spark would work on rows in memory without compiling the query."""
        from pyarrow.parquet import write_table

        view = fresh_name()
        with TemporaryDirectory() as folder:
            file = Path(folder, "rows.parquet")
            write_table(arrow_table(list(kinds.values()), rows), file, row_group_size=len(rows) or None)
            with self._reporting():
                self._session.read.parquet(file.as_uri()).toDF(*kinds).createTempView(view)
            try:
                yield view
            finally:
                self._session.catalog.dropTempView(view)
