"""Runs every attempt at every case, a few at a time."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from ninefold.agents.agent import Agent, Model
from ninefold.agents.config import Config
from ninefold.engine.run.side_model import SideModel
from ninefold.evals.case_agents import agents_for
from ninefold.evals.case_files import FiledCase
from ninefold.evals.play import Play
from ninefold.evals.results import Attempt, CaseResult, SuiteResult
from ninefold.evals.stage import open_stage
from ninefold.evals.stubs import Stubs
from ninefold.testing.connections import read_connections


@dataclass(frozen=True)
class Options:
    repeat: int
    concurrency: int
    is_live: bool
    judge_model: str | None
    as_agent: str | None
    connections: Path | None


async def run_suite(
    config: Config, folder: Path, cases: list[FiledCase], options: Options, on_attempt: Callable[[], None]
) -> SuiteResult:
    connections = read_connections(options.connections, config) if options.connections else {}
    room = asyncio.Semaphore(options.concurrency)
    async with open_stage(config, folder) as stage:
        agents = agents_for(cases, stage.parts.agents, options.as_agent)
        if any(filed.articles for filed in cases):
            from ninefold.evals.case_articles import load_articles  # Other cases run without that feature.

            await load_articles(stage, cases)

        async def attempt(filed: FiledCase, agent: Agent) -> Attempt:
            model = _side_model(agent, options.judge_model)
            side_model = SideModel(model, stage.parts.telemetry.logger, stage.parts.redact)
            stubs = Stubs(agent, options.is_live and filed.case.live, connections)
            async with room:
                made = await Play(stage, filed, stubs, side_model).run()
            on_attempt()
            return made

        async with asyncio.TaskGroup() as group:
            tasks = [
                (filed, [group.create_task(attempt(filed, agent)) for _ in range(options.repeat)])
                for filed, agent in zip(cases, agents, strict=True)
            ]
    results = [CaseResult(filed, [task.result() for task in its]) for filed, its in tasks]
    return SuiteResult(results, options.repeat, options.is_live, stage.parts.redact_logs)


def _side_model(agent: Agent, name: str | None) -> Model:
    own = agent.models[0]
    return own if name in (None, own.name) else replace(own, name=name or own.name, thinks_first=False)
