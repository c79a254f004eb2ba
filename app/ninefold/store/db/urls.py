"""Reads a database's URL as people paste it. No message here quotes a part that could be the password."""

import re
import sqlite3
from pathlib import Path
from urllib.parse import parse_qsl, unquote

from sqlalchemy import URL, exc, make_url

from ninefold.errors import SetupError
from ninefold.store.db.options import read_options, refusal

_SCHEME = re.compile(r"postgres(ql)?(\+\w+)?://")
_HOST = r"(\[[^\]@/]+\]|[^\[\]:,/?@]*)(:\d*)?"
_ADDRESS = re.compile(rf"((?P<login>.*)@)?(?P<hosts>{_HOST}(,{_HOST})*)(/(?P<database>[^?@]*))?", re.DOTALL)
_QUERY = re.compile(r"&*([\w.-]+(=.*|&.*)?)?", re.DOTALL)
_ENCODE = "In a password, write @ as %40, / as %2F, ? as %3F and & as %26."


def parse_url(text: str) -> URL:
    """Raises SetupError for whatever can be seen to be wrong without a connection."""
    if scheme := _SCHEME.match(text):
        url = _postgresql_url(text[scheme.end() :])
        read_options(url)
        return url
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        url = URL.create("unreadable")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        if not (folder := Path(str(url.database)).parent).is_dir():
            raise SetupError(f"NINEFOLD_DATABASE_URL: there is no folder {folder}")
        if sqlite3.sqlite_version_info < (3, 35):  # It brought RETURNING.
            found = ".".join(map(str, sqlite3.sqlite_version_info))
            raise SetupError(
                f"NINEFOLD_DATABASE_URL: this Python has SQLite {found}, and 3.35 or later is needed. "
                "Use a Python with a newer one, or PostgreSQL."
            )
        return url.set(drivername="sqlite+aiosqlite")
    raise SetupError("NINEFOLD_DATABASE_URL must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME")


def place_of(url: URL) -> str:
    """The URL as a message may show it."""
    shown = url.set(query={}).render_as_string()
    return shown + "".join(f" on {hosts}" for hosts in url.normalized_query.get("host", ()))


def _postgresql_url(text: str) -> URL:
    """SQLAlchemy's own parser takes one host, and can mistake the end of a password for that host."""
    address, query = _split(text)
    options: dict[str, list[str]] = {}
    for name, value in parse_qsl(query, keep_blank_values=True):
        is_bare = name in query.split("&")  # It may be the rest of a password with an `&` in it.
        if not re.fullmatch(r"[\w.-]+", name) or (is_bare and "password=" in query):
            raise SetupError(f"NINEFOLD_DATABASE_URL: an option's name cannot be read. {_ENCODE}")
        if is_bare:
            raise refusal(name, f"needs a value, as in {name}=…")
        if value:
            options.setdefault(name, []).append(value)
    user, _, password = map(unquote, (address["login"] or "").partition(":"))
    password = options.pop("password", [password])[-1]  # The log's redactor looks for it in `url.password`.
    host, port = None, None
    if one := re.fullmatch(r"([\w.-]+)(?::(\d+))?", address["hosts"]):
        host, port = one[1], int(one[2]) if one[2] else None
    elif address["hosts"]:
        options.setdefault("host", [unquote(address["hosts"])])
    database = unquote(address["database"] or "")
    return URL.create("postgresql", user or None, password or None, host, port, database or None, options)


def _split(text: str) -> tuple[re.Match[str], str]:
    """The address and the query. A password may hold a `?` too, so each one is tried in turn."""
    for mark in re.finditer(r"\?|\Z", text):
        address, query = _ADDRESS.fullmatch(text[: mark.start()]), text[mark.end() :]
        # In `me:a@b/c@d`, the host could be `b` or `d`.
        if address and _QUERY.fullmatch(query) and not re.search("@.*/", address["login"] or ""):
            return address, query
    raise SetupError(f"NINEFOLD_DATABASE_URL: its hosts, ports or options cannot be read. {_ENCODE}")
