"""PostgreSQL and MySQL, which run on a server of the user's."""

import math
import os
import ssl
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar

from tree2rules.databases.address import Address, db_error
from tree2rules.databases.connection import (
    Database,
    ResultRows,
    WriteGuard,
    fresh_name,
)
from tree2rules.errors import Error, import_extra, require_choice
from tree2rules.model.values import Kind, Value, has_nul
from tree2rules.option_names import option_name

_CONNECT_SECONDS = 10
_MYSQL_PORT = 3306
# The type code and the width of TINYINT(1).
_MYSQL_BOOLEAN = (1, 1)
_MYSQL_TLS_SETTINGS = ("ssl_ca", "ssl_cert", "ssl_key", "ssl_verify_identity")
_MYSQL_SETTINGS = ("user", "password", "host", "port", "database", "unix_socket", *_MYSQL_TLS_SETTINGS)


class Postgres(Database):
    write_guard = WriteGuard("BEGIN READ ONLY", "ROLLBACK")
    exact_readings: ClassVar = {
        "700": "CAST({} AS DOUBLE PRECISION)",  # real
        "790": "CAST({} AS NUMERIC)",  # money
        "1042": "CAST({} AS TEXT)",  # char(n)
        "1184": "{} AT TIME ZONE 'UTC'",  # timestamptz
    }

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        psycopg = import_extra("psycopg", "postgres")
        self.failures = (psycopg.Error, UnicodeError)
        settings = {"dbname" if name == "database" else name: value for name, value in address.settings.items()}
        with self._connecting():
            usual = {"connect_timeout": _CONNECT_SECONDS, "client_encoding": "UTF8"}
            self._connection = psycopg.connect(psycopg.conninfo.make_conninfo(**usual | settings), autocommit=True)
        # Behind a connection pool, a prepared statement would outlast this session.
        self._connection.prepare_threshold = None
        number, *_ = self._connection.info.parameter_status("server_version").split()
        self.version = f"PostgreSQL {number}"
        # Compiling a large CASE to machine code takes far longer than running it on a few thousand rows.
        self.execute("SET jit = off")
        self.execute("SET extra_float_digits = 3")

    def holds(self, value: Value) -> bool:
        return not has_nul(value)

    def _streaming_cursor(self) -> AbstractContextManager[Any]:
        """One with a name keeps its rows on the server."""
        self.execute("SET LOCAL synchronize_seqscans = off")
        return self._connection.cursor(fresh_name())

    def _insert(self, table: str, kinds: Sequence[Kind], rows: ResultRows) -> None:
        with self._connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


class MySql(Database):
    text_type = "LONGTEXT CHARACTER SET utf8mb4"
    placeholder = "%s"
    write_guard = WriteGuard("SET SESSION TRANSACTION READ ONLY", "SET SESSION TRANSACTION READ WRITE")
    exact_readings: ClassVar = {"4": "{} + 0e0"}  # FLOAT
    in_order = f"({{}}) LIMIT {2**64 - 1}"

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        pymysql = import_extra("pymysql", "mysql")
        self.failures = (pymysql.Error, OSError, RuntimeError, ValueError)
        if not set(address.settings) <= set(_MYSQL_SETTINGS):
            raise db_error(f"the settings of a mysql URL are {', '.join(_MYSQL_SETTINGS)}")
        tls = {name: value for name, value in address.settings.items() if name in _MYSQL_TLS_SETTINGS}
        if tls and pymysql.VERSION < (1, 2):
            raise Error("TLS needs PyMySQL 1.2 or later; older ones go on in plain text if the server offers no TLS")
        with self._connecting():
            settings: dict[str, Any] = {name: value for name, value in address.settings.items() if name not in tls}
            settings["port"] = int(settings.get("port", _MYSQL_PORT))
            settings["password"] = settings.get("password", "").encode()
            settings["ssl"] = _verifying_context(tls) if tls else None
            self._connection = pymysql.connect(
                **settings, connect_timeout=_CONNECT_SECONDS, charset="utf8mb4", autocommit=True
            )
        version = self.execute("SELECT VERSION()").only_value()
        product = "MariaDB" if "MariaDB" in version else "MySQL"
        number, _, _ = version.partition("-")
        self.version = f"{product} {number}"
        # At the usual level, copying a table's rows would lock them against writers.
        self.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")

    def holds(self, value: Value) -> bool:
        return not isinstance(value, float) or math.isfinite(value)

    def _flags(self, select: str, description: Sequence[Sequence[Any]]) -> frozenset[str]:
        return frozenset(name for name, code, _, width, *_ in description if (code, width) == _MYSQL_BOOLEAN)

    def _streaming_cursor(self) -> AbstractContextManager[Any]:
        return self._connection.cursor(import_extra("pymysql.cursors", "mysql").SSCursor)


def _verifying_context(settings: Mapping[str, str]) -> ssl.SSLContext:
    """Given only the files' names, PyMySQL would accept any certificate."""
    verify_identity = settings.get("ssl_verify_identity", "true").lower()
    require_choice(f"{option_name('db')}: ssl_verify_identity", verify_identity, ("true", "false"))
    if verify_identity == "false" and "ssl_ca" not in settings:
        raise db_error("ssl_verify_identity=false needs ssl_ca, or any public certificate would pass")
    if "ssl_key" in settings and "ssl_cert" not in settings:
        raise db_error("ssl_key needs ssl_cert")
    for name in ("ssl_ca", "ssl_cert", "ssl_key"):
        if name in settings and not os.path.isfile(settings[name]):
            raise db_error(f"{name} names no file")
    context = ssl.create_default_context(cafile=settings.get("ssl_ca"))
    context.check_hostname = verify_identity == "true"
    # The certificates that MySQL makes for itself lack extensions that strict checking asks for.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if "ssl_cert" in settings:
        context.load_cert_chain(settings["ssl_cert"], settings.get("ssl_key"))
    return context
