"""Takes quoted mail and the signature out of a mail.

People also answer below a quote, and between its lines, so everything that is not surely old is kept.
"""

import re
from dataclasses import dataclass

_WROTE = re.compile(r"\b(wrote|schrieb|a écrit|escribió|schreef|ha scritto|escreveu)\b")
_BEGINS_A_HEADING = re.compile("(On|Am|Le|El|Op|Il|Em) ")
_ORIGINAL = re.compile(r"(?i)--- ?(original|ursprüngliche|message d'origine|mensaje original).{0,20}---")
_FIELD = re.compile(r"\w[\w -]{0,20}\s?: ")
_FROM = re.compile(r"(From|Von|De|Van|Da)\s?:")
# A date is not enough: a traveller writes "From:", "To:" and "Date:" too.
_SENT = re.compile(r"(Sent|Gesendet|Envoyé|Enviado( el)?|Verzonden|Inviato)\s?:")
_FROM_A_PHONE = re.compile(
    r"(Sent from (my|Outlook|Yahoo|Mail)|Get Outlook for|Von meinem .* gesendet|Gesendet von Outlook"
    r"|Envoyé (de|depuis) mon|Enviado desde (mi|Outlook))( \S+){0,3}"
)
_LOOKED_AT = 300  # The characters of a line.


@dataclass(frozen=True)
class Quotes:
    own_address: str  # In any language, a quote of our mail begins by naming it.
    sender_name: str

    def new_text(self, text: str) -> str:
        lines, kept = text.splitlines(), list[str]()
        for at, whole in enumerate(lines):
            line, following = whole[:_LOOKED_AT].strip(), [each.strip() for each in lines[at + 1 : at + 5]]
            if whole.startswith(">"):
                if not lines[at - 1].startswith(">"):
                    _drop_heading(kept)
            elif separator := _ORIGINAL.search(line):
                kept.append(line[: separator.start()].rstrip("-"))
                break
            elif self._is_header(line, following):
                while kept and _FIELD.match(kept[-1]):
                    kept.pop()
                break
            elif self._is_signature(whole, following):
                break
            elif not _FROM_A_PHONE.fullmatch(line):
                kept.append(whole.rstrip())
                # Some clients do not mark the quote below a heading. It then goes on to the end.
                is_marked = next(filter(None, following), "").startswith(">")
                if not is_marked and "@" in (heading := _heading(kept)) and _BEGINS_A_HEADING.match(heading):
                    _drop_heading(kept)
                    break
        while kept and not kept[-1].strip("_-\\ "):  # Outlook draws a line above its quote.
            kept.pop()
        return re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip()

    def _is_header(self, line: str, following: list[str]) -> bool:
        if _FIELD.match(line) and self.own_address in line.lower():
            return bool(following and _FIELD.match(following[0]))
        return bool(_FROM.match(line)) and any(map(_SENT.match, following))

    def _is_signature(self, line: str, following: list[str]) -> bool:
        """The standard's mark ends in a space. Without that, it may only part two paragraphs."""
        names = self.sender_name.casefold().split()[:1]
        is_signed = any(name in each.casefold() for name in names for each in following[:2])
        return line.strip() == "--" and (line.startswith("-- ") or is_signed)


def _heading(lines: list[str]) -> str:
    """The last lines, if they say who wrote what follows. A client wraps a long heading."""
    if not (lines and lines[-1].endswith((":", "\uff1a"))):
        return ""
    last = [each[:_LOOKED_AT] for each in lines[-3:]]
    begins = (at for at in reversed(range(len(last))) if _BEGINS_A_HEADING.match(last[at]) and all(last[at:]))
    heading = "\n".join(last[next(begins, -1) :])
    return heading if "@" in heading or _WROTE.search(heading.replace("\n", " ")) else ""


def _drop_heading(kept: list[str]) -> None:
    end = len(kept) - (bool(kept) and not kept[-1])
    if heading := _heading(kept[max(end - 3, 0) : end]):
        del kept[end - 1 - heading.count("\n") :]
