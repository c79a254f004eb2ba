"""Encrypts tenants' own keys for providers, and their connections and channels, with Fernet.

Each of the operator's secrets gives one Fernet key. The first one encrypts, and all of them decrypt. The
tenant's and the provider's names are encrypted with the key, so a value copied to another row is useless.
"""

import base64
from collections.abc import Sequence

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from ninefold.errors import RequestError

_OFF = "Connections, channels and provider keys are off. Set NINEFOLD_ENCRYPTION_KEYS to turn them on."


def channel_name(name: str) -> str:
    """The name under which a channel is encrypted. No provider can have it."""
    return f"channels/{name}"


class KeyCipher:
    def __init__(self, secrets: Sequence[str] = ()) -> None:
        self._fernet = MultiFernet(map(_fernet_from, secrets)) if secrets else None

    def encrypt(self, tenant: str, provider: str, api_key: str) -> str:
        if self._fernet is None:
            raise RequestError("encryption_off", _OFF)
        return self._fernet.encrypt(f"{tenant} {provider} {api_key}".encode()).decode()

    def decrypt(self, tenant: str, provider: str, stored: str) -> str | None:
        """None if none of today's secrets encrypted it for this tenant and provider."""
        try:
            text = self._fernet.decrypt(stored).decode() if self._fernet else ""
        except InvalidToken:
            return None
        whose = f"{tenant} {provider} "
        return text.removeprefix(whose) if text.startswith(whose) else None


def _fernet_from(secret: str) -> Fernet:
    derived = HKDF(SHA256(), length=32, salt=None, info=b"ninefold provider keys").derive(secret.encode())
    return Fernet(base64.urlsafe_b64encode(derived))
