"""Makes the copy of a photo that a provider gets: upright, and without metadata.

Only a photo that must be turned is decoded. Any other keeps its picture's own bytes.
"""

import asyncio
import io
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any

from PIL import ExifTags, Image, ImageDraw, JpegImagePlugin, PngImagePlugin, WebPImagePlugin

from ninefold.domain.attachments import MOST_BYTES, File, data_url
from ninefold.domain.image_metadata import (
    EXIF_START,
    PNG_COLOURS,
    Damaged,
    png_blocks,
    separate,
    shows_signs_of_metadata,
)

MOST_PIXELS = 25_000_000  # That are decoded. A file of a few bytes can claim any size.
_SCAN = b"\xff\xda"  # In a JPEG.
_MOST_SCANS = 50  # A progressive JPEG has about ten, and each is a pass over the whole picture.

# One thread for each job bounds the memory, and a photo that needs no turn never waits for one that does.
_STRIPPING = ThreadPoolExecutor(1, "strip-photo")
_TURNING = ThreadPoolExecutor(1, "turn-photo")

_TURNS = {  # By EXIF's orientation.
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_XMP_ORIENTATION = re.compile(rb"""tiff:Orientation(?:=["']|>)(\d)""")
_DECODERS: dict[str, type[Any]] = {
    "image/jpeg": JpegImagePlugin.JpegImageFile,
    "image/png": PngImagePlugin.PngImageFile,
    "image/webp": WebPImagePlugin.WebPImageFile,
}


async def outgoing_url(photo: File) -> bytes:
    loop = asyncio.get_running_loop()
    url, turn = await loop.run_in_executor(_STRIPPING, _stripped, photo)
    if turn is None:
        return url
    return await loop.run_in_executor(_TURNING, _turned, photo._replace(url=url), turn)


def _stripped(photo: File) -> tuple[bytes, Image.Transpose | None]:
    """Its URL without metadata, and the turn that the metadata asked for."""
    content = photo.content
    try:
        picture, metadata = separate(content, photo.media_type)
    except Damaged:
        return _notice() if shows_signs_of_metadata(content) else photo.clean_url, None
    url = photo.clean_url if picture == content else data_url(photo.media_type, picture)
    return url, _TURNS.get(_orientation(metadata))


def _orientation(metadata: list[bytes]) -> int:
    """The first EXIF block decides, and else XMP."""
    if found := next(filter(None, map(EXIF_START.search, metadata)), None):
        with suppress(Exception):  # Pillow raises errors of many kinds for a bad file.
            exif = Image.Exif()
            exif.load(found.string[found.start() :][: 2**16])
            return int(exif[ExifTags.Base.Orientation])
    in_xmp = next(filter(None, map(_XMP_ORIENTATION.search, metadata)), None)
    return int(in_xmp[1]) if in_xmp else 1


def _turned(photo: File, turn: Image.Transpose) -> bytes:
    """It has no metadata by now, so one that cannot be decoded is safe to send as it is."""
    content = photo.content
    with suppress(Exception), _DECODERS[photo.media_type](io.BytesIO(content)) as stored:
        if stored.width * stored.height > MOST_PIXELS and _is_read_line_by_line(stored, content):
            scale = 2 if stored.width * stored.height <= 3 * MOST_PIXELS else 4
            stored.draft(None, (stored.width // scale, stored.height // scale))  # It is decoded at that size.
        is_slow = stored.format == "JPEG" and content.count(_SCAN) > _MOST_SCANS
        if is_slow or stored.width * stored.height > MOST_PIXELS:
            return photo.url
        options, picture = _options_like(stored, content), stored.transpose(turn)
        stored.close()
        while True:
            picture.save(file := io.BytesIO(), stored.format, **options)
            # A request's share of memory was taken by the stored size, so the copy may not be far larger.
            if file.tell() <= min(4 * photo.size + 1_000_000, MOST_BYTES):
                return data_url(photo.media_type, file.getvalue())
            picture = picture.resize((picture.width // 2, picture.height // 2))
    return photo.url


def _is_read_line_by_line(stored: Any, content: bytes) -> bool:
    """Only a JPEG with all its colours in one scan is. Any other takes the memory of its full size."""
    if stored.format != "JPEG" or "progressive" in stored.info or content.count(_SCAN) != 1:
        return False
    return bool(content[content.index(_SCAN) + 4] == stored.layers)


def _options_like(stored: Any, content: bytes) -> dict[str, Any]:
    """To save a picture with the colours and about the quality that it had."""
    options = {"icc_profile": stored.info.get("icc_profile")}
    if stored.format == "JPEG":
        return options | {"qtables": stored.quantization, "subsampling": JpegImagePlugin.get_sampling(stored)}
    if stored.format == "WEBP":
        return options | {"lossless": b"VP8L" in content, "quality": 90, "method": 0}
    colours = PngImagePlugin.PngInfo()
    for _, block in png_blocks(content):
        if block[4:8] in PNG_COLOURS:
            colours.add(block[4:8], block[8:-4])
    return options | {"pnginfo": colours}


@cache
def _notice() -> bytes:
    """It takes a damaged photo's place. It is a picture, because the request has a slot only for a URL."""
    picture, file = Image.new("L", (512, 128), "white"), io.BytesIO()
    words = "The user's image is damaged,\nand cannot be shown here."
    ImageDraw.Draw(picture).text((16, 24), words, font_size=32)
    picture.save(file, "PNG")
    return data_url("image/png", file.getvalue())
