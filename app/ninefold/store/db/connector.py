"""Opens connections to PostgreSQL, directly or through a pooler.

A pooler in transaction mode lends each transaction any of its backends, and other clients get that backend
next. Whatever is left on a backend is then lost to us and met by them. So behind a pooler no statement has a
name, every statement runs in a transaction, and the settings are made with each BEGIN and end with that
transaction. The store's locks are a transaction's in any case.

A pooler shows itself by the process id that it gives a new client. It must make one up, so that it can pass
a cancel on to the right backend. A direct connection's id is the backend's own.
"""

import random
import socket
import ssl
import sys
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import asyncpg

from ninefold.store.db import tls
from ninefold.store.db.options import ConnectOptions

_Host = tuple[str | None, int | None]

_SET_UP_SECONDS = 5
_TCP_OPTIONS = {
    "keepalives_idle": "TCP_KEEPALIVE" if sys.platform == "darwin" else "TCP_KEEPIDLE",
    "keepalives_interval": "TCP_KEEPINTVL",
    "keepalives_count": "TCP_KEEPCNT",
    "tcp_user_timeout": "TCP_USER_TIMEOUT",
}
# With `off`, a crash loses the recorded start of a write that has run, and it would run again. Any other
# value is kept. It is set all the same, so that a reload of the server's settings cannot turn it off later.
_COMMIT_DURABLY = "coalesce(nullif(current_setting('synchronous_commit'), 'off'), 'on')"
# The store waits for a lock, and then reads what its holder wrote. A stricter level would fail there.
_READ_COMMITTED = {"default_transaction_isolation": "read committed"}
_TRY_THE_NEXT_HOST = (OSError, asyncpg.CannotConnectNowError)


class _PooledConnection(asyncpg.Connection):  # type: ignore[misc]
    """Outside a transaction it has no settings, so `Database` always begins one."""

    after_begin = ""

    async def execute(self, query: str, *arguments: Any, **options: Any) -> Any:
        if not query.startswith("BEGIN"):
            return await super().execute(query, *arguments, **options)
        try:  # The settings go in the same round trip.
            return await super().execute(f"{query.rstrip(';')}; {self.after_begin}", **options)
        except asyncpg.PostgresError:
            self.terminate()  # Nobody would roll back a transaction that failed to begin.
            raise


def is_pooled(connection: Any) -> bool:
    return type(connection) is _PooledConnection  # asyncpg makes `isinstance` true of every connection.


class Connector:
    def __init__(self, options: ConnectOptions, timeouts: Mapping[str, int]) -> None:
        """`timeouts` are PostgreSQL's settings, in milliseconds. The URL can shorten them, but for a 0."""
        self._options = options
        self._settings = options.settings | {
            name: str(min(ours, options.timeouts[name] or ours)) for name, ours in timeouts.items()
        }
        self._poolers = set(options.hosts if options.is_pooled else ())

    async def __call__(self) -> Any:
        hosts = self._options.hosts
        *earlier, last = random.sample(hosts, len(hosts)) if self._options.shuffles_hosts else hosts
        faults = []
        for host in earlier:  # asyncpg can take a list, but a silent host would use up the time of all.
            try:
                return await self._connect(host)
            except _TRY_THE_NEXT_HOST as error:
                faults.append(error)
        try:
            return await self._connect(last)
        except _TRY_THE_NEXT_HOST as error:
            if not faults:
                raise
            raise ConnectionError("; ".join(str(each) or "timed out" for each in (*faults, error))) from error

    async def _connect(self, host: _Host) -> Any:
        connection = await self._open(host)
        try:
            _keep_alive(connection, self._options.keepalives)
            if is_pooled(connection):
                self._prepare_pooled(connection)
            elif not await self._prepare_direct(connection):
                self._poolers.add(host)
                await connection.close(timeout=_SET_UP_SECONDS)
                return await self._connect(host)
            if "search_path" in self._settings:
                await _require_schema(connection)
        except BaseException:
            connection.terminate()
            raise
        return connection

    async def _open(self, host: _Host) -> Any:
        options, more = self._options, dict[str, Any]()
        if host in self._poolers:
            more |= {"connection_class": _PooledConnection, "statement_cache_size": 0}
        try:
            if options.tls.get("sslrootcert") == "system":
                more["ssl"] = tls.context(options.tls)
            return await asyncpg.connect(
                f"postgresql://?{urlencode(options.for_asyncpg | options.tls)}",
                host=host[0],
                port=host[1],
                timeout=options.connect_seconds,
                # No setting goes here. PgBouncer would leave even `application_name` to its next client.
                server_settings={"options": options.routing} if options.routing else None,
                **more,
            )
        except tls.BadOption as error:  # A file has changed since the start.
            raise ConnectionError(" ".join(error.args)) from None
        except asyncpg.TargetServerAttributeNotMatched as error:
            raise ConnectionError(
                "the server takes no writes, which target_session_attrs asks for"
            ) from error
        except OSError as error:
            is_direct = options.tls.get("sslnegotiation") == "direct"
            if not (isinstance(error, ssl.SSLError) or "SSL" in str(error) or is_direct):
                raise
            asked = [f"{name}={value}" for name, value in options.tls.items() if name != "sslpassword"]
            raise ConnectionError(f"TLS failed with {', '.join(asked) or 'no sslmode'}: {error}") from error
        except UnicodeError as error:
            raise ConnectionError("host is not a valid name") from error

    async def _prepare_direct(self, connection: Any) -> bool:
        """Makes the settings for the whole session. Behind a pooler it makes none, and gives False."""
        query = _set_all(self._settings | _READ_COMMITTED, is_local=False)
        if self._options.is_pooled is None:
            query += f" WHERE pg_backend_pid() = {int(connection.get_server_pid())}"
        return bool(await connection.execute(query, timeout=_SET_UP_SECONDS) == "SELECT 1")

    def _prepare_pooled(self, connection: _PooledConnection) -> None:
        for name in self._settings:
            if name.lower().startswith("default_transaction_"):
                raise ConnectionError(f"{name} has no effect behind a pooler; set it with ALTER ROLE")
        connection.after_begin = _set_all(self._settings, is_local=True)


def _set_all(settings: Mapping[str, str], *, is_local: bool) -> str:
    def quoted(text: str) -> str:
        return "E'{}'".format(text.replace("\\", "\\\\").replace("'", "''"))

    calls = (f"set_config({quoted(name)}, {quoted(value)}, {is_local})" for name, value in settings.items())
    return f"SELECT {', '.join(calls)}, set_config('synchronous_commit', {_COMMIT_DURABLY}, {is_local})"


async def _require_schema(connection: Any) -> None:
    query = "SELECT WHERE current_schema() IS NOT NULL"
    if is_pooled(connection):
        query = f"{connection.after_begin}; {query}"  # Statements that are sent together are one transaction.
    if await connection.execute(query, timeout=_SET_UP_SECONDS) != "SELECT 1":
        raise ConnectionError("schema or search_path names no schema that this role can use; create it first")


def _keep_alive(connection: Any, keepalives: Mapping[str, int]) -> None:
    if not keepalives:
        return
    opened = connection._transport.get_extra_info("socket")  # asyncpg has no public way to its socket.
    if opened.family not in (socket.AF_INET, socket.AF_INET6):
        return
    opened.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, keepalives.get("keepalives", 1))
    for name, constant in _TCP_OPTIONS.items():
        try:
            if keepalives.get(name):  # 0 keeps the system's default.
                opened.setsockopt(socket.IPPROTO_TCP, getattr(socket, constant), keepalives[name])
        except (AttributeError, OSError) as error:
            raise ConnectionError(f"this system does not take {name}={keepalives[name]}") from error
