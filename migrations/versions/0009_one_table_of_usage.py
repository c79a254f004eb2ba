"""The usage that the first release counted joins the rest, under no agent, provider or model."""

from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        op.execute("LOCK TABLE usage")  # So that no row is added between the copy and the drop.
    op.execute(
        "INSERT INTO usage_by_model (tenant, day, agent, provider, model, prices, own_key, shard,"
        " runs, prompt_tokens, completion_tokens, cached_tokens)"
        " SELECT tenant, day, '', '', '', '', false, shard,"
        " runs, prompt_tokens, completion_tokens, cached_tokens FROM usage"
    )
    op.drop_table("usage")
    # During a rolling upgrade, replicas of format 2 still add up both. For them, this one is now empty.
    op.execute(
        "CREATE VIEW usage AS SELECT tenant, day, shard,"
        " runs, prompt_tokens, completion_tokens, cached_tokens FROM usage_by_model WHERE false"
    )
