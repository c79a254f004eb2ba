"""Tells mail that a machine sent from mail that a person wrote, by RFC 3834 and by what servers really do."""

import re
from email.message import EmailMessage

from ninefold.features.channels.adapters import Failure, Report
from ninefold.features.channels.mail.addresses import OWN_MESSAGE_ID

_MAIL_SYSTEM = r"(^|[\s<\"])(mailer[-_. ]?daemon|post[-_]?master)\b|<>"
_NOBODY = r"(^|[\s<\"._+-])(no[-_.]?reply|do[-_.]?not[-_.]?reply|bounces?)([+._-][^@\s]*)?@"
# By the header's name. An empty pattern matches any value.
_SIGNS = {
    "auto-submitted": r"^(?!no\b)",
    "return-path": rf"^$|{_MAIL_SYSTEM}",
    "from": f"{_MAIL_SYSTEM}|{_NOBODY}",
    "precedence": "bulk|list|junk|auto",
    "content-type": "multipart/report",
    "message-id": OWN_MESSAGE_ID.pattern,  # Another Ninefold's, even if a relay has dropped the other signs.
    "subject": (
        r"^complaint about message from [\d.]+$"  # Microsoft's report of spam has no other sign.
        r"|^(auto(matic)?[- ]?(reply|response)|out of (the )?office( auto[- ]?reply)?"
        r"|automatische antwort|abwesenheitsnotiz|réponse automatique|respuesta automática) ?(:|$)"
    ),
    **dict.fromkeys(("list-id", "list-unsubscribe", "list-post", "feedback-type"), ""),
    **dict.fromkeys(("x-autoreply", "x-autorespond", "x-failed-recipients"), ""),
}


def _has(headers: dict[str, str], name: str, pattern: str) -> bool:
    return name in headers and bool(re.search(pattern, headers[name], re.IGNORECASE))


def sign_of_a_machine(headers: dict[str, str]) -> str | None:
    """The name of a header that shows it."""
    return next((name for name, pattern in _SIGNS.items() if _has(headers, name, pattern)), None)


def bounce_in(mail: EmailMessage, headers: dict[str, str], raw: bytes) -> Report | None:
    """Given automatic mail. A notice of a delay, or of somebody's holiday, is no bounce."""
    text = raw.decode(errors="replace")
    if any(part.get_content_type() == "message/delivery-status" for part in mail.walk()):
        has_failed = bool(re.search(r"(?im)^action:\s*failed", text))
    else:
        is_delay = _has(headers, "subject", "delay|warning")
        has_failed = not is_delay and (
            "x-failed-recipients" in headers or _has(headers, "from", _MAIL_SYSTEM)
        )
    returned = re.findall(rf"(?im)^message-id:\s{{0,9}}{OWN_MESSAGE_ID.pattern}", text)
    ours = returned or OWN_MESSAGE_ID.findall(headers.get("in-reply-to", ""))
    return Report(ours[-1], None, Failure("bounced")) if has_failed and ours else None
