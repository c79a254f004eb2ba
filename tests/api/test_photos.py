"""A provider gets a photo upright and without metadata, and the stored file stays as it was posted."""

import base64
import io
import random
import re
import zlib
from pathlib import Path

import pytest
from PIL import ExifTags, Image, ImageChops, ImageCms, ImageOps, ImageStat, PngImagePlugin

from tests.support.client import Client, at
from tests.support.configs import write_config
from tests.support.files import data_url
from tests.support.judge import attachments_in
from tests.support.marks import on_one_database
from tests.support.model import user

pytestmark = on_one_database

SECRET = b"12 Secret Street"
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def picture(mode="RGB", size=(64, 32)):
    """Each corner has a colour of its own."""
    corners = Image.frombytes("RGB", (2, 2), bytes([255, 0, 0, 0, 255, 0, 0, 0, 255, 255, 255, 255]))
    return corners.resize(size, Image.Resampling.NEAREST).convert(mode)


def exif(orientation=1):
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = orientation
    tags.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSAreaInformation] = SECRET
    return tags.tobytes()


def saved(kind, image=None, **options):
    (image or picture()).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def opened(content):
    return Image.open(io.BytesIO(content))


def segment(marker, data):
    return bytes([0xFF, marker]) + (len(data) + 2).to_bytes(2) + data


def png_chunk(name, data):
    return len(data).to_bytes(4) + name + data + zlib.crc32(name + data).to_bytes(4)


def part(content):
    return {"type": "image_url", "image_url": data_url(content)}


@pytest.fixture
def api(serve):
    return serve(agent={"attachments": ["image"]})


@pytest.fixture
def sent(api, model):
    """What the provider gets of a file."""

    def send(content):
        api.ask([part(content)])
        return base64.b64decode(attachments_in(model.requests[-1])[0]["image_url"].partition(",")[2])

    return send


def assert_upright(got, given):
    wanted = ImageOps.exif_transpose(opened(given)).convert("RGBA")
    assert (SECRET in got, dict(opened(got).getexif()), opened(got).size) == (False, {}, wanted.size)
    assert max(ImageStat.Stat(ImageChops.difference(opened(got).convert("RGBA"), wanted)).mean) < 8


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_every_orientation_arrives_upright_with_its_colours(sent, kind):
    for orientation in range(1, 9):
        got = sent(given := saved(kind, exif=exif(orientation), icc_profile=PROFILE))
        assert_upright(got, given)
        assert (opened(got).format, opened(got).info["icc_profile"]) == (kind, PROFILE)


def test_other_kinds_of_pixels_are_turned_too(sent):
    half_clear = picture("RGBA")
    half_clear.putalpha(128)
    for given in [
        saved("JPEG", picture("CMYK"), exif=exif(6)),
        saved("JPEG", picture("L"), exif=exif(6), progressive=True),
        saved("JPEG", xmp=b'<x tiff:Orientation="8">' + SECRET),
        saved("PNG", picture("P"), exif=exif(6), transparency=0),
        saved("PNG", half_clear, exif=exif(6)),
        saved("WEBP", half_clear, exif=exif(6), lossless=True),
    ]:
        assert_upright(sent(given), given)
    (gamma := PngImagePlugin.PngInfo()).add(b"gAMA", (100_000).to_bytes(4))
    assert opened(sent(saved("PNG", exif=exif(6), pnginfo=gamma))).info == {"gamma": 1}


def test_an_upright_photo_loses_its_metadata_and_not_a_byte_of_its_picture(sent):
    jpeg, png, gif = (saved(kind) for kind in ("JPEG", "PNG", "GIF"))
    progressive, preview = saved("JPEG", progressive=True), saved("JPEG", comment=SECRET)
    with_preview = segment(0xE0, jpeg[6:18] + b"\x02\x03" + SECRET.ljust(18))
    (words := PngImagePlugin.PngInfo()).add_text("Place", SECRET.decode(), zip=True)
    words.add_itxt("XML:com.adobe.xmp", SECRET.decode())
    frames = {"save_all": True, "append_images": [picture().rotate(180)], "loop": 0}
    for clean, given in [
        *((each, each) for each in (jpeg, png, gif, saved("WEBP"), saved("WEBP", **frames))),
        *((each, each + SECRET + preview) for each in (jpeg, png, gif, saved("WEBP"))),
        (jpeg, saved("JPEG", exif=exif(), xmp=SECRET, comment=SECRET)),
        (
            jpeg,
            jpeg[:2] + with_preview + segment(0xE2, preview) + b"\0\0" + segment(0xED, SECRET) + jpeg[20:],
        ),
        (jpeg[:-9], saved("JPEG", exif=exif(6))[:-9]),  # It is cut short, and so cannot be turned.
        (progressive, progressive[:-2] + segment(0xFE, SECRET) + progressive[-2:]),
        (png, saved("PNG", exif=exif(), pnginfo=words)),
        (png, png[:-12] + png_chunk(b"prVt", SECRET) + png_chunk(b"tEXt", b"a\0" + SECRET) + png[-12:]),
        (saved("GIF", **frames), saved("GIF", comment=SECRET, **frames)),
        (saved("WEBP", icc_profile=PROFILE), saved("WEBP", icc_profile=PROFILE, exif=exif(), xmp=SECRET)),
    ]:
        assert sent(given) == clean


def test_the_stored_file_is_unchanged(api, model):
    run = api.ask([part(given := saved("JPEG", exif=exif(6)))])
    [listed] = api.read(at(run))["messages"][0]["attachments"]
    assert api.get(at(run, f"/attachments/{listed['id']}")).content == given
    assert (api.transcript(run)[0], api.replay(run)["ok"]) == (user([part(given)]), True)
    api.replay(run, mode="rerun")
    first, rerun = map(attachments_in, model.requests)
    assert first == rerun and base64.b64encode(given).decode() not in str(rerun)


def test_a_damaged_file_goes_as_it_is_unless_it_may_hold_metadata(sent):
    beginnings = [
        b"\xff\xd8\xff",
        b"\xff\xd8\xff\xe0",
        b"\x89PNG\r\n\x1a\n",
        b"GIF89a",
        b"RIFF\0\1\0\0WEBPVP8 ",
    ]
    for beginning in beginnings:
        for padding in (bytes(100_000), b"x" * 100_000, random.Random(0).randbytes(100_000)):
            assert sent(beginning + padding) == beginning + padding
        for metadata in (exif(), segment(0xFE, SECRET), png_chunk(b"tEXt", SECRET)):
            got = sent(beginning + bytes(100) + metadata)
            assert (SECRET in got, opened(got).size) == (False, (512, 128))


def test_a_size_that_a_file_claims_takes_little_memory(spawn, model, tmp_path):
    write_config(tmp_path, model.url, agent='attachments = ["image"]')
    api = Client((server := spawn().ready()).url).tenant("acme")

    def claiming(side, **options):
        jpeg = saved("JPEG", exif=exif(6), **options)
        place = jpeg.index(b"\xff\xc2" if options else b"\xff\xc0") + 5
        return jpeg[:place] + side.to_bytes(2) * 2 + jpeg[place + 4 :]

    def peak():
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024

    large = saved("JPEG", picture("L", (8000, 6000)), exif=exif(6))
    huge_png = saved("PNG", Image.new("1", (20_000, 20_000)), exif=exif(6))
    before, sizes = peak(), []
    for given in (large, claiming(60_000), claiming(16_000, progressive=True), huge_png):
        api.ask([part(given)])
        got = base64.b64decode(attachments_in(model.requests[-1])[0]["image_url"].partition(",")[2])
        assert SECRET not in got
        sizes += [opened(got).size] if given is large else []
    assert (sizes, peak() - before < 200_000_000) == ([(3000, 4000)], True)
