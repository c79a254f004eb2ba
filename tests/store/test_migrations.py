import asyncio
import subprocess
import sys

import pytest

from ninefold.errors import SetupError
from ninefold.store.db.urls import parse_url
from ninefold.store.migrate import migrate, require_current
from tests.support.checkout import ROOT
from tests.support.databases import sql
from tests.support.processes import clean_environment


@pytest.mark.slow
def test_the_migrations_build_the_schema_that_the_code_uses(database):
    for command in (["upgrade", "head"], ["check"]):
        env = clean_environment(NINEFOLD_DATABASE_URL=database)
        done = subprocess.run(
            [sys.executable, "-m", "alembic", *command], cwd=ROOT, env=env, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode() + done.stdout.decode()
    asyncio.run(require_current(parse_url(database)))


def test_a_database_from_a_newer_release_is_left_alone(database):
    asyncio.run(migrate(parse_url(database)))
    sql(database, "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(SetupError, match="newer release"):
        asyncio.run(migrate(parse_url(database)))


@pytest.mark.parametrize("scheme", ["postgres", "postgresql", "postgresql+asyncpg", "postgresql+psycopg2"])
def test_postgresql_urls_work_as_people_paste_them(postgres_url, scheme):
    pasted = f"{scheme}://{postgres_url.partition('://')[2].partition('?')[0]}?sslmode=prefer&channel_binding=prefer"
    asyncio.run(migrate(parse_url(pasted)))
    assert sql(postgres_url, "SELECT count(*) FROM tenants") == [(0,)]


@pytest.mark.parametrize(
    "url",
    [
        "mysql://u:hunter2@h/d",
        "hunter2",
        "sqlite://",
        "sqlite:////no/such/x.db",
        "postgres://u:hunter2@127.0.0.1:1/d",
    ],
)
def test_a_bad_url_is_named_without_its_password(url):
    with pytest.raises(SetupError, match="NINEFOLD_DATABASE_URL") as raised:
        asyncio.run(migrate(parse_url(url)))
    assert "hunter2" not in str(raised.value)


def test_an_old_sqlite_is_named_at_the_start(sqlite_url, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    with pytest.raises(SetupError, match=r"SQLite 3\.34\.1.* 3\.35"):
        parse_url(sqlite_url)


def _stamped(*revisions):
    stamps = [f"INSERT INTO alembic_version VALUES ('{each}')" for each in revisions]
    return ["CREATE TABLE orders (id int)", "CREATE TABLE alembic_version (version_num text)", *stamps]


@pytest.mark.parametrize(
    ("statements", "named"),
    [
        (_stamped("ae1027a6acf"), "alembic_version"),
        (_stamped("0002"), "alembic_version"),
        (_stamped("one_branch", "another"), "alembic_version"),
        (_stamped(), "alembic_version"),
        (_stamped("ae1027a6acf")[1:], "alembic_version"),
        (["CREATE TABLE tenants (id int)"], "tenants"),
        (["CREATE TABLE articles (id int)"], "articles"),
    ],
)
def test_a_hosts_own_database_is_left_alone_and_the_remedy_is_named(database, statements, named):
    for statement in statements:
        sql(database, statement)
    is_sqlite = database.startswith("sqlite")
    remedy = "a file of its own" if is_sqlite else "schema=ninefold"
    with pytest.raises(SetupError, match=f"{named}.*{remedy}"):
        asyncio.run(migrate(parse_url(database)))
    with pytest.raises(Exception, match="conversations"):
        sql(database, "SELECT * FROM conversations")
    if not is_sqlite:
        sql(database, "CREATE SCHEMA ninefold")
        own = parse_url(f"{database}{'&' if '?' in database else '?'}schema=ninefold")
        asyncio.run(migrate(own))
        asyncio.run(require_current(own))
