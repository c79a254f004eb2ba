import asyncio

import asyncpg
from alembic import command

from ninefold.store.db.urls import parse_url
from ninefold.store.migrate import alembic_config, migrate, on_connection
from tests.support.client import eventually
from tests.support.databases import sql


def test_a_replica_of_format_2_goes_on_checking_quotas_while_the_store_is_migrated(postgres_url):
    """It reads `usage`, and then writes to `conversations`, in one transaction."""
    url, waiting = (
        parse_url(postgres_url),
        "SELECT 1 FROM pg_locks WHERE relation = 'usage'::regclass AND NOT granted",
    )

    async def upgrade():
        await on_connection(url, lambda connection: command.upgrade(alembic_config(connection), "0006"))
        old = await asyncpg.connect(postgres_url)
        try:
            await old.execute("INSERT INTO usage VALUES ('acme', '2026-02-02', 0, 5, 500, 50, 0)")
            await old.execute("BEGIN; SELECT * FROM usage")
            migrating = asyncio.create_task(migrate(url))
            await asyncio.to_thread(eventually, lambda: sql(postgres_url, waiting))
            await old.execute("UPDATE conversations SET head = head; COMMIT")
            await migrating
            return await old.fetch("SELECT runs FROM usage UNION ALL SELECT runs FROM usage_by_model")
        finally:
            await old.close()

    assert [row["runs"] for row in asyncio.run(upgrade())] == [5]
