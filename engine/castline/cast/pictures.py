"""Opens a photo of any ordinary format and colour mode as upright RGB."""

import warnings
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from castline.cast.folder import UNREADABLE, reading
from castline.errors import PhotoError

register_heif_opener()
# Pillow warns a little short of MAX_PIXELS, which is checked here instead.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)

# Naming the formats keeps a file from reaching those, such as EPS, that run another program.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "BMP", "GIF", "TIFF", "JPEG2000", "PPM")
TIFF_SIGNATURES = (b"II*\0", b"MM\0*")
MAX_PIXELS = 120_000_000
TOO_LARGE = f"over the limit of {MAX_PIXELS // 10**6} million pixels"
WORKING_SIZE = 1280


def open_photo(path: Path, side: int = WORKING_SIZE) -> tuple[Image.Image, int]:
    """The photo, shrunk to at most `side`, and its width as displayed at full size."""
    try:
        with reading(path), _open(path) as stored:
            width, height = stored.size
            if width * height > MAX_PIXELS:
                raise PhotoError(TOO_LARGE)
            stored.draft(None, (side, side))
            ImageOps.exif_transpose(stored, in_place=True)
            photo = _to_rgb(stored)
    except PhotoError:
        raise
    except Image.DecompressionBombError:
        raise PhotoError(TOO_LARGE) from None
    except Exception:  # The readers raise nearly every kind of error on a damaged file.
        raise PhotoError(UNREADABLE) from None
    full_width = max(width, height) if photo.width > photo.height else min(width, height)
    photo.thumbnail((side, side), Image.Resampling.BILINEAR)
    return photo, full_width


def _open(path: Path) -> Image.Image:
    try:
        return Image.open(path, formats=FORMATS)
    except UnidentifiedImageError:
        with path.open("rb") as file:
            if file.read(4) not in TIFF_SIGNATURES:
                raise
            file.seek(0)
            return _float_colour_tiff(file)


def _float_colour_tiff(file: BinaryIO) -> Image.Image:
    """Pillow has no mode for these."""
    limit = {"max_pixels": str(MAX_PIXELS)}
    with av.open(file, "r", "tiff_pipe", limit) as container:
        container.streams.video[0].cctx.options.update(limit)
        return _stretched(next(container.decode(video=0)).to_ndarray()[..., :3])


def _stretched(values: ArrayLike | Image.Image) -> Image.Image:
    """Their range is unstated: 0 to 1, 12 bits in 16, or anything else."""
    levels = np.nan_to_num(np.array(values, np.float32), copy=False, posinf=0, neginf=0)
    levels -= levels.min()
    levels *= 255 / (levels.max() or 1)
    return Image.fromarray(levels.astype(np.uint8))


def _to_rgb(photo: Image.Image) -> Image.Image:
    if photo.mode.startswith(("I", "F")):  # Pillow would clip these.
        photo = _stretched(photo)
    if not photo.has_transparency_data:
        return photo.convert("RGB")
    # What is transparent may hide anything, even another face.
    layer, backdrop = photo.convert("RGBA"), Image.new("RGB", photo.size, "grey")
    backdrop.paste(layer, mask=layer)
    return backdrop
