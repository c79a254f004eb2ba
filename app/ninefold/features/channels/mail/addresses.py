"""E-mail addresses and Message-IDs, in the only forms that go into a header of ours."""

import re

MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,250}>")
OWN_MESSAGE_ID = re.compile(r"<ninefold\.(\w{1,64})@")

_ADDRESS = re.compile(r"\w[\w.!#$%&'*+/=^`{|}~-]{0,119}@[a-z0-9]([a-z0-9.-]*[a-z0-9])?", re.ASCII)


def plain_address(text: str) -> str | None:
    """It is in lower case and ASCII. None if it is no such address."""
    local, _, domain = text.strip().rpartition("@")
    try:
        address = f"{local}@{domain.encode('idna').decode()}"
    except UnicodeError:
        return None
    # Lowering comes last, as it would turn the Kelvin sign into somebody else's k.
    is_plain = len(address) < 190 and address.isascii() and _ADDRESS.fullmatch(address.lower())
    return address.lower() if is_plain else None


def own_message_id(its_id: str, domain: str) -> str:
    return f"<ninefold.{its_id}@{domain}>"
