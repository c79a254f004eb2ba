"""What each option of a PostgreSQL URL means. It takes effect, or it stops the start by its name.

There are libpq's parameters, and those that hosted databases and other drivers add. Any other name is taken
for one of PostgreSQL's own settings, and the server refuses a name that it does not know.
"""

import configparser
import math
import os
import re
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import URL

from ninefold.errors import SetupError
from ninefold.store.db import tls

KEEPALIVES = ("keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "tcp_user_timeout")

_YES, _NO = ("true", "1", "yes", "on"), ("false", "0", "no", "off")
_ALIASES = {
    "database": "dbname",
    "username": "user",
    "socket": "host",
    "unix_sock": "host",
    "ApplicationName": "application_name",
    "currentSchema": "search_path",
    "connectTimeout": "connect_timeout",
    "channelBinding": "channel_binding",
    "gssEncMode": "gssencmode",
}
_FOR_ASYNCPG = ("user", "password", "dbname", "passfile", "krbsrvname", "gsslib", "target_session_attrs")
# libpq reads these variables when the URL is silent. Each protects the connection, so none is passed over.
_VARIABLES = {
    name: "PG" + name.replace("_", "").upper()
    for name in (*tls.PARAMETERS, "channel_binding", "gssencmode", "require_auth", "requirepeer", "sslcrldir")
    if name != "sslpassword"
} | {"requiressl": "PGREQUIRESSL", "sslcertmode": "PGSSLCERTMODE"}
# With these at 0, other drivers stop preparing statements, which people ask for behind a pooler.
_CACHES = ("statement_cache_size", "prepared_statement_cache_size", "prepareThreshold")
_CHOICES = {
    "target_session_attrs": ("any", "read-write", "primary"),  # A standby takes no writes.
    "load_balance_hosts": ("disable", "random"),
    "pgbouncer": (*_YES, *_NO),
    "pool_mode": ("transaction", "session"),
    **dict.fromkeys(_CACHES, ("0",)),
    **tls.CHOICES,
}
_VERIFY = "To prove who the server is, put sslmode=verify-full and sslrootcert=FILE (or system) in its place."
_REMOVE = "Remove it."
# What the driver cannot do. Each has the values that ask for nothing more than it does, and some advice.
_UNSUPPORTED: dict[str, tuple[tuple[str, ...], str]] = {
    "channel_binding": (("disable", "prefer"), _VERIFY),
    "gssencmode": (("disable", "prefer"), _VERIFY),
    "require_auth": ((), _VERIFY),
    "sslfactory": ((), _VERIFY),
    "requirepeer": ((), "Protect the socket's folder by its permissions."),
    "sslcrldir": ((), "Join the lists in one file, and name it with sslcrl."),
    "sslidentity": ((), "Give the certificate and its key as PEM files, with sslcert and sslkey."),
    "sslcertmode": (("allow",), _REMOVE),
    "sslsni": (("1",), _REMOVE),
    "sslcompression": (("0",), _REMOVE),
    "gssdelegation": (("0",), _REMOVE),
    "replication": (_NO, _REMOVE),
    "client_encoding": (("utf8", "utf-8", "unicode", "auto"), _REMOVE),
    "min_protocol_version": (("3.0",), _REMOVE),
    "max_protocol_version": (("3.0", "3.2", "latest"), _REMOVE),
    **dict.fromkeys(("sslkeylogfile", "scram_client_key", "scram_server_key"), ((), _REMOVE)),
    **dict.fromkeys(
        ("oauth_issuer", "oauth_client_id", "oauth_client_secret", "oauth_scope"), ((), "Use a password.")
    ),
    **dict.fromkeys(
        ("pool_timeout", "socket_timeout", "socketTimeout", "command_timeout"),
        ((), "Remove it: NINEFOLD_DATABASE_SECONDS sets the deadlines."),
    ),
}
_LABELS = ("supa", "workaround", "uselibpqcompat")  # Supabase and Vercel add the first two.
_MILLISECONDS = {"us": 0.001, "": 1, "ms": 1, "s": 1000, "min": 60_000, "h": 3_600_000, "d": 86_400_000}


@dataclass(frozen=True, repr=False)  # It holds passwords.
class ConnectOptions:
    hosts: list[tuple[str | None, int | None]]  # None leaves it to PGHOST, PGPORT and the defaults.
    shuffles_hosts: bool
    connect_seconds: float | None  # For each host.
    for_asyncpg: dict[str, str]
    tls: dict[str, str]
    keepalives: dict[str, int]
    routing: str  # The part of `options` that a provider's proxy reads, such as "endpoint=…".
    settings: dict[str, str]  # PostgreSQL's own.
    timeouts: dict[str, int]  # The two that the service sets too, in milliseconds. 0 is no limit.
    is_pooled: bool | None  # None if it must be found out.
    most_connections: int | None


def refusal(option: str, fault: str) -> SetupError:
    return SetupError(f"NINEFOLD_DATABASE_URL: {option} {fault}")


def read_options(url: URL) -> ConnectOptions:
    given = _of_url(url)
    given = _of_service(given) | given
    inherited = {name: value for name, variable in _VARIABLES.items() if (value := os.environ.get(variable))}
    _refuse_what_cannot_work(given, inherited)
    try:
        secured = tls.take_parameters(given, inherited)
    except tls.BadOption as error:
        raise refusal(*error.args) from None
    for name in (*_UNSUPPORTED, *_LABELS):
        given.pop(name, None)
    routing, in_options = _split_options(given.pop("options", ""))
    if schema := given.pop("schema", None):
        given["search_path"] = '"{}"'.format(schema.replace('"', '""'))
    named = {"application_name": given.pop("fallback_application_name", "ninefold")}
    # Each of these takes its own options out of `given`, and PostgreSQL's settings are what remains.
    hosts, is_pooled = _take_hosts(given, secured.get("sslmode")), _take_pooling(given)
    shuffles_hosts = given.pop("load_balance_hosts", None) == "random"
    seconds = _take_number(given, "connect_timeout")
    for_asyncpg = {name: given.pop(name) for name in _FOR_ASYNCPG if name in given}
    keepalives = {name: number for name in KEEPALIVES if (number := _take_number(given, name)) is not None}
    limits = [_take_number(given, name, least=2) for name in ("connection_limit", "pool_max_conns")]
    settings = {
        name: value
        for name, value in (named | in_options | given).items()
        # A commit must reach the disk, and the server's own setting may be stronger still.
        if not (name.lower() == "synchronous_commit" and value.lower() in _NO)
    }
    timeouts = {
        name: _milliseconds(name, settings.pop(name, "0"))
        for name in ("statement_timeout", "idle_in_transaction_session_timeout")
    }
    return ConnectOptions(
        hosts=hosts,
        shuffles_hosts=shuffles_hosts,
        connect_seconds=5 if seconds is None else seconds or None,
        for_asyncpg=for_asyncpg,
        tls=secured,
        keepalives=keepalives,
        routing=routing,
        settings=settings,
        timeouts=timeouts,
        is_pooled=is_pooled,
        most_connections=min(filter(None, limits), default=None),
    )


def _of_url(url: URL) -> dict[str, str]:
    """As in libpq, an option wins over the same part of the address."""
    given: dict[str, str] = {}
    for written, values in url.normalized_query.items():
        name = _ALIASES.get(written, written)
        if name in given or (len(set(values)) > 1 and name not in ("host", "port")):
            raise refusal(written, "is given twice. Keep one.")
        given[name] = ",".join(values) if name in ("host", "port") else values[0]
    parts = {"user": url.username, "password": url.password, "dbname": url.database}
    parts |= {"host": url.host, "port": None if url.port is None else str(url.port)}
    return {name: part for name, part in parts.items() if part} | given


def _of_service(given: dict[str, str]) -> dict[str, str]:
    """asyncpg would pass over a service that is missing, and the options in it that it does not know."""
    file = given.pop("servicefile", None) or os.environ.get("PGSERVICEFILE") or "~/.pg_service.conf"
    if not (service := given.pop("service", None)):
        return {}
    services = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        services.read(Path(file).expanduser(), encoding="utf-8")
        return dict(services[service])
    except (configparser.Error, KeyError, RuntimeError, ValueError):
        raise refusal("service", f"names {service}, which cannot be read from {file}.") from None


def _refuse_what_cannot_work(given: dict[str, str], inherited: dict[str, str]) -> None:
    for name, value in (inherited | given).items():
        source = name if name in given else f"{name} (from {_VARIABLES[name]})"
        if "\0" in value:
            raise refusal(source, "holds a NUL character.")
        if name in _CHOICES and value not in _CHOICES[name]:
            raise refusal(source, f"must be one of: {', '.join(_CHOICES[name])}.")
        if name in _UNSUPPORTED and value.lower() not in _UNSUPPORTED[name][0]:
            harmless, advice = _UNSUPPORTED[name]
            but = f", except as {' or '.join(harmless)}" if harmless else ""
            raise refusal(source, f"is not supported{but}. {advice}")


def _take_hosts(given: dict[str, str], sslmode: str | None) -> list[tuple[str | None, int | None]]:
    hosts = [_host_and_port(each) for each in given.pop("host", "").split(",")]
    if addresses := given.pop("hostaddr", None):
        is_named = any(host for host, _ in hosts)
        if is_named and sslmode == "verify-full":
            raise refusal("hostaddr", "cannot be used beside a host with sslmode=verify-full. Remove it.")
        if is_named and len(hosts) != len(addresses.split(",")):
            raise refusal("hostaddr", "needs one address for each host.")
        hosts = [(each, hosts[number % len(hosts)][1]) for number, each in enumerate(addresses.split(","))]
    ports = given.pop("port", "").split(",")
    if len(ports) not in (1, len(hosts)):
        raise refusal("port", "needs one number, or one for each host.")
    found = [(host, own or ports[number % len(ports)]) for number, (host, own) in enumerate(hosts)]
    if any(port and not (port.isdecimal() and 0 < int(port) < 65536) for _, port in found):
        raise refusal("port", "must be a number from 1 to 65535.")
    return [(host or None, int(port) if port else None) for host, port in found]


def _host_and_port(text: str) -> tuple[str, str]:
    found = re.fullmatch(r"(\[.+\]|[^:]*)(?::(\d*))?", text)  # A bare IPv6 address does not match.
    return (found[1].strip("[]"), found[2] or "") if found else (text, "")


def _take_pooling(given: dict[str, str]) -> bool | None:
    mode, says_pgbouncer = given.pop("pool_mode", None), given.pop("pgbouncer", None) in _YES
    caches = [given.pop(name) for name in _CACHES if name in given]
    return True if says_pgbouncer or caches or mode == "transaction" else False if mode else None


def _take_number(given: dict[str, str], name: str, least: int = 0) -> int | None:
    if (text := given.pop(name, None)) is None:
        return None
    if not (re.fullmatch(r"[0-9]{1,9}", text) and int(text) >= least):
        raise refusal(name, f"must be a whole number, {least} or more.")
    return int(text)


def _milliseconds(name: str, text: str) -> int:
    found = re.fullmatch(r"([0-9]{1,10}(?:\.[0-9]+)?) *(\w*)", text)
    if not found or found[2] not in _MILLISECONDS:
        raise refusal(name, "must be a time, such as 5000 or 5s.")
    return math.ceil(float(found[1]) * _MILLISECONDS[found[2]])


def _split_options(text: str) -> tuple[str, dict[str, str]]:
    """A pooler may drop `options` without a word, so its settings are made after connecting."""
    routing, settings = [], {}
    words = iter(re.findall(r"(?:\\.|\S)+", text))
    for word in words:
        if not word.startswith("-"):
            routing.append(word)
            continue
        name, is_set, value = re.sub(r"\\(.)", r"\1", word[2:] or next(words, "")).partition("=")
        if not (word.startswith(("-c", "--")) and name and is_set):
            raise refusal("options", "must give each setting as -c name=value.")
        settings[name.replace("-", "_").lower()] = value
    return " ".join(routing), settings
