"""Each option of a PostgreSQL URL takes effect or is refused by its name, on a real server with TLS."""

import asyncio
import re
import shutil
import socket
from urllib.parse import quote

import pytest
from sqlalchemy import text

from ninefold.errors import SetupError
from ninefold.store.db.database import Deadlines
from ninefold.store.db.urls import parse_url
from ninefold.store.migrate import migrate, on_connection
from tests.support.certificates import certify, revoke
from tests.support.client import Client
from tests.support.configs import write_config
from tests.support.databases import on_database
from tests.support.ports import free_port
from tests.support.postgres import Cluster, query
from tests.support.processes import ninefold

PASSWORD = "hunter2"
ODD_PASSWORD = "hunter2/a?b=c#d:e@f"
TLS_VERSION = "SELECT version FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
ACCESS = """
host all ninefold 127.0.0.1/32 trust
hostssl all certified 127.0.0.1/32 cert
host all all 127.0.0.1/32 scram-sha-256
local all all scram-sha-256
"""


@pytest.fixture(scope="module")
def server(postgres_binaries):
    """It has TLS, passwords and a socket."""
    with Cluster() as cluster:
        folder = cluster.folder
        authority = certify(folder, "authority")
        revoke(folder / "revoked.crl", certify(folder, "server", authority)[0], authority)
        certify(folder, "certified", authority, PASSWORD.encode())
        certify(folder, "stranger")
        shutil.chown(folder / "server.key", folder.stat().st_uid)
        (folder / "data/pg_hba.conf").write_text(ACCESS)
        for statement in (
            f"CREATE ROLE app LOGIN SUPERUSER PASSWORD '{PASSWORD}'",
            f"CREATE ROLE odd LOGIN PASSWORD '{ODD_PASSWORD}'",
            "CREATE ROLE certified LOGIN",
            'CREATE SCHEMA "Agents"',
        ):
            query(cluster.url, statement)
        cluster.stop()
        cluster.start(
            f"-k {folder} -c ssl=on -c ssl_cert_file={folder}/server.crt"
            f" -c ssl_key_file={folder}/server.key -c ssl_ca_file={folder}/authority.crt"
        )
        yield cluster


@pytest.fixture
def url(server, monkeypatch, tmp_path):
    """Fills in a template. One that begins with `?` is the query of an ordinary URL."""
    monkeypatch.setenv("HOME", str(tmp_path))

    def fill(template):
        if template.startswith("?"):
            template = "app:{password}@127.0.0.1:{port}/postgres" + template
        folder, closed = server.folder, free_port()
        values = {"port": server.port, "closed": closed, "folder": folder, "password": PASSWORD}
        return "postgresql://" + template.format(**values, socket=quote(str(folder), safe=""))

    return fill


def ask(url, statement, **options):
    [[answer]] = on_database(url, lambda database: database.read(text(statement)), **options)
    return answer


def refusal(url):
    with pytest.raises(SetupError, match=r"^NINEFOLD_DATABASE_URL") as raised:
        asyncio.run(on_connection(parse_url(url), lambda connection: None))
    assert PASSWORD not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize(
    "template",
    [
        "?channel_binding=prefer&gssencmode=disable&sslcompression=0&sslsni=1&sslcertmode=allow",
        "?gssencmode=prefer&gssdelegation=0&krbsrvname=postgres&gsslib=gssapi&replication=false",
        "?client_encoding=UTF8&connect_timeout=0&min_protocol_version=3.0&max_protocol_version=latest",
        "?pgbouncer=true&connection_limit=5&schema=public&sslaccept=accept_invalid_certs",
        "?sslmode=require&supa=base-pooler.x",
        "?host={folder}&keepalives=1",
        "app:{password}@127.0.0.1:{closed},127.0.0.1:{port}/postgres?target_session_attrs=read-write",
        "app:{password}@[::1]:{closed},127.0.0.1:{port}/postgres?load_balance_hosts=random",
        "app:{password}@/postgres?host=127.0.0.1,127.0.0.1&port={closed},{port}",
        "app:{password}@/postgres?host=127.0.0.1:{port}&host=127.0.0.1:{closed}",
        "app:{password}@localhost:{port}/postgres?hostaddr=127.0.0.1",
        "app:{password}@{socket}:{port}/postgres",
        "app:{password}@/postgres?unix_sock={folder}/.s.PGSQL.{port}",
        "127.0.0.1:{port}?dbname=postgres&application_name=me@home&user=app&password={password}",
        f"odd:{ODD_PASSWORD}@127.0.0.1:{{port}}/postgres?sslmode=require",
        f"odd:{quote(ODD_PASSWORD, safe='')}@127.0.0.1:{{port}}/postgres",
    ],
)
def test_these_connect(url, template):
    assert ask(url(template), "SELECT current_database()") == "postgres"


@pytest.mark.parametrize(
    ("template", "version"),
    [
        ("?ssl=true", "TLSv1.3"),
        ("?ssl=require&ssl_max_protocol_version=TLSv1.2", "TLSv1.2"),
        ("?ssl=false", None),
        ("?sslmode=no-verify", "TLSv1.3"),
        ("?sslmode=allow&requiressl=1", "TLSv1.3"),
        ("?sslmode=verify-full&sslrootcert={folder}/authority.crt", "TLSv1.3"),
        ("app:{password}@localhost:{port}/postgres?sslrootcert={folder}/authority.crt", "TLSv1.3"),
        ("?sslrootcert=system", "TLSv1.3"),
        ("?sslaccept=strict&sslmode=require&ssl_max_protocol_version=TLSv1.2", "TLSv1.2"),
        (
            "certified@127.0.0.1:{port}/postgres?sslrootcert=system&sslpassword={password}"
            "&sslcert={folder}/certified.crt&sslkey={folder}/certified.key",
            "TLSv1.3",
        ),
    ],
)
def test_the_connection_has_the_tls_that_was_asked_for(url, server, monkeypatch, template, version):
    monkeypatch.setenv("SSL_CERT_FILE", f"{server.folder}/authority.crt")
    assert ask(url(template), TLS_VERSION) == version


@pytest.mark.parametrize(
    ("template", "named"),
    [
        ("?sslmode=require&channel_binding=require", "channel_binding is not supported"),
        ("?channelBinding=require", "channel_binding"),
        ("?gssencmode=require", "gssencmode is not supported"),
        ("?require_auth=scram-sha-256", "require_auth is not supported"),
        ("?requirepeer=postgres", "requirepeer is not supported"),
        ("?sslcrldir={folder}", "sslcrldir is not supported"),
        ("?sslcertmode=require", "sslcertmode is not supported"),
        ("?sslsni=0", "sslsni is not supported"),
        ("?oauth_client_secret={password}", "oauth_client_secret is not supported"),
        ("?replication=database", "replication is not supported"),
        ("?pool_timeout=10", "pool_timeout is not supported"),
        ("?sslrootcert=system", "sslrootcert=system.*certificate verify failed"),
        ("?sslaccept=strict", "certificate verify failed"),
        ("?sslrootcert=system&sslmode=require", "sslrootcert=system needs sslmode=verify-full"),
        ("?sslrootcert={folder}/stranger.crt", "sslrootcert=.*certificate verify failed"),
        ("?sslrootcert={folder}/stranger.crt&sslmode=prefer", "sslrootcert would not be checked"),
        ("?sslrootcert={folder}/missing.crt&sslmode=require", "sslrootcert cannot be used"),
        ("?sslrootcert={folder}/authority.crt&sslcrl={folder}/revoked.crl", "sslcrl=.*revoked"),
        ("?sslmode=require&sslcrl={folder}/revoked.crl", "needs sslrootcert"),
        ("?sslmode=verify-full", "sslmode=verify-full needs sslrootcert"),
        (
            "app:{password}@localhost:{port}/postgres?sslmode=verify-full&sslrootcert={folder}/authority.crt",
            "sslmode=verify-full.*mismatch",
        ),
        (
            "?sslcert={folder}/certified.crt&sslkey={folder}/certified.key&sslpassword={password}3",
            "sslpassword",
        ),
        ("?sslmode=verify-full&sslrootcert=system&hostaddr=127.0.0.1", "hostaddr"),
        ("?sslnegotiation=direct", "sslnegotiation"),
        ("?ssl=true&sslmode=disable", "sslmode=disable and ssl=true contradict"),
        ("?sslmode=require&sslmode=disable", "sslmode is given twice"),
        ("?sslmode=required", "sslmode must be one of"),
        ("?ssl", "ssl needs a value"),
        ("?ssl_min_protocol_version=1.3", "ssl_min_protocol_version must be one of"),
        ("?target_session_attrs=standby", "target_session_attrs must be one of"),
        ("?connection_limit=1", "connection_limit must be a whole number, 2 or more"),
        ("?connect_timeout=soon", "connect_timeout"),
        ("?keepalives_count=99999", "keepalives_count"),
        ("?port=1,2", "port needs"),
        ("?port=99999", "port must"),
        ("?options=-B%2016", "options"),
        ("?schema=missing", "schema"),
        ("?service=missing", "service"),
        ("?password=a&{password}", "%26"),
        ("?host=127..1", "host is not a valid name"),
        ("?pasword={password}", "pasword"),
        ("?password=not-{password}", "password authentication failed"),
        ("app:{password}@127.0.0.1:{closed},127.0.0.1:{closed}/postgres", "cannot use .* on 127.0.0.1"),
        ("app:a@{password}@127.0.0.1:{closed}/postgres", "cannot use"),
        ("app:a@{password}/b@127.0.0.1:{closed}/postgres", "%40"),
        ("127.0.0.1:{closed}/postgres?user=app@tenant&password={password}", "cannot use"),
        ("app:{password}/postgres", "cannot be read"),
    ],
)
def test_these_stop_the_start_by_name_and_without_the_password(url, template, named):
    assert re.search(named, refusal(url(template)))


def test_a_server_without_tls_is_refused_if_tls_was_asked_for(postgres_binaries):
    with Cluster() as plain:
        assert "TLS failed with sslmode=require" in refusal(f"{plain.url}?ssl=true")


def test_what_the_environment_or_a_service_file_demands_is_not_dropped(url, monkeypatch, tmp_path):
    services = "[safe]\nchannel_binding=require\n[usual]\napplication_name=desk\n"
    (tmp_path / ".pg_service.conf").write_text(services)
    assert "channel_binding" in refusal(url("?service=safe"))
    assert ask(url("?service=usual"), "SHOW application_name") == "desk"
    monkeypatch.setenv("PGCHANNELBINDING", "require")
    assert "channel_binding (from PGCHANNELBINDING)" in refusal(url("?sslmode=require"))
    assert ask(url("?channel_binding=disable"), "SELECT 1") == 1


@pytest.mark.parametrize(
    ("options", "setting", "value"),
    [
        ("?options=-c%20lock_timeout%3D2s%20--work-mem%3D9MB", "work_mem", "9MB"),
        ("?options=-capplication_name%3Dit's%5C%20me", "application_name", "it's me"),
        ("?fallback_application_name=desk", "application_name", "desk"),
        ("?TimeZone=Asia/Tokyo", "timezone", "Asia/Tokyo"),
        ("?options=-c%20statement_timeout%3D2s", "statement_timeout", "2s"),
        ("?statement_timeout=1min", "statement_timeout", "7s"),
        ("?idle_in_transaction_session_timeout=0", "idle_in_transaction_session_timeout", "3s"),
    ],
)
def test_settings_reach_the_server_and_can_only_shorten_its_timeouts(url, options, setting, value):
    assert ask(url(options), f"SHOW {setting}", deadlines=Deadlines(7, 3)) == value


def test_the_tables_are_made_in_the_schema_that_is_named(url, server):
    asyncio.run(migrate(parse_url(url("?schema=Agents"))))
    assert query(server.url, "SELECT schemaname FROM pg_tables WHERE tablename = 'tenants'") == [("Agents",)]


def test_keepalives_are_set_on_the_socket(url):
    async def look(database):
        async with database.transaction() as connection:
            driver = (await connection.get_raw_connection()).driver_connection
            read = driver._transport.get_extra_info("socket").getsockopt
            names = (socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT, socket.TCP_USER_TIMEOUT)
            return [read(socket.SOL_SOCKET, socket.SO_KEEPALIVE), *(read(socket.SOL_TCP, n) for n in names)]

    options = (
        "?keepalives=1&keepalives_idle=31&keepalives_interval=11&keepalives_count=4&tcp_user_timeout=9000"
    )
    assert on_database(url(options), look) == [1, 31, 11, 4, 9000]


def test_connection_limit_bounds_the_pool(url):
    async def backends(database):
        reads = (database.read(text("SELECT pg_backend_pid(), pg_sleep(0.02)")) for _ in range(8))
        return {pid for [(pid, _)] in await asyncio.gather(*reads)}

    assert len(on_database(url("?connection_limit=2"), backends)) == 2


def test_a_silent_host_and_a_read_only_one_are_passed_over(url, server, stack):
    silent = stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
    demoted = stack.enter_context(Cluster())
    demoted.stop()
    demoted.start("-c default_transaction_read_only=on")
    hosts = ",".join(f"127.0.0.1:{port}" for port in (silent, demoted.port, server.port))
    options = "?target_session_attrs=read-write&connect_timeout=1"
    assert ask(url(f"ninefold@{hosts}/postgres{options}"), "SELECT inet_server_port()") == server.port
    assert "target_session_attrs" in refusal(demoted.url + options)


def test_a_server_starts_with_tls_and_keepalives_and_a_refusal_is_one_sentence(url, spawn, model, tmp_path):
    write_config(tmp_path, model.url)
    options = "?sslmode=verify-full&sslrootcert={folder}/authority.crt&keepalives_idle=30&schema=Agents"
    assert Client(spawn(NINEFOLD_DATABASE_URL=url(options)).ready().url).tenant("acme").ask()["reply"]
    done = ninefold("serve", "--port", 0, cwd=tmp_path, NINEFOLD_DATABASE_URL=url("?channel_binding=require"))
    assert (done.returncode != 0, len(done.stderr.splitlines())) == (True, 1)
    assert "channel_binding" in done.stderr


def test_a_variable_cannot_switch_off_the_certificate_that_the_url_names(monkeypatch):
    monkeypatch.setenv("PGSSLMODE", "disable")
    with pytest.raises(SetupError, match=r"sslrootcert.*PGSSLMODE"):
        parse_url("postgresql://app@127.0.0.1:9/agents?sslrootcert=ca.pem")
