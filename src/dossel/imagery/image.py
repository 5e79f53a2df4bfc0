"""An image in memory, and what a model asks of the loader."""

from dataclasses import dataclass

from dossel.arrays import Bytes, Mask


@dataclass(frozen=True, eq=False)
class Image:
    """Upright 8-bit pixels, perhaps reduced from their source to a working scale."""

    pixels: Bytes
    """(height, width, bands), C-contiguous. Red, green and blue come first."""
    valid: Mask | None = None
    """(height, width), False where there is no data. None if there is data everywhere."""
    source_shape: tuple[int, int] | None = None
    """Height and width before reduction. None if it was not reduced."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def full_shape(self) -> tuple[int, int]:
        return self.source_shape or self.shape


@dataclass(frozen=True)
class Reading:
    """How a model wants its images read. It is stored in the model."""

    bands: int = 3
    value_range: tuple[float, float] | None = None
    """The values of a 16-bit or float raster that become 0 and 255."""
    resolution: float | None = None
    """Metres per pixel of the training images at their working scale, where known."""
    rescale: bool = True
    """False for the paper's method, which sees every image at its own size."""
    by_size: bool = False
    """True for a model of format 1, which learnt from large images of unknown scale reduced."""
