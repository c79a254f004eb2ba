"""Gives a tenant of a service in this process its articles. Import it late: the feature may be deleted."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field

from ninefold.agents.agent import Model
from ninefold.errors import RequestError, SetupError
from ninefold.features.knowledge.embedder import Embedder
from ninefold.features.knowledge.files import read_articles
from ninefold.features.knowledge.inputs import NewArticle
from ninefold.features.knowledge.routes import knowledge_for
from ninefold.features.knowledge.store import Vectors
from ninefold.providers.faults import ProviderFault
from ninefold.testing.local_client import LocalClient

__all__ = ["NewArticle", "embed_articles", "put_articles", "read_articles"]

_MOST_FAULTS = 5


async def put_articles(client: LocalClient, articles: Mapping[str, NewArticle]) -> None:
    await client.add_tenant()
    knowledge = knowledge_for(await client.access())
    for article_id, article in articles.items():
        try:
            await knowledge.put(client.tenant, article_id, article)
        except RequestError as error:
            raise SetupError(f"{article_id}: {error.detail}") from None


@dataclass(frozen=True)
class _Watched(Embedder):
    faults: list[ProviderFault] = field(default_factory=list)

    def report(self, tenant: str, fault: ProviderFault) -> None:
        self.faults.append(fault)
        if not fault.is_retryable or len(self.faults) == _MOST_FAULTS:
            raise SetupError(f"The articles could not be embedded: {fault.code}: {fault.explanation}")


async def embed_articles(client: LocalClient, model: Model) -> None:
    """Raises SetupError unless every passage gets its vector. The service must not be embedding them too."""
    embedder = _Watched(model, resources := client.service.resources)
    while True:
        await embedder.fill()
        if not await Vectors(resources.database, embedder.name).missing(client.tenant, 1):
            return
        await asyncio.sleep(0.5)
