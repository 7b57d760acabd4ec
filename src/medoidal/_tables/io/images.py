"""Reading and writing images as arrays of pixels."""

import io
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from medoidal._runtime.arrays import Array

MAX_PIXELS = 150_000_000  # Just under the size at which Pillow itself refuses an image.
# A lossy format would blur the segments into thousands of colours.
_FORMATS = {".png": "PNG", ".tif": "TIFF", ".tiff": "TIFF", ".bmp": "BMP"}


def read_image(path: Path) -> tuple[Array, Array | None]:
    """The upright image as 8-bit RGB, and its opacity if it has any transparency."""
    too_large = f"{path} has over {MAX_PIXELS // 10**6} million pixels, the limit. Shrink it."
    with path.open("rb") as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        try:
            opened = Image.open(stream)
            if opened.width * opened.height > MAX_PIXELS:
                raise ValueError(too_large)
            image = ImageOps.exif_transpose(opened)
        except Image.DecompressionBombError:
            raise ValueError(too_large) from None
        except UnidentifiedImageError:
            raise ValueError(f"{path} is not an image.") from None
        except (OSError, SyntaxError) as error:
            raise ValueError(f"{path} is a damaged image: {error}.") from error
    if image.mode.startswith(("I", "F")):  # Pillow would clip deep greys to white.
        grey = np.nan_to_num(np.asarray(image, np.float32))
        image = Image.fromarray((255 * (grey - grey.min()) / (np.ptp(grey) or 1)).astype(np.uint8))
    if not image.has_transparency_data:
        return np.asarray(image.convert("RGB")), None
    pixels = np.asarray(image.convert("RGBA"))
    return pixels[..., :3], pixels[..., 3]


def image_format(path: Path) -> str:
    """The format that a path's suffix asks for."""
    if path.suffix.lower() not in _FORMATS:
        raise ValueError(f"Cannot write {path}: end its name in {', '.join(_FORMATS)}.")
    return _FORMATS[path.suffix.lower()]


def write_image(path: Path, labels: Array, palette: Array, opacity: Array | None) -> None:
    """Write each pixel in its label's colour; if the labels fit, as an image with a palette."""
    if opacity is None and len(palette) <= 256:
        image = Image.fromarray(labels.astype(np.uint8))
        image.putpalette(palette.tobytes())
    else:
        image = Image.fromarray(palette[labels])
        if opacity is not None:
            image.putalpha(Image.fromarray(opacity))
    # On a file, Pillow misses a write that a full disk cuts short.
    image.save(content := io.BytesIO(), image_format(path))
    path.write_bytes(content.getbuffer())
