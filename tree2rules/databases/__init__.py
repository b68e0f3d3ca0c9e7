"""The SQL engines that verify can run, and that tables can be read from."""

from tree2rules.databases.address import SERVER_DIALECTS, Address
from tree2rules.databases.connection import Database, DatabaseError, fresh_name
from tree2rules.databases.embedded import DuckDb, Sqlite
from tree2rules.databases.servers import MySql, Postgres
from tree2rules.databases.spark import Spark
from tree2rules.errors import Error
from tree2rules.option_names import option

__all__ = ["Database", "DatabaseError", "connect", "fresh_name"]

ENGINES: dict[str, type[Database]] = {
    "sqlite": Sqlite,
    "duckdb": DuckDb,
    "postgres": Postgres,
    "mysql": MySql,
    "spark": Spark,
}


def connect(address: Address) -> Database:
    if address.dialect not in ENGINES:
        raise Error(f"verify cannot run {address.dialect}; it runs {', '.join(ENGINES)}")
    if address.dialect in SERVER_DIALECTS and not address.settings:
        url = f"{address.dialect}://USER:PASSWORD@HOST/NAME"
        raise Error(f"{address.dialect} runs on your server; give {option('db', url)}")
    return ENGINES[address.dialect](address)
