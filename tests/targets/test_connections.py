"""Reaching a server: TLS for MySQL, and several hosts for PostgreSQL."""

import shutil
import subprocess
from importlib.util import find_spec
from urllib.parse import quote, urlencode

import pytest

import tree2rules as t2r
from tests.support import servers
from tests.support.needs import need
from tests.targets.engines import on
from tree2rules.databases import connect
from tree2rules.databases.address import parse_address

RULES = t2r.parse("IF x > 1 THEN y = 1")
SERVER_NAME = "localhost"


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    """Two authorities, of which `ca` signs for the server and for a client."""
    need(shutil.which("openssl"), "OpenSSL")
    folder = tmp_path_factory.mktemp("tls")

    def issue(name, *options):
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
        command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}"]
        subprocess.run([*command, *files, *options], cwd=folder, check=True, capture_output=True)

    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    issue("ca")
    issue("other_ca")
    issue("server", *signed, "-addext", f"subjectAltName=DNS:{SERVER_NAME}")
    issue("client", *signed)
    return folder


@pytest.fixture(scope="module")
def tls_url(certificates):
    """The connection goes through the socket, so `host` only names whom the certificate must be for."""
    need(servers.has_mariadb() and find_spec("pymysql"), "MariaDB and PyMySQL")
    files = {"ca": "ca.pem", "cert": "server.pem", "key": "server.key"}
    with servers.mariadb(**{option: certificates / name for option, name in files.items()}) as url:
        yield url


@pytest.fixture(autouse=True)
def beside_the_certificates(certificates, monkeypatch):
    monkeypatch.chdir(certificates)


def verified(url, **settings):
    return RULES.verify("sql", db=f"{url}&{urlencode(settings)}").ok


def test_a_certificate_from_the_given_authority_is_accepted(tls_url):
    assert verified(tls_url, ssl_ca="ca.pem", host=SERVER_NAME)


@pytest.mark.parametrize(
    "settings",
    [
        {"ssl_ca": "other_ca.pem"},
        {"ssl_ca": "other_ca.pem", "ssl_verify_identity": "false"},
        {"ssl_ca": "ca.pem", "host": "another.invalid"},
        {"ssl_cert": "client.pem", "ssl_key": "client.key"},
    ],
)
def test_a_certificate_from_another_authority_or_for_another_host_is_refused(tls_url, settings):
    with pytest.raises(t2r.Error, match="certificate verify failed"):
        verified(tls_url, **settings)


def test_the_name_on_a_certificate_can_be_waived(tls_url):
    assert verified(tls_url, ssl_ca="ca.pem", host="another.invalid", ssl_verify_identity="false")


def test_a_client_certificate_is_presented(tls_url):
    with connect(parse_address(tls_url, None)) as database:
        database.execute("CREATE USER clerk@localhost REQUIRE X509")
        database.execute("GRANT ALL ON tests.* TO clerk@localhost")
    assert verified(tls_url, user="clerk", ssl_ca="ca.pem", ssl_cert="client.pem", ssl_key="client.key")
    with pytest.raises(t2r.Error, match="Access denied"):
        verified(tls_url, user="clerk", ssl_ca="ca.pem")


@on("mysql")
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ssl_ca": "ca.pem"}, "SSL is required|certificate verify failed"),
        ({"ssl_ca": ""}, "ssl_ca is empty"),
        ({"ssl_ca": "absent.pem"}, "ssl_ca names no file"),
        ({"ssl_ca": "ca.key"}, "cannot open the mysql database"),
        ({"ssl_key": "client.key"}, "ssl_key needs ssl_cert"),
        ({"ssl_verify_identity": "false"}, "needs ssl_ca"),
        ({"ssl_ca": "ca.pem", "ssl_verify_identity": "maybe"}, "ssl_verify_identity must be"),
    ],
)
def test_tls_that_cannot_be_had_is_never_dropped(engine, settings, message):
    with pytest.raises(t2r.Error, match=message):
        verified(engine.url, **settings)


@on("postgres")
@pytest.mark.parametrize("ports", [("", ""), (":5433", ":5432"), (":5433", "")])
def test_postgres_goes_on_to_the_next_host(engine, tmp_path, ports):
    folders = (str(tmp_path), parse_address(engine.url, None).settings["host"])
    hosts = ",".join(quote(folder, safe="") + port for folder, port in zip(folders, ports, strict=True))
    assert verified(f"postgres://postgres@{hosts}/postgres?target_session_attrs=read-write", connect_timeout=5)


def test_several_hosts_are_read_without_connecting():
    settings = parse_address("postgres://me:a,b@one:5433,[::1],three:5434/bank", None).settings
    assert (settings["host"], settings["port"], settings["password"]) == ("one,::1,three", "5433,,5434", "a,b")
    with pytest.raises(t2r.Error, match="a mysql URL names one host"):
        parse_address("mysql://me@one,two/bank", None)
    with pytest.raises(t2r.Error, match="is not a URL"):
        parse_address("postgres://me@one:port,two/bank", None)
