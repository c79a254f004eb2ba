"""Takes the metadata out of an image file without decoding it, so that the picture loses nothing.

Each format is a row of blocks. Only those that draw the picture or give its colours are kept. So EXIF, XMP,
comments, previews, private blocks and whatever follows the picture's end are all left out.
"""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Literal, NamedTuple

_Block = tuple[Literal["pixels", "needed", "metadata"], bytes]

_MOST_BLOCKS = 50_000  # It bounds the time that one file takes.

_JPEG_MARKER = re.compile(rb"\xff[^\x00\xff\xd0-\xd7]")
_MOST_STRAY_BYTES = 64  # Some cameras leave a few between two blocks of a JPEG, and decoders skip them.
PNG_COLOURS = (b"gAMA", b"cHRM", b"sRGB", b"cICP")
_PNG_NEEDED = (
    *(b"IHDR", b"PLTE", b"tRNS", b"IEND", b"acTL", b"fcTL", b"fdAT"),
    *(b"iCCP", b"sBIT", b"mDCV", b"cLLI", b"bKGD", b"pHYs", *PNG_COLOURS),
)
_GIF_NEEDED = (b"!\xf9", b"!\xff\x0bNETSCAPE2.0", b"!\xff\x0bICCRGBG1012")
_WEBP_HAS_METADATA = 0b1100  # The flags for EXIF and XMP.

# The header of EXIF's own format, with its first directory in the usual place or near it.
EXIF_START = re.compile(rb"II\*\0.\0\0\0|MM\0\*\0\0\0.", re.DOTALL)
_SIGNS = [
    re.compile(sign, re.DOTALL)
    for sign in (
        *(rb"Exif\0", rb"II\*\0.\0\0\0", rb"MM\0\*\0\0\0", rb"EXIF...\0", rb"eXIf(?:II|MM|Ex)"),
        *(rb"ns\.adobe\.com", rb"xmpmeta", rb"XMP Data", rb"XMP ...\0", rb"Photoshop 3"),
        rb"Xt(?<=\0..(?:tE|zT|iT)Xt)",  # A PNG's text.
        rb"\xff\xfe[\0-\3].[ -~]{8}",  # A JPEG's comment.
        rb"!\xfe.[ -~]{12}",  # A GIF's comment.
    )
]


class Damaged(ValueError):
    """The file's blocks cannot be told apart, or none of them holds a picture."""


class Separated(NamedTuple):
    picture: bytes  # A whole file of the same format.
    metadata: list[bytes]


def separate(content: bytes, media_type: str) -> Separated:
    blocks = list(islice(_READERS[media_type](content), _MOST_BLOCKS))
    if len(blocks) == _MOST_BLOCKS or not any(kind == "pixels" for kind, _ in blocks):
        raise Damaged
    kept = [block for kind, block in blocks if kind != "metadata"]
    if media_type == "image/webp":
        kept.insert(0, b"RIFF%bWEBP" % (sum(map(len, kept)) + 4).to_bytes(4, "little"))
    return Separated(b"".join(kept), [block for kind, block in blocks if kind == "metadata"])


def shows_signs_of_metadata(content: bytes) -> bool:
    """For a damaged file, in which it may be anywhere."""
    return any(sign.search(content) for sign in _SIGNS)


def _take(content: bytes, start: int, size: int) -> bytes:
    if start + size > len(content):
        raise Damaged
    return content[start : start + size]


def _jpeg_blocks(content: bytes) -> Iterator[_Block]:
    yield "needed", content[:2]
    at = 2
    while at < len(content):
        if not (found := _JPEG_MARKER.search(content, at, at + _MOST_STRAY_BYTES)):
            raise Damaged
        at, marker = found.start(), found[0][1]
        if marker == 0xD9:  # The picture's end.
            yield "needed", found[0]
            return
        block = _take(content, at, 2 + int.from_bytes(_take(content, at + 2, 2)))
        at += len(block)
        if marker == 0xDA:  # A scan, whose data goes on until the next marker.
            end = after.start() if (after := _JPEG_MARKER.search(content, at)) else len(content)
            yield "pixels", content[at - len(block) : end]
            at = end
        elif marker == 0xE0 and block.startswith(b"JFIF\0", 4) and len(block) >= 18:
            yield "needed", b"\xff\xe0\0\x10%b\0\0" % block[4:16]  # Without its preview.
        else:
            gives_colours = block.startswith((b"ICC_PROFILE\0", b"Adobe"), 4) and marker in (0xE2, 0xEE)
            yield "needed" if 0xC0 <= marker < 0xE0 or gives_colours else "metadata", block


def png_blocks(content: bytes) -> Iterator[_Block]:
    yield "needed", content[:8]
    at, name = 8, b""
    while at < len(content) and name != b"IEND":
        block = _take(content, at, 12 + int.from_bytes(content[at : at + 4]))
        at, name = at + len(block), block[4:8]
        if not name.isalpha():
            raise Damaged
        yield "pixels" if name == b"IDAT" else "needed" if name in _PNG_NEEDED else "metadata", block


def _webp_blocks(content: bytes) -> Iterator[_Block]:
    at, end = 12, min(8 + int.from_bytes(content[4:8], "little"), len(content))
    while at < end:
        if not (size := int.from_bytes(content[at + 4 : at + 8], "little")):
            raise Damaged
        block = _take(content, at, 8 + size) + b"\0" * (size % 2)
        at, name = at + len(block), block[:4]
        if name == b"VP8X":
            yield "needed", block[:8] + bytes([block[8] & ~_WEBP_HAS_METADATA]) + block[9:]
        elif name in (b"VP8 ", b"VP8L", b"ANMF"):
            yield "pixels", block
        else:
            yield "needed" if name in (b"ALPH", b"ANIM", b"ICCP") else "metadata", block


def _gif_blocks(content: bytes) -> Iterator[_Block]:
    def palette_size(place_of_flags: int) -> int:
        [flags] = _take(content, place_of_flags, 1)
        return 6 << (flags & 7) if flags & 0x80 else 0

    at = 13 + palette_size(10)
    yield "needed", _take(content, 0, at)
    while (kind := content[at : at + 1]) in (b",", b"!"):  # A frame, or an extension.
        start = at
        at += 11 + palette_size(at + 9) if kind == b"," else 2
        while at < len(content) and content[at]:
            at += content[at] + 1
        at += 1
        block = _take(content, start, at - start)
        yield "pixels" if kind == b"," else "needed" if block.startswith(_GIF_NEEDED) else "metadata", block
    yield "needed", b";"


_READERS: dict[str, Callable[[bytes], Iterator[_Block]]] = {
    "image/jpeg": _jpeg_blocks,
    "image/png": png_blocks,
    "image/webp": _webp_blocks,
    "image/gif": _gif_blocks,
}
