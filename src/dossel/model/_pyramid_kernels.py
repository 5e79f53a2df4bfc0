"""The loops behind `pyramid`.

Inner loops run from zero over slices of a row, with no branch: that is what LLVM vectorises.
"""

import numpy as np
from numpy import float32 as f32

from dossel.arrays import Bytes, Ints, Mask
from dossel.kernels import kernel, loose_kernel

LEVELS = 5
FINE_LEVELS = 2
PLANE_NAMES = (
    # Measured on level 0 and averaged down:
    *("bright", "green", "warm", "contrast", "rough", "mottle"),
    # The gradient of the level above, averaged down:
    "rough_above",
    # Measured on each level:
    *("gradient", "ridge", "blob"),
    # Measured on the fine levels, where tracks and roofs are:
    *("bright_line", "bright_track", "soil_line", "soil_track", "uneven", "floor", "cliff"),
)
PLANES = len(PLANE_NAMES)
BRIGHT, GREEN, WARM, CONTRAST, ROUGH, MOTTLE, ROUGH_ABOVE = range(7)
GRADIENT, RIDGE, BLOB, BRIGHT_LINE, BRIGHT_TRACK, SOIL_LINE, SOIL_TRACK = range(7, 14)
UNEVEN, FLOOR, CLIFF = range(14, PLANES)

_ANGLES = np.arange(12) * np.pi / 12
_ARM = 5
_ALONG = np.rint(
    np.arange(-_ARM, _ARM + 1)[:, None] * np.stack([np.sin(_ANGLES), np.cos(_ANGLES)], 1)[:, None]
).astype(np.int64)
"""(direction, step, axis): the cells of a line through the origin."""
_NEXT = np.rint((2 * _ARM + 1) * np.stack([np.sin(_ANGLES), np.cos(_ANGLES)], 1)).astype(np.int64)
"""(direction, axis): the middle of the line that continues it."""
_ACROSS = np.array([[2, 0], [1, -1], [0, 2], [1, 1]])
"""The step across a line, for every third direction."""
_CREST = 255 // (2 * _ARM + 1)


@loose_kernel
def _byte(value: np.float32) -> np.uint8:
    return np.uint8(np.int32(min(max(value + f32(0.5), f32(0)), f32(255))))


@loose_kernel
def colours(pixels: Bytes, level: Bytes) -> None:
    """Fill the first four planes. All are ratios, or nearly, so that shadow changes them little."""
    height, width = pixels.shape[:2]
    columns = level.shape[2]
    lines = pixels.reshape(height, width * 3)
    rgb = np.empty((2, 3, 2 * columns), np.uint8)
    for y in range(level.shape[1]):
        for half in range(2):
            line = lines[min(2 * y + half, height - 1)]
            red, green, blue = rgb[half, 0], rgb[half, 1], rgb[half, 2]
            for x in range(width):
                red[x], green[x], blue[x] = line[3 * x], line[3 * x + 1], line[3 * x + 2]
            red[-1], green[-1], blue[-1] = line[-3], line[-2], line[-1]
        r0, g0, b0, r1, g1, b1 = rgb[0, 0], rgb[0, 1], rgb[0, 2], rgb[1, 0], rgb[1, 1], rgb[1, 2]
        bright, greenness = level[BRIGHT, y], level[GREEN, y]
        warm, contrast = level[WARM, y], level[CONTRAST, y]
        for x in range(columns):
            i, j = 2 * x, 2 * x + 1
            r = f32(r0[i]) + f32(r0[j]) + f32(r1[i]) + f32(r1[j])
            g00, g01, g10, g11 = f32(g0[i]), f32(g0[j]), f32(g1[i]), f32(g1[j])
            g = g00 + g01 + g10 + g11
            b = f32(b0[i]) + f32(b0[j]) + f32(b1[i]) + f32(b1[j])
            total = r + g + b
            share = f32(1) / (total + f32(180))
            bright[x] = _byte(f32(355) * total / (total + f32(1200)))
            greenness[x] = _byte(f32(110) + f32(480) * (g + g - r - b) * share)
            warm[x] = _byte(f32(128) + f32(560) * (r - b) * share)
            spread = max(g00, g01, g10, g11) - min(g00, g01, g10, g11)
            contrast[x] = _byte(f32(255) * np.sqrt(f32(12) * spread * share))


@kernel
def _padded(plane: Bytes, margin: int | np.int64) -> Bytes:
    """The plane with its edges repeated outwards."""
    rows, columns = plane.shape
    out = np.empty((rows + 2 * margin, columns + 2 * margin), np.uint8)
    for y in range(rows + 2 * margin):
        source, inside = plane[min(max(y - margin, 0), rows - 1)], out[y, margin:]
        for x in range(columns):
            inside[x] = source[x]
        for x in range(margin):
            out[y, x], inside[columns + x] = source[0], source[-1]
    return out


@kernel
def _halve(plane: Bytes, out: Bytes) -> None:
    """Weigh 4 x 4 cells by (1, 3, 3, 1) each way, which keeps the levels' centres in line."""
    rows, columns = plane.shape
    summed = np.empty(2 * out.shape[1] + 2, np.uint16)
    inside = summed[1:]
    for y in range(out.shape[0]):
        a, b = plane[max(2 * y - 1, 0)], plane[2 * y]
        c, d = plane[min(2 * y + 1, rows - 1)], plane[min(2 * y + 2, rows - 1)]
        for x in range(columns):
            inside[x] = a[x] + 3 * (b[x] + c[x]) + d[x]
        summed[0] = inside[0]
        summed[-1] = summed[-2] = inside[columns - 1]
        line = out[y]
        for x in range(len(line)):
            middle = summed[2 * x + 1] + summed[2 * x + 2]
            line[x] = np.uint16(summed[2 * x] + 3 * middle + summed[2 * x + 3] + 32) >> 6


@loose_kernel
def _gradient(padded: Bytes, out: Bytes) -> None:
    for y in range(out.shape[0]):
        above, here, below, line = padded[y], padded[y + 1], padded[y + 2], out[y]
        for x in range(len(line)):
            across, down = f32(here[x + 2]) - f32(here[x]), f32(below[x + 1]) - f32(above[x + 1])
            line[x] = _byte(f32(20) * np.sqrt(abs(across) + abs(down)))


@loose_kernel
def _hessian(padded: Bytes, ridge: Bytes, blob: Bytes) -> None:
    """The two eigenvalues, negated: a bright line lifts the first, a bright spot both."""
    for y in range(ridge.shape[0]):
        above, here, below = padded[y], padded[y + 1], padded[y + 2]
        first, second = ridge[y], blob[y]
        for x in range(len(first)):
            twice = f32(2) * f32(here[x + 1])
            xx = twice - f32(here[x]) - f32(here[x + 2])
            yy = twice - f32(above[x + 1]) - f32(below[x + 1])
            xy = f32(0.5) * (f32(above[x]) - f32(above[x + 2]) - f32(below[x]) + f32(below[x + 2]))
            gap = np.sqrt((xx - yy) * (xx - yy) + xy * xy)
            first[x] = _byte(f32(96) + f32(0.6) * (xx + yy + gap))
            second[x] = _byte(f32(160) + f32(0.6) * (xx + yy - gap))


@kernel
def _soil(level: Bytes) -> Bytes:
    """High where the ground is bright, warm and not green."""
    soil: Bytes = np.empty_like(level[BRIGHT])
    bright, green, warm = level[BRIGHT].ravel(), level[GREEN].ravel(), level[WARM].ravel()
    out = soil.ravel()
    for i in range(len(out)):
        total = np.int16(bright[i] >> 1) + np.int16(warm[i]) - np.int16(green[i])
        out[i] = min(max(int(np.int16(total + 70)), 0), 255)
    return soil


@kernel
def _extremes(plane: Bytes) -> tuple[Bytes, Bytes]:
    """The least and the greatest of each 3 x 3 cells."""
    padded = _padded(plane, np.int64(1))
    least, most = np.empty_like(plane), np.empty_like(plane)
    low, high = np.empty_like(padded[0]), np.empty_like(padded[0])
    for y in range(len(plane)):
        above, here, below = padded[y], padded[y + 1], padded[y + 2]
        for x in range(len(here)):
            low[x], high[x] = min(above[x], here[x], below[x]), max(above[x], here[x], below[x])
        lows, highs = least[y], most[y]
        for x in range(len(lows)):
            lows[x] = min(low[x], low[x + 1], low[x + 2])
            highs[x] = max(high[x], high[x + 1], high[x + 2])
    return least, most


@kernel
def _plateaus(level: Bytes) -> None:
    """A roof is flat on top and steep all round, which no crown is."""
    least, most = _extremes(level[BRIGHT])
    uneven, cliff = _extremes(most - least)
    floor = _extremes(least)[1]
    for plane, values in ((UNEVEN, uneven), (CLIFF, cliff), (FLOOR, floor)):
        source, out = values.ravel(), level[plane].ravel()
        for i in range(len(out)):
            out[i] = source[i]


@kernel
def _lines(plane: Bytes, short: Bytes, long: Bytes) -> None:
    """How far a cell stands above both its sides, summed along the best of twelve directions.

    Each cell's part is capped, so a faint track beats a bright crown. `long` is the mean of
    three `short` lines end to end, of which the outer two may lie a cell to one side.
    """
    rows, columns = plane.shape
    margin = 3 * _ARM + 4
    padded = _padded(plane, margin).ravel()
    stride = columns + 2 * margin
    # Rows are laid end to end, so that a step in any direction is one offset.
    first, count = margin * stride + margin, (rows - 1) * stride + columns
    reach = (2 * _ARM + 2) * (stride + 1)
    crest, total = np.zeros_like(padded), np.empty(count + 2 * reach, np.uint8)
    near = np.zeros_like(total)
    best, both = np.zeros(rows * stride, np.uint8), np.zeros(rows * stride, np.uint8)
    for side in range(4):
        step = _ACROSS[side, 0] * stride + _ACROSS[side, 1]
        before, here, after, lifted = padded, padded[step:], padded[2 * step :], crest[step:]
        for i in range(len(after)):
            above = np.uint8(here[i] - min(here[i], max(before[i], after[i])))
            lifted[i] = min(int(above >> 1), _CREST)
        for direction in range(3 * side - 1, 3 * side + 2):
            for i in range(len(total)):
                total[i] = 0
            for along in _ALONG[direction]:
                shifted = crest[first - reach + along[0] * stride + along[1] :]
                for i in range(len(total)):
                    total[i] += shifted[i]
            aside = 1 if side == 2 else stride
            left, centre, right, widest = total, total[aside:], total[2 * aside :], near[aside:]
            for i in range(len(right)):
                widest[i] = max(left[i], centre[i], right[i])
            arm = _NEXT[direction, 0] * stride + _NEXT[direction, 1]
            behind, middle, ahead = near[reach - arm :], total[reach:], near[reach + arm :]
            for i in range(count):
                best[i] = max(best[i], middle[i])
                three = np.uint16(np.uint16(behind[i]) + middle[i] + ahead[i])
                both[i] = max(both[i], np.uint8(np.uint16(three * np.uint16(85)) >> 8))
    for values, out in ((best, short), (both, long)):
        for y in range(rows):
            source, line = values[y * stride :], out[y]
            for x in range(columns):
                line[x] = source[x]


@kernel
def _halve_known(known: Mask, needed: int) -> Mask:
    """Which cells have at least `needed` of their four parts known."""
    rows, columns = known.shape
    out = np.empty(((rows + 1) // 2, (columns + 1) // 2), np.bool_)
    for y in range(out.shape[0]):
        upper, lower = known[2 * y], known[min(2 * y + 1, rows - 1)]
        for x in range(out.shape[1]):
            i, j = 2 * x, min(2 * x + 1, columns - 1)
            out[y, x] = int(upper[i]) + int(upper[j]) + int(lower[i]) + int(lower[j]) >= needed
    return out


@kernel
def _extend(planes: Bytes, known: Mask) -> None:
    """Give each unknown cell the values of a known one at most two cells away, or zero."""
    rows, columns = known.shape
    for y in range(rows):
        for x in range(columns):
            if known[y, x]:
                continue
            nearest, from_y, from_x = 9, 0, 0
            for v in range(max(y - 2, 0), min(y + 3, rows)):
                for u in range(max(x - 2, 0), min(x + 3, columns)):
                    if known[v, u] and (v - y) ** 2 + (u - x) ** 2 < nearest:
                        nearest, from_y, from_x = (v - y) ** 2 + (u - x) ** 2, v, u
            for plane in range(len(planes)):
                planes[plane, y, x] = planes[plane, from_y, from_x] if nearest < 9 else 0


@kernel
def _doubled(level: Bytes, rows: int, columns: int) -> Bytes:
    """The level on the grid of the one above it, bilinearly: coarse cells would show as squares."""
    out = np.empty((len(level), rows, columns), np.uint8)
    for plane in range(len(level)):
        padded = _padded(level[plane], np.int64(1))
        for y in range(rows):
            near, far, line = padded[y // 2 + 1], padded[y // 2 + 2 * (y & 1)], out[plane, y]
            for x in range(columns):
                i, j = np.uint64(x // 2 + 1), np.uint64(x // 2 + 2 * (x & 1))
                line[x] = (9 * near[i] + 3 * (near[j] + far[i]) + far[j] + 8) >> 4
    return out


@kernel
def build(pixels: Bytes, valid: Mask) -> tuple[Bytes, Bytes, Bytes, Bytes, Bytes]:
    """The five levels, the last two on the third's grid. An empty `valid` means all pixels."""
    one = np.int64(1)
    rows, columns = pixels.shape[:2]
    known = valid
    levels: list[Bytes] = []
    for depth in range(LEVELS):
        rows, columns = (rows + 1) // 2, (columns + 1) // 2
        level = np.zeros((PLANES if depth < FINE_LEVELS else BRIGHT_LINE, rows, columns), np.uint8)
        if depth == 0:
            colours(pixels, level)
        else:
            for plane in range(ROUGH_ABOVE):
                _halve(levels[-1][plane], level[plane])
            if depth > 1:
                _halve(levels[-1][GRADIENT], level[ROUGH_ABOVE])
        if known.size:
            known = _halve_known(known, 1 if depth else 4)
            _extend(level, known)
        bright = _padded(level[BRIGHT], one)
        _gradient(bright, level[GRADIENT])
        _hessian(bright, level[RIDGE], level[BLOB])
        if depth == 0:
            _gradient(bright, level[ROUGH])
            _gradient(_padded(level[GREEN], one), level[MOTTLE])
        if depth < FINE_LEVELS:
            _lines(level[BRIGHT], level[BRIGHT_LINE], level[BRIGHT_TRACK])
            _lines(_soil(level), level[SOIL_LINE], level[SOIL_TRACK])
            _plateaus(level)
        levels.append(level)
    _, rows, columns = levels[2].shape
    last = _doubled(levels[4], levels[3].shape[1], levels[3].shape[2])
    return (
        levels[0],
        levels[1],
        levels[2],
        _doubled(levels[3], rows, columns),
        _doubled(last, rows, columns),
    )


@kernel
def gather(
    levels: tuple[Bytes, ...], reads: Ints, differences: Ints, rows: Ints, columns: Ints, out: Bytes
) -> None:
    """Fill `out` with the (level, plane) `reads` of each cell, then the `differences` of reads."""
    places = np.empty((3, len(rows)), np.uint32)
    for shift in range(3):
        stride = levels[shift].shape[2]
        for i in range(len(rows)):
            places[shift, i] = (rows[i] >> shift) * stride + (columns[i] >> shift)
    for feature in range(len(reads)):
        depth, plane = reads[feature]
        values, place, line = levels[depth][plane].ravel(), places[min(depth, 2)], out[feature]
        for i in range(len(line)):
            line[i] = values[place[i]]
    for feature in range(len(differences)):
        centre, around = out[differences[feature, 0]], out[differences[feature, 1]]
        line = out[len(reads) + feature]
        for i in range(len(line)):
            line[i] = min(max(np.int16(128 + np.int16(centre[i]) - np.int16(around[i])), 0), 255)


@kernel
def probes(level: Bytes, block: int) -> tuple[Ints, Ints]:
    _, height, width = level.shape
    shape = (2, -(-height // block), -(-width // block))
    rows, columns = np.empty(shape, np.int32), np.empty(shape, np.int32)
    best = np.empty(width, np.int32)
    for down in range(shape[1]):
        top = down * block
        for x in range(width):
            best[x] = 0
        for y in range(top, min(top + block, height)):
            floor, green, uneven = level[FLOOR, y], level[GREEN, y], level[UNEVEN, y]
            line, track = level[SOIL_LINE, y], level[SOIL_TRACK, y]
            for x in range(width):
                # The cell's place in its block rides in the low bits, so a maximum finds it.
                salience = np.int32(floor[x]) + np.int32(line[x]) + np.int32(track[x]) + 510
                salience -= np.int32(green[x]) + np.int32(uneven[x])
                key = salience << 16 | (y - top) << 8
                best[x] = max(best[x], np.int32(key))
        for across in range(shape[2]):
            left, found = across * block, 0
            for x in range(left, min(left + block, width)):
                found = max(found, best[x] | (x - left))
            rows[0, down, across] = min(top + block // 2, height - 1)
            columns[0, down, across] = min(left + block // 2, width - 1)
            rows[1, down, across] = top + (found >> 8 & 255)
            columns[1, down, across] = left + (found & 255)
    return rows, columns
