"""Rectangles of pixels, and how a large image is cut into them."""

from dataclasses import dataclass

Shape = tuple[int, int]
"""Height and width."""


@dataclass(frozen=True)
class Window:
    top: int
    left: int
    height: int
    width: int

    @property
    def bottom(self) -> int:
        return self.top + self.height

    @property
    def right(self) -> int:
        return self.left + self.width

    @property
    def shape(self) -> Shape:
        return self.height, self.width

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def within(self, outer: Window) -> tuple[slice, slice]:
        """Where this window lies in an array that holds `outer`."""
        return Window(self.top - outer.top, self.left - outer.left, *self.shape).slices

    def overlap(self, other: Window) -> Window:
        """What the two have in common, which may be empty."""
        top, left = max(self.top, other.top), max(self.left, other.left)
        bottom, right = min(self.bottom, other.bottom), min(self.right, other.right)
        return Window(top, left, max(bottom - top, 0), max(right - left, 0))

    def padded(self, margin: int, shape: Shape) -> Window:
        """Grown by `margin` on every side, as far as an image of `shape` reaches."""
        height, width = self.height + 2 * margin, self.width + 2 * margin
        grown = Window(self.top - margin, self.left - margin, height, width)
        return grown.overlap(Window(0, 0, *shape))

    def enlarged(self, factor: int, shape: Shape) -> Window:
        """The same ground in an image of `shape` that has `factor` times the pixels each way."""
        top, left = self.top * factor, self.left * factor
        return Window(top, left, self.height * factor, self.width * factor).padded(0, shape)

    def split(self, height: int, width: int) -> list[Window]:
        """Pieces of at most this size, row by row."""
        return [
            Window(top, left, min(height, self.bottom - top), min(width, self.right - left))
            for top in range(self.top, self.bottom, height)
            for left in range(self.left, self.right, width)
        ]


@dataclass(frozen=True)
class Tile:
    """The cores of an image's tiles cover it once. A core is read with a margin, for context."""

    core: Window
    padded: Window

    @property
    def inner(self) -> tuple[slice, slice]:
        """Where the core lies in an array that holds the padded window."""
        return self.core.within(self.padded)


def reduced_shape(shape: Shape, factor: int) -> Shape:
    return -(-shape[0] // factor), -(-shape[1] // factor)
