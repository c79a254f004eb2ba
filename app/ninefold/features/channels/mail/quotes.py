"""Takes quoted mail and the signature out of a reply.

People also answer below a quote, and between its lines, so everything that is not surely old is kept.
"""

import re

_QUOTED = re.compile(r"[ \t]*>")
# "On Monday, Acme <help@acme.example> wrote:". It has a time or an address, unlike a sentence.
_WROTE_BEGINS = re.compile("(On|Am|Le|El|Op|Il|Em) ")
_WROTE = re.compile(r"(?=.*(\d:\d\d|@)).*\b(wrote|schrieb|a écrit|escribió|schreef|ha scritto|escreveu)\b.*:")
_ORIGINAL = re.compile(
    r"-{2,} ?(original|ursprüngliche|message d'origine|mensaje original).{0,20}-{2,}", re.I
)
_FROM = re.compile(r"(From|Von|De|Van|Da)\s?:")
# A date is not enough: a traveller writes "From:", "To:" and "Date:" too.
_SENT = re.compile(r"(Sent|Gesendet|Envoyé|Enviado( el)?|Verzonden|Inviato|Subject|Betreff|Objet|Asunto)\s?:")
_FROM_A_PHONE = re.compile(
    r"(Sent from (my|Outlook|Yahoo|Mail|Proton)|Get Outlook for|Von meinem .* gesendet|Gesendet von Outlook"
    r"|Envoyé (de|depuis) mon|Enviado desde (mi|Outlook))( \S+){0,3}"
)
_LONGEST_SIGNATURE = 12  # In lines, unless its mark is the exact one.


def new_text(text: str) -> str:
    lines = text.splitlines()
    kept, at = list[str](), 0
    while at < len(lines):
        line = lines[at].strip()
        if heading := _heading_length(lines[at : at + 3]):
            following = next((each for each in lines[at + heading : at + heading + 5] if each.strip()), "")
            if not _QUOTED.match(following):
                break  # The quote has no marks, so it goes on to the end.
            at += heading
            continue
        is_signature = line == "--" and (lines[at] == "-- " or len(lines) - at <= _LONGEST_SIGNATURE)
        is_header = _FROM.match(line) and any(_SENT.match(each.strip()) for each in lines[at + 1 : at + 5])
        if is_signature or is_header or _ORIGINAL.fullmatch(line):
            break
        if not _QUOTED.match(line):
            kept += [] if _FROM_A_PHONE.fullmatch(line[:200]) else [lines[at].rstrip()]
        elif not _QUOTED.match(lines[at - 1]):
            _drop_heading(kept)
        at += 1
    while kept and not kept[-1].strip("_-\\ "):  # Outlook draws a line above its quote.
        kept.pop()
    return re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip()


def _heading_length(lines: list[str]) -> int:
    """How many of these lines say who wrote what follows. A client wraps a long heading."""
    if not _WROTE_BEGINS.match(lines[0].lstrip()):
        return 0
    joined = (" ".join(each[:300].strip() for each in lines[:count]) for count in (1, 2, 3))
    return next((count for count, each in enumerate(joined, 1) if _WROTE.fullmatch(each)), 0)


def _drop_heading(kept: list[str]) -> None:
    """In any other language, a heading is a line with an address that ends in a colon, before a quote."""
    for back in (1, 2):
        if len(kept) >= back and kept[-back].endswith((":", "\uff1a")) and "@" in kept[-back]:
            del kept[-back:]
            return
