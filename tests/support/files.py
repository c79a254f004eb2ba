"""Photos and documents, as parts of a user's message."""

import base64
import io
import random

from PIL import Image

PDF = b"%PDF-1.4\n1 0 obj<</Type/Catalog>>endobj\ntrailer<</Root 1 0 R>>\n%%EOF\n"


def photo(size=200, seed=0, kind="PNG"):
    """A real picture of noise. As a PNG, it has about `size` bytes."""
    side, file = int((size / 3) ** 0.5), io.BytesIO()
    picture = Image.frombytes("RGB", (side, side), random.Random(seed).randbytes(3 * side * side))
    picture.save(file, kind, compress_level=0)
    return file.getvalue()


def data_url(content, media_type="image/png"):
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def text(words):
    return {"type": "text", "text": words}


def image(size=200, seed=0):
    return {"type": "image_url", "image_url": data_url(photo(size, seed))}


def document(name="receipt.pdf"):
    return {"type": "document_url", "document_url": data_url(PDF, "application/pdf"), "document_name": name}
