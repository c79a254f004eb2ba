"""Asks the provider for embeddings: of a query while a search waits, and of passages in the background."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from ninefold.agents.agent import Model
from ninefold.backoff import backoff
from ninefold.domain.cost import total_cost
from ninefold.domain.entries import Tokens
from ninefold.engine.resources import Resources
from ninefold.features.knowledge.passages import prose_of
from ninefold.features.knowledge.store import Vectors
from ninefold.features.knowledge.vector_index import VectorIndex, as_bytes
from ninefold.providers.faults import ProviderFault
from ninefold.store.db.database import AnyRow
from ninefold.store.tenants import Tenants
from ninefold.store.tenants.quotas import tokens_today
from ninefold.store.tenants.usage import EMBEDDINGS, NewUsage

_QUERY_SECONDS = 3
_BATCH = 32  # Mistral is reported to refuse over 16,384 tokens at once.
_BATCH_SECONDS = 60
_LONGEST_PAUSE = 60
_OTHER_SIZE = "Its vectors have another size than the stored ones. Give the model or its provider a new name."


@dataclass(frozen=True)
class Embedder:
    model: Model
    resources: Resources

    @property
    def name(self) -> str:
        """Vectors are stored under it, so those of two models are never compared."""
        return "/".join(self.model.key)

    def new_index(self) -> VectorIndex:
        return VectorIndex(self.name)

    async def of_query(self, tenant: str, query: str, index: VectorIndex) -> bytes | None:
        """None if the provider has failed."""
        try:
            [vector] = await self._embed(tenant, [query], _QUERY_SECONDS)
            if not index.fits(vector):
                raise ProviderFault("provider_error", _OTHER_SIZE)
        except ProviderFault as fault:
            self.report(tenant, fault)
            return None
        return vector

    async def fill(self) -> None:
        """Embeds passages until none is due. Tenants take turns, a batch at a time."""
        vectors = Vectors(self.resources.database, self.name)
        while claims := await vectors.claim(_BATCH_SECONDS):
            [claim] = claims
            try:
                if rows := await vectors.missing(claim.id, _BATCH):
                    await self._fill_batch(vectors, claim.id, rows)
            except ProviderFault as fault:
                self.report(claim.id, fault)
                self.resources.telemetry.metrics.embedded.labels("put_off").inc(len(rows))
                pause = fault.retry_after or backoff(1, claim.tries, longest=_LONGEST_PAUSE)
                await vectors.put_off(claim, min(pause, _LONGEST_PAUSE))
            else:
                await vectors.release(claim, is_complete=not rows)

    def report(self, tenant: str, fault: ProviderFault) -> None:
        said = {"said": fault.said}
        logger = self.resources.telemetry.logger
        logger.warning("embedding_failed", tenant=tenant, code=fault.code, detail=fault.detail, content=said)

    async def _fill_batch(self, vectors: Vectors, tenant: str, rows: Sequence[AnyRow]) -> None:
        """A batch that is refused is halved. A passage that is refused alone is found only by its words."""
        try:
            made = await self._embed(
                tenant, [f"{row.headings}\n{prose_of(row.text)}" for row in rows], _BATCH_SECONDS
            )
        except ProviderFault as fault:
            if not fault.is_rejection:
                raise
            if half := len(rows) // 2:
                await self._fill_batch(vectors, tenant, rows[:half])
                return await self._fill_batch(vectors, tenant, rows[half:])
            await self._embed(tenant, ["Hello"], _BATCH_SECONDS)  # It raises if any text would be refused.
            self.report(tenant, fault)
            made = [b""]
        if made[0] and await vectors.size(tenant) not in (None, len(made[0])):
            raise ProviderFault("provider_error", _OTHER_SIZE)
        await vectors.add(tenant, {row.number: vector for row, vector in zip(rows, made, strict=True)})
        self.resources.telemetry.metrics.embedded.labels("ok" if made[0] else "refused").inc(len(rows))
        return None

    async def _embed(self, tenant_id: str, texts: list[str], seconds: float) -> list[bytes]:
        """It is asked under the tenant's own key if it has one, and is billed to the tenant."""
        database, tenant = self.resources.database, await Tenants(self.resources.database).get(tenant_id)
        if not tenant or tenant.deleted_at:
            raise ProviderFault("provider_unavailable", "Nothing was sent: the tenant has been deleted.")
        if (limit := tenant.limits.get("tokens_per_day")) is not None:
            [(used, _)] = await database.read(tokens_today(tenant_id, of_embeddings=True))
            if (used or 0) >= limit:
                detail = "Nothing was sent: the tenant's embeddings have used its tokens_per_day."
                raise ProviderFault("quota_exceeded", detail)
        model = self.model.for_tenant(tenant, self.resources.cipher.decrypt)
        try:
            async with asyncio.timeout(seconds):
                vectors, tokens = await model.provider.embed(texts, model.name)
        except TimeoutError:
            model.provider.count_fault("provider_unavailable")
            raise ProviderFault("provider_unavailable", f"It did not finish in {seconds:g} s.") from None
        await self._bill(tenant_id, model, tokens)
        return list(map(as_bytes, vectors))

    async def _bill(self, tenant: str, model: Model, tokens: int) -> None:
        usage, metrics = NewUsage(), self.resources.telemetry.metrics
        prices = model.prices.get(model.name) if tokens else None  # Some servers report no usage.
        usage.add_embeddings(tenant, model.key, prices, model.own_key, tokens)
        await usage.store(self.resources.database)
        metrics.tokens.labels(EMBEDDINGS, model.name, "prompt").inc(tokens)
        if prices:
            cost = total_cost([(Tokens(tokens), prices)])
            metrics.cost.labels(EMBEDDINGS, EMBEDDINGS, model.name).inc(float(cost))
