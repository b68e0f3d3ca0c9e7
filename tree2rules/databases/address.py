"""A database's URL. No message here or elsewhere repeats it, since it may hold a password."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from tree2rules.errors import Error
from tree2rules.files import PathText
from tree2rules.option_names import option_name

SERVER_DIALECTS = ("postgres", "mysql")
_FILE_DIALECTS = ("sqlite", "duckdb")
_SCHEMES = {
    "sqlite": "sqlite",
    "duckdb": "duckdb",
    "postgres": "postgres",
    "postgresql": "postgres",
    "mysql": "mysql",
    "mariadb": "mysql",
}
_TRUST_SETTINGS = ("ssl_ca", "sslrootcert", "sslmode")
_FORMS = "sqlite:///FILE, duckdb:///FILE, postgres://USER:PASSWORD@HOST:PORT/NAME or mysql://USER:PASSWORD@HOST/NAME"


@dataclass(frozen=True, slots=True)
class Address:
    """A file for an embedded engine, or the settings of a connection to a server."""

    dialect: str
    file: Path | None = None
    settings: dict[str, str] = field(default_factory=dict, repr=False)

    def without_secrets(self, message: str) -> str:
        for name, secret in self.settings.items():
            if "password" in name and secret:
                message = message.replace(secret, "***")
        return message


def db_error(fault: str) -> Error:
    """The error for a fault in one part of the URL."""
    return Error(f"{option_name('db')}: {fault}")


def _not_a_url() -> Error:
    return Error(f"{option_name('db')} is not a URL such as {_FORMS}; write ? as %3F and @ as %40 inside a value")


def parse_address(db: PathText, dialect: str | None) -> Address:
    """A URL, or the path of a file that exists. `dialect`, if it is known, says which engine such a file is for."""
    text = os.fspath(db) if isinstance(db, str | os.PathLike) else ""
    scheme, is_url, rest = text.partition("://")
    # SQLAlchemy names a driver after a plus.
    scheme, _, _ = scheme.lower().partition("+")
    if not is_url and os.path.isfile(text):
        return Address(dialect if dialect in _FILE_DIALECTS else _dialect_of(Path(text)), Path(text))
    if not is_url or scheme not in _SCHEMES:
        raise Error(f"{option_name('db')} is neither a file that exists nor a URL such as {_FORMS}")
    if _SCHEMES[scheme] in SERVER_DIALECTS:
        return _server_address(_SCHEMES[scheme], rest)
    return _file_address(_SCHEMES[scheme], rest)


def _dialect_of(file: Path) -> str:
    return "duckdb" if file.suffix.lower() in (".duckdb", ".ddb") else "sqlite"


def _file_address(dialect: str, after_scheme: str) -> Address:
    if not after_scheme.startswith("/"):
        forms = f"{dialect}:///relative/path or {dialect}:////absolute/path"
        raise Error(f"{option_name('db')} names a file as {forms}")
    path = after_scheme.removeprefix("/")
    if not os.path.isfile(path):
        without_settings, _, _ = path.partition("?")
        raise db_error(f"there is no file {without_settings}")
    return Address(dialect, Path(path))


def _server_address(dialect: str, after_scheme: str) -> Address:
    """`user:password@host:port,host:port/database?name=value`, of which every part may be left out.

    `urlsplit` gets one host at a time. Given the whole, it would end a password at its first / or ?, and take the
    start of it for a host or a port. It also refuses a list of hosts with an IPv6 address among them.
    """
    credentials, _, location = after_scheme.rpartition("@")
    location, _, query = location.partition("?")
    servers, _, database = location.partition("/")
    escaped = {**_user_and_password(credentials), **_hosts_and_ports(servers), "database": database}
    settings = {name: unquote(value) for name, value in escaped.items() if value}
    settings |= _query_settings(query)
    if dialect == "mysql" and "," in settings.get("host", ""):
        raise db_error("a mysql URL names one host")
    return Address(dialect, settings=settings)


def _user_and_password(credentials: str) -> dict[str, str]:
    user, _, password = credentials.partition(":")
    _, _, after_question_mark = password.partition("?")
    # With any of these before it, the last @ may lie inside a setting, and not after the password.
    if "/" in user or "?" in user or "=" in after_question_mark:
        raise _not_a_url()
    return {"user": user, "password": password}


def _hosts_and_ports(servers: str) -> dict[str, str]:
    """`a:1,b:2` as libpq takes it: a list of hosts, and a list of their ports."""
    hosts = []
    ports = []
    for server in servers.split(","):
        try:
            parts = urlsplit(f"//{server}", allow_fragments=False)
            port = "" if parts.port is None else str(parts.port)
        except ValueError:
            # Its message would quote the URL.
            raise _not_a_url() from None
        host = server.removesuffix(f":{port}") if port else server
        host = host.strip("[]")
        # `urlsplit` passes over what it does not expect, such as a port with no colon, or a colon with no port.
        if host.lower() != (parts.hostname or "").lower():
            raise _not_a_url()
        hosts.append(host)
        ports.append(port)
    return {"host": ",".join(hosts), "port": ",".join(ports) if any(ports) else ""}


def _query_settings(query: str) -> dict[str, str]:
    """The settings after the ?, but for the empty ones."""
    query = "&".join(setting for setting in query.split("&") if setting)
    # Only in a web form does a plus stand for a space.
    query = query.replace("+", "%2B")
    try:
        pairs = parse_qsl(query, keep_blank_values=True, strict_parsing=True)
    except ValueError:
        # Its message would quote the setting.
        raise db_error("each setting after the ? is NAME=VALUE; write & as %26 inside a value") from None
    for name, value in pairs:
        # An unset shell variable must not turn verification off.
        if name in _TRUST_SETTINGS and not value:
            raise db_error(f"the setting {name} is empty")
    return {name: value for name, value in pairs if value}
