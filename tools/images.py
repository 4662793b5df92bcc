"""Decodes, resizes and normalizes an image file into a model input."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

import nnrt
from nnrt.plugin import Array, Operand, format_shape

_MODES = {1: "L", 3: "RGB", 4: "RGBA"}


@dataclass(frozen=True)
class Normalization:
    """(pixel - mean) / std, for pixels of 0 to 255. Each has 1 value, or 1 per channel.

    With `pixel_max=1`, pixels are first divided by 255, as torchvision's mean and std expect.
    Without a `pixel_max`, a mean and std that seem meant for such pixels cause a warning.
    """

    mean: Sequence[float] = (0.0,)
    std: Sequence[float] = (1.0,)
    pixel_max: float | None = None

    def apply(self, pixels: Array) -> Array:
        """Returns the normalized pixels as float32. Channels lie along the last axis."""
        for name, values in (("mean", self.mean), ("std", self.std)):
            if len(values) not in (1, pixels.shape[-1]) or not np.all(np.isfinite(values)):
                raise nnrt.InputError(
                    f"{name} needs 1 or {pixels.shape[-1]} finite values, but is {list(values)}"
                )
        if not all(self.std):
            raise nnrt.InputError("std must not be 0")
        if self.pixel_max is not None and not 0 < self.pixel_max < math.inf:
            raise nnrt.InputError(f"pixel_max must be above 0, but is {self.pixel_max}")
        unit = 255 / (self.pixel_max or 255)
        mean, std = np.array(self.mean) * unit, np.array(self.std) * unit
        self._check_range(pixels, mean, std)
        return np.asarray((pixels - mean) / std, np.float32)

    def _check_range(self, pixels: Array, mean: Array, std: Array) -> None:
        low, high = pixels.min(initial=0), pixels.max(initial=0)
        are_small = max(abs(mean)) <= 1 and max(std) <= 1 and (mean.any() or min(std) < 1)
        if are_small and self.pixel_max is None and low == 0 and 8 < high <= 255:
            warnings.warn(
                "this mean and std suit pixels of 0 to 1, but the pixels are 0 to 255; "
                "say which is meant with --pixel-max 1 or 255, or use --normalize imagenet",
                stacklevel=1,
            )
        if min(std) > 8 and pixels.dtype.kind == "f" and low == 0 < high <= 1:
            warnings.warn(
                "the data lie between 0 and 1, but are normalized as pixels of 0 to 255; "
                "give a mean and std for the data as they are, with no --pixel-max",
                stacklevel=1,
            )


IMAGENET = Normalization((0.485, 0.456, 0.406), (0.229, 0.224, 0.225), pixel_max=1)


def own_normalization(model: nnrt.Model, position: int) -> Normalization | None:
    """The normalization in the model's file. A quantized input's scale already includes it."""
    is_float = model.inputs[position].dtype.kind == "f"
    mean, std = (is_float and model.metadata.normalization(position)) or ((), ())
    return Normalization(mean, std, 255) if mean and std else None


def read_image(path: Path, operand: Operand, normalization: Normalization | None = None) -> Array:
    """Loads an image in the shape, layout and dtype of the model input `operand`.

    The EXIF orientation is applied, transparency is composited over white unless the input has an
    alpha channel, and the image is stretched to the input's size. Without `normalization`, the
    input gets the raw pixel values (minus 128 for int8).
    """
    axes = image_layout(operand)
    dims = dict(zip(axes, operand.shape or (), strict=True))
    pixels = _load_pixels(path, dims["h"], dims["w"], dims.get("c") or 1)
    values = _to_input_type(pixels, operand, normalization)[np.newaxis]
    order = ["nhwc".index(axis) for axis in axes]
    dropped = [axis for axis in range(4) if axis not in order]
    return values.transpose(order + dropped).squeeze(tuple(range(len(order), 4)))


def image_layout(operand: Operand) -> str:
    """Infers the input's layout, such as "nhwc", from its shape."""
    shape = operand.shape or ()
    for axes in ("nhwc", "nchw", "nhw", "hwc", "chw"):
        if len(axes) == len(shape):
            dims = dict(zip(axes, shape, strict=True))
            if dims.get("n") in (1, None) and dims.get("c", 1) in _MODES and 0 not in shape:
                return axes
    raise nnrt.InputError(
        f"input {operand.name!r} of shape {format_shape(operand.shape)} does not take an image; "
        "give it a .npy or .npz file"
    )


def open_image(path: Path) -> Image.Image:
    """Decodes an image file to 8-bit RGBA, turned as its EXIF orientation says."""
    try:
        with Image.open(path) as opened:
            image = ImageOps.exif_transpose(opened)
        if image.mode[0] in "IF":  # `convert` would clip these grayscales, not rescale them.
            is_16_bit = image.mode.startswith("I;16") or opened.format == "PNG"
            image = Image.fromarray(_to_8_bits(path, np.asarray(image), is_16_bit))
        return image.convert("RGBA")
    except UnidentifiedImageError:
        raise nnrt.FileError(f"{path} is not an image, a .npy or a .npz file") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        reason = getattr(error, "strerror", None) or error
        raise nnrt.FileError(f"cannot read {path}: {reason}") from None


def _to_8_bits(path: Path, values: Array, is_16_bit: bool) -> Array:
    """Rescales wide pixels. 32-bit formats declare no range, so the values decide it."""
    low, high = values.min(), values.max()
    if not 0 <= low <= high <= 65535:
        raise nnrt.FileError(
            f"{path} has values from {low:g} to {high:g}, which are not pixels of 0 to 1, "
            "255 or 65535; scale them, and save them as a .npy file"
        )
    if is_16_bit and 0 < high <= 255:
        warnings.warn(f"{path} has 16 bits, but no value above 255: it is black", stacklevel=1)
    if is_16_bit or high > 255:
        return (values // 256).astype(np.uint8)
    is_fraction = values.dtype.kind == "f" and high <= 1
    return np.asarray(np.rint(values * 255 if is_fraction else values), np.uint8)


def _load_pixels(path: Path, height: int | None, width: int | None, channels: int) -> Array:
    image = open_image(path)
    if channels != 4:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    size = (width or image.width, height or image.height)
    image = image.convert(_MODES[channels]).resize(size, Image.Resampling.BILINEAR)
    return np.atleast_3d(np.asarray(image))


def _to_input_type(pixels: Array, operand: Operand, normalization: Normalization | None) -> Array:
    if normalization is None:
        offset = 128 if operand.dtype == np.int8 else 0
        return (pixels.astype(np.int16) - offset).astype(operand.dtype)
    real = normalization.apply(pixels)
    if operand.dtype.kind == "f":
        return real.astype(operand.dtype)
    if not operand.type.is_quantized:
        raise nnrt.InputError(f"input {operand.name!r} is plain {operand.dtype}: it takes no mean")
    return operand.quant.quantize(real, operand.dtype)
