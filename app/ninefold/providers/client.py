"""Chat completions and embeddings over aiohttp. The SDK is not used here because it is not verbatim."""

import asyncio
import re
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, fields, replace

import aiohttp

from ninefold import clock
from ninefold.backoff import backoff
from ninefold.domain.entries import Recipient
from ninefold.domain.jsontext import dump
from ninefold.outbound import NETWORK_FAULTS, certificate_fault, join_url, without_query
from ninefold.providers.embeddings import Embeddings, read_embeddings
from ninefold.providers.faults import KEY_CODES, ProviderFault, from_status, no_reply, unusable
from ninefold.providers.habits import Habits
from ninefold.providers.pauses import Pauses, share_of_a_minute
from ninefold.providers.protocol import Body, TextSink
from ninefold.providers.quoted_keys import CleanSink, clean_fault, clean_reply
from ninefold.providers.reply import Reply, first_choice, read_object, read_reply
from ninefold.providers.stream import read_stream
from ninefold.telemetry.logs import Logger
from ninefold.telemetry.metrics import Metrics

MAX_REPLY_BYTES = 8 * 1024 * 1024

_PATH = "/chat/completions"


@dataclass
class HttpProvider:
    recipient: Recipient
    base_url: str
    api_key: str | None = field(repr=False)
    timeout: float
    attempts: int
    backoff: float
    session: aiohttp.ClientSession
    metrics: Metrics
    pauses: Pauses
    habits: dict[str, Habits] = field(default_factory=lambda: defaultdict(Habits))

    def __post_init__(self) -> None:
        is_whole = without_query(self.base_url).endswith(_PATH)  # A vendor's portal may show it so.
        self._url = self.base_url if is_whole else join_url(self.base_url, _PATH)
        self.address = without_query(self._url)
        self._headers = {
            "content-type": "application/json",
            "user-agent": "ninefold",
            "accept-encoding": "identity",  # Compression could hold a stream's tokens back.
        }
        if self.api_key:
            self._headers["authorization"] = f"Bearer {self.api_key}"

    @property
    def name(self) -> str:
        return self.recipient.provider

    def with_key(self, api_key: str | None) -> "HttpProvider":
        same = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "api_key"}
        return _UnderTenantsKey(api_key=api_key, **same)

    async def complete(
        self,
        body: Body,
        model: str,
        logger: Logger,
        sink: TextSink | None = None,
        *,
        waits_out_rate_limit: bool = True,
    ) -> Reply:
        """Streams if there is a sink. Raises the last attempt's fault."""
        if sink:
            # Mistral reports usage unasked, and refuses the option.
            must_ask = self.recipient.dialect == "openai" and "stream_options" not in self.recipient.omit
            usage = b',"stream_options":{"include_usage":true}' if must_ask else b""
            body = body if isinstance(body, bytearray) else bytearray(body)
            body[-1:] = b',"stream":true' + usage + b"}"
        attempt, limit = 1, (self.address, self.api_key, model)
        while True:
            await self.pauses.wait(limit, waits_out_rate_limit=waits_out_rate_limit)
            try:
                reply = await self._attempt(body, model, sink)
            except ProviderFault as fault:
                self._name_the_address(fault)
                if sink:
                    sink.reset()
                self.count_fault(fault.code)
                logger.warning(
                    "provider_fault",
                    provider=self.name,
                    code=fault.code,
                    detail=fault.detail,
                    attempt=attempt,
                    provider_request_id=fault.request_id,
                    content={"said": fault.said},
                )
                wait = backoff(self.backoff, attempt) if fault.retry_after is None else fault.retry_after
                if fault.is_by_the_minute:
                    wait = share_of_a_minute(self.attempts)
                if fault.is_shared_limit and fault.is_retryable:
                    self.pauses.begin(limit, wait)
                if attempt >= self.attempts or not fault.is_retryable:
                    raise
                if fault.is_by_the_minute and not waits_out_rate_limit:
                    fault.was_not_waited_for = True
                    raise
            else:
                self.pauses.note_success(limit)
                return reply
            await clock.sleep(wait)
            attempt += 1

    async def embed(self, texts: list[str], model: str) -> Embeddings:
        url = re.sub(f"(/embeddings)?{_PATH}", "/embeddings", self._url, count=1)
        body = dump({"model": model, "input": texts}).encode()
        try:
            async with self._post(url, body, model) as response:
                return read_embeddings(await _whole_body(response, body), len(texts))
        except ProviderFault as fault:
            self.count_fault(fault.code)
            raise

    def _name_the_address(self, fault: ProviderFault) -> None:
        if fault.may_be_about_address:
            fault.detail += f" The address was {self.address}."
            if "/v1" not in self.address:
                fault.detail += " Most servers need a base_url that ends in /v1."

    def count_fault(self, code: str) -> None:
        with self.metrics.harmless():
            self.metrics.provider_errors.labels(self.name, code).inc()

    async def _attempt(self, body: Body, model: str, sink: TextSink | None) -> Reply:
        async with self._post(self._url, body, model) as response:
            headers = response.headers
            request_id = headers.get("mistral-correlation-id", headers.get("x-request-id"))
            try:
                return replace(await _read(response, body, sink), request_id=request_id)
            except ProviderFault as fault:
                fault.request_id = request_id
                raise

    @asynccontextmanager
    async def _post(self, url: str, body: Body, model: str) -> AsyncIterator[aiohttp.ClientResponse]:
        began = clock.monotonic()
        try:
            async with (
                asyncio.timeout(self.timeout),
                self.session.post(url, data=body, headers=self._headers, allow_redirects=False) as response,
            ):
                yield response
        except TimeoutError:
            raise ProviderFault("provider_unavailable", f"It did not finish in {self.timeout:g} s.") from None
        except NETWORK_FAULTS as error:
            detail = certificate_fault(error) or "The connection failed: the server is down, or has crashed."
            raise ProviderFault("provider_unavailable", detail, said=str(error)) from None
        finally:
            with self.metrics.harmless():
                self.metrics.provider_seconds.labels(self.name, model).observe(clock.monotonic() - began)


class _UnderTenantsKey(HttpProvider):
    def count_fault(self, code: str) -> None:
        """One tenant's bad key must not look like an outage, and page the operator."""
        counter = self.metrics.tenant_key_errors if code in KEY_CODES else self.metrics.provider_errors
        with self.metrics.harmless():
            counter.labels(self.name, code).inc()

    async def _attempt(self, body: Body, model: str, sink: TextSink | None) -> Reply:
        key = self.api_key or ""
        return clean_reply(await super()._attempt(body, model, sink and CleanSink(sink, key)), key)

    @asynccontextmanager
    async def _post(self, url: str, body: Body, model: str) -> AsyncIterator[aiohttp.ClientResponse]:
        if not (key := self.api_key):
            detail = (
                "Nothing was sent: the tenant's own key cannot be decrypted with NINEFOLD_ENCRYPTION_KEYS."
            )
            raise ProviderFault("provider_auth", detail)
        try:
            async with super()._post(url, body, model) as response:
                yield response
        except ProviderFault as fault:
            clean_fault(fault, key)
            fault.detail += " The request had the tenant's own key."
            raise


async def _read(response: aiohttp.ClientResponse, request: Body, sink: TextSink | None) -> Reply:
    is_success = 200 <= response.status < 300
    if sink and is_success and "event-stream" in response.headers.get("content-type", ""):
        return await read_stream(_limited(response), sink.add)
    whole = read_object(body := await _whole_body(response, request))
    if not (choice := first_choice(whole)):
        raise no_reply("no message", body)
    return read_reply(choice.get("message"), choice.get("finish_reason"), whole.get("usage"))


async def _whole_body(response: aiohttp.ClientResponse, request: Body) -> bytes:
    body = b"".join([chunk async for chunk in _limited(response)])
    if not 200 <= response.status < 300:
        raise from_status(response.status, body, request, response.headers)
    return body


async def _limited(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in response.content.iter_chunked(16 * 1024):
        size += len(chunk)
        if size > MAX_REPLY_BYTES:
            raise unusable("a reply over the limit of 8 MiB")
        yield chunk
