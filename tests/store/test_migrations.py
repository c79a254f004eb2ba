import asyncio
import subprocess
import sys

import pytest

from ninefold.errors import SetupError
from ninefold.store.db.database import parse_url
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
