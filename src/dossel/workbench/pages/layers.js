// Turning the server's planes of numbers into canvases to lay over a picture.

const YELLOW = 0xff20f0ff;
const INK = 0xe0101010;

/** "#rrggbb" as the four bytes of a canvas pixel. */
function packed(colour, alpha = 255) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return (red | (green << 8) | (blue << 16) | (alpha << 24)) >>> 0;
}

function layer({ width, height }, fill) {
  const image = new ImageData(width, height);
  fill(new Uint32Array(image.data.buffer));
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function lookedUp(raster, values, table, finish) {
  return layer(raster, (pixels) => {
    for (let at = 0; at < pixels.length; at++) pixels[at] = table[values[at]];
    finish?.(pixels);
  });
}

function classTable(colours) {
  const table = new Uint32Array(256);
  table.set(colours.map((colour) => packed(colour)), 1);
  return table;
}

function forEachEdge({ width, height }, values, visit) {
  for (let row = 0, at = 0; row < height; row++) {
    for (let column = 0; column < width; column++, at++) {
      if (column + 1 < width && values[at] !== values[at + 1]) visit(at, at + 1);
      if (row + 1 < height && values[at] !== values[at + width]) visit(at, at + width);
    }
  }
}

export function mapLayer(raster, colours) {
  return lookedUp(raster, new Uint8Array(raster.buffer), classTable(colours));
}

/** Dark where the model is sure and white where it is not, so no hue clashes with a class. Confidence is the map's second plane. */
export function doubtLayer(raster) {
  const table = Uint32Array.from({ length: 256 }, (_, sure) => {
    const doubt = Math.min(1, (255 - sure) / 127);
    const grey = Math.round(255 * doubt).toString(16).padStart(2, "0");
    return packed(`#${grey.repeat(3)}`, 130 + 100 * doubt);
  });
  return lookedUp(raster, new Uint8Array(raster.buffer, raster.width * raster.height), table);
}

/** Strokes get a dark rim, so that they stand out from a map of the same colour. */
export function strokeLayer(raster, colours) {
  const values = new Uint8Array(raster.buffer);
  return lookedUp(raster, values, classTable(colours), (pixels) => {
    forEachEdge(raster, values, (one, other) => {
      if (!values[one]) pixels[one] = INK;
      if (!values[other]) pixels[other] = INK;
    });
  });
}

/** Bright on one side and dark on the other, to show on any ground. */
export function outlineLayer(raster, values) {
  return layer(raster, (pixels) => forEachEdge(raster, values, (one, other) => {
    pixels[one] = YELLOW;
    pixels[other] = INK;
  }));
}

export function regionLayer(raster, values, region, colour) {
  const tint = packed(colour, 170);
  return layer(raster, (pixels) => {
    for (let at = 0; at < pixels.length; at++) if (values[at] === region) pixels[at] = tint;
  });
}
