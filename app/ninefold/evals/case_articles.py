"""Loads the cases' articles once, into stores that attempts copy. It runs before any case is played."""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from ninefold.agents.agent import Model
from ninefold.assembly import open_replica
from ninefold.errors import SetupError
from ninefold.evals.case_files import FiledCase
from ninefold.evals.cases import did_you_mean
from ninefold.evals.stage import Stage
from ninefold.testing import isolation
from ninefold.testing.help_centre import embed_articles, put_articles, read_articles
from ninefold.testing.local_client import LocalClient


async def load_articles(stage: Stage, cases: list[FiledCase]) -> None:
    """Raises SetupError. Every folder is read before the first is embedded, which costs tokens."""
    folders = {each: read_articles(each) for each in dict.fromkeys(filed.articles for filed in cases) if each}
    if mistakes := [each for filed in cases for each in _unknown_sources(filed, folders)]:
        raise SetupError("\n".join(mistakes))
    parts = replace(stage.parts, config=isolation.without_embeddings(stage.parts.config))
    for tenant, folder in dict.fromkeys((each.case.tenant, each.articles) for each in cases if each.articles):
        store = stage.empty_store.with_name(f"articles{len(stage.with_articles)}.db")
        stage.with_articles[tenant, folder] = Path(shutil.copy(stage.empty_store, store))
        async with open_replica(isolation.settings(store), parts) as service:
            client = LocalClient(service, tenant)
            try:
                await put_articles(client, folders[folder])
                if chosen := stage.parts.config.knowledge.embeddings:
                    await embed_articles(client, Model(parts.providers[chosen.provider], chosen.model))
            except SetupError as error:
                raise SetupError(parts.redact_logs(f"{folder}: {error}")) from None


def _unknown_sources(filed: FiledCase, folders: Mapping[Path, Iterable[str]]) -> Iterator[str]:
    ids = list(folders[filed.articles]) if filed.articles else []
    turns = [(("turns", index), turn) for index, turn in enumerate(filed.case.turns)]
    for keys, expected in [((), filed.case), *turns]:
        for name in (each for each in expected.sources if each not in ids):
            mistake = f"the case's articles have no {name!r}; {did_you_mean(name, ids)}"
            yield filed.source.mistake((*keys, "sources"), mistake)
