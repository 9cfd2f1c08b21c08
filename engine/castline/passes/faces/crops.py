"""Aligned crops as the library stores them."""

import io

from PIL import Image

from castline.model.arrays import Bytes


def to_jpeg(crop: Bytes) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(crop).save(buffer, "JPEG", quality=85)
    return buffer.getvalue()
