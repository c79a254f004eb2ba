"""A URL's TLS options, under libpq's names. One that asks for a check is never left without effect."""

import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

_MODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")
_VERSIONS = ("TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3")
# How other drivers, and old versions of libpq, ask for a mode. "" asks for nothing.
_SPELLINGS: dict[str, dict[str, str]] = {
    "sslmode": {mode: mode for mode in _MODES}
    | {"no-verify": "require", "verify_ca": "verify-ca", "verify_full": "verify-full"},
    "ssl": {mode: mode for mode in _MODES}
    | dict.fromkeys(("true", "True", "1", "on", "no-verify"), "require")
    | dict.fromkeys(("false", "False", "0", "off"), "disable"),
    "requiressl": {"1": "require", "0": ""},
    "sslaccept": {"strict": "verify-full", "accept_invalid_certs": ""},
}

PARAMETERS = (
    "sslmode",
    "sslrootcert",
    "sslcrl",
    "sslcert",
    "sslkey",
    "sslpassword",
    "sslnegotiation",
    "ssl_min_protocol_version",
    "ssl_max_protocol_version",
)
CHOICES = {name: tuple(spellings) for name, spellings in _SPELLINGS.items()} | {
    "sslnegotiation": ("postgres", "direct"),
    "ssl_min_protocol_version": _VERSIONS,
    "ssl_max_protocol_version": _VERSIONS,
}


class BadOption(Exception):
    """Its args are the option's name and the rest of a sentence."""


def take_parameters(given: dict[str, str], inherited: Mapping[str, str]) -> dict[str, str]:
    """Takes the TLS options out of `given`. They win over the `inherited` ones, of the environment."""
    own = {name: given.pop(name) for name in (*PARAMETERS, *_SPELLINGS) if name in given}
    found = {name: value for name, value in {**inherited, **own}.items() if name in PARAMETERS}
    mode = _mode(own) or _mode(inherited)
    if own.get("sslaccept") == "strict":
        found.setdefault("sslrootcert", "system")
    if found.get("sslrootcert") == "system":
        # Anybody can get a certificate from a public authority, so only the name in it proves anything.
        if mode not in (None, "verify-full"):
            raise BadOption("sslrootcert=system", f"needs sslmode=verify-full, and the mode is {mode}.")
        mode = "verify-full"
    if mode == "disable" and not _mode(own):
        for name in sorted(own.keys() & {"sslrootcert", "sslcrl", "sslcert"}):
            raise BadOption(name, "would have no effect, as PGSSLMODE is disable. Put sslmode in the URL.")
    for name in ("sslrootcert", "sslcrl"):
        if name in own and mode in ("allow", "prefer"):
            raise BadOption(name, f"would not be checked with sslmode={mode}. Use sslmode=verify-full.")
        if name in own and mode in (None, "require"):
            mode = "verify-ca"
    if found.get("sslnegotiation") == "direct" and mode not in _MODES[3:]:
        raise BadOption("sslnegotiation=direct", "needs sslmode=require or a stricter mode.")
    if mode in _MODES[4:] and "sslrootcert" not in found and not _default_file("root.crt"):
        raise BadOption(
            f"sslmode={mode}", "needs sslrootcert: the file of the server's authority, or system."
        )
    if mode != "disable":
        context(found)
    return found | ({"sslmode": mode} if mode else {})


def context(parameters: Mapping[str, str]) -> ssl.SSLContext:
    """For `sslrootcert=system`, which asyncpg lacks. Making one also finds the option whose file is bad."""
    made = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    made.set_alpn_protocols(["postgresql"])
    if (root := parameters.get("sslrootcert")) == "system":
        made.load_default_certs()
    elif root:
        with _reading("sslrootcert", root):
            made.load_verify_locations(root)
    if revoked := parameters.get("sslcrl"):
        with _reading("sslcrl", revoked):
            made.load_verify_locations(revoked)
        made.verify_flags |= ssl.VERIFY_CRL_CHECK_CHAIN
    if certificate := parameters.get("sslcert"):
        key = parameters.get("sslkey") or _default_file("postgresql.key")
        with _reading("sslcert", f"{certificate} as the client's certificate, with sslkey and sslpassword"):
            made.load_cert_chain(certificate, key, lambda: parameters.get("sslpassword", ""))
    least = parameters.get("ssl_min_protocol_version", "TLSv1.2")
    made.minimum_version = ssl.TLSVersion[least.replace(".", "_")]
    if most := parameters.get("ssl_max_protocol_version"):
        if most < least:
            raise BadOption(
                "ssl_max_protocol_version", f"is below ssl_min_protocol_version, which is {least}."
            )
        made.maximum_version = ssl.TLSVersion[most.replace(".", "_")]
    return made


def _mode(options: Mapping[str, str]) -> str | None:
    """The strictest that is asked for."""
    asked = {
        f"{name}={options[name]}": mode
        for name, spellings in _SPELLINGS.items()
        if name in options and (mode := spellings[options[name]])
    }
    if "disable" in asked.values() and len(set(asked.values())) > 1:
        raise BadOption(" and ".join(asked), "contradict each other. Keep one.")
    return max(asked.values(), key=_MODES.index, default=None)


def _default_file(name: str) -> Path | None:
    try:
        path = Path.home() / ".postgresql" / name
        return path if path.is_file() else None
    except (RuntimeError, OSError):  # A container's user may have no home.
        return None


@contextmanager
def _reading(option: str, what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadOption(option, f"cannot be used: reading {what} failed: {error.strerror}.") from None
