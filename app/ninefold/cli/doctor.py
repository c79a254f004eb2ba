"""`ninefold doctor`: proves each agent's models before customers do."""

import asyncio
import io
import os
from collections.abc import AsyncIterator

import typer

from ninefold.cli.options import ConfigOption
from ninefold.cli.terminal import printable
from ninefold.settings import read_settings

_COLOURS = {"ok": typer.colors.GREEN, "warning": typer.colors.YELLOW, "failed": typer.colors.RED}


def doctor(config: ConfigOption = None) -> None:
    """Prove each agent's models, fallbacks too, with a two-step tool exchange. Runs none of your tools."""
    from ninefold.agents.config import read_config
    from ninefold.agents.loading import open_providers
    from ninefold.agents.models import models_of
    from ninefold.agents.secrets import Secrets
    from ninefold.doctor import Observation, examine, examine_embeddings
    from ninefold.telemetry.logs import open_logger
    from ninefold.telemetry.metrics import Metrics
    from ninefold.telemetry.output import Output
    from ninefold.telemetry.secrets import Redactor

    loaded, secrets = read_config(config or read_settings().config), Secrets(os.environ)

    async def failures() -> int:
        count = 0
        async with open_providers(loaded, secrets, Metrics()) as providers:
            redact = Redactor(secrets.values)
            unread = open_logger(Output(io.StringIO(), lambda: None), redact, log_content=False)

            async def show(observations: AsyncIterator[Observation]) -> None:
                nonlocal count
                async for seen in observations:
                    level = typer.style(f"{seen.level:8}", fg=_COLOURS[seen.level])
                    typer.echo(f"  {level}{printable(redact(seen.text))}")
                    count += seen.level == "failed"

            for name, agent in loaded.agents.items():
                for model in models_of(agent, loaded, providers):
                    provider, _ = model.key
                    print(f"{name}: {model.name} at {provider}", flush=True)
                    await show(examine(providers[provider], model.name, agent, unread, model))
            if chosen := loaded.knowledge.embeddings:
                print(f"embeddings: {chosen.model} at {chosen.provider}", flush=True)
                await show(examine_embeddings(providers[chosen.provider], chosen.model))
        return count

    raise typer.Exit(1 if asyncio.run(failures()) else 0)
