import shutil
from contextlib import ExitStack
from functools import cache
from importlib.util import find_spec

import pytest

from tests.support import servers
from tests.support.needs import need
from tests.targets.engines import Engine


@pytest.fixture(scope="session")
def engines(request):
    """Gives an engine by its name, and starts it the first time."""
    with ExitStack() as stack:

        @cache
        def started(name):
            url = None
            if name == "javascript":
                need(shutil.which("node"), "Node")
            elif name in ("clips", "duckdb"):
                need(find_spec(name), name)
            elif name == "postgres":
                need(servers.has_postgres() and find_spec("psycopg"), "PostgreSQL and psycopg")
                url = stack.enter_context(servers.postgres())
            elif name == "mysql":
                need(servers.has_mariadb() and find_spec("pymysql"), "MariaDB and PyMySQL")
                url = stack.enter_context(servers.mariadb())
            return Engine(name, url, stack)

        yield started


@pytest.fixture
def engine(request, engines):
    if request.param == "spark":
        request.getfixturevalue("spark")
    return engines(request.param)
