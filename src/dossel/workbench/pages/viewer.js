// A canvas that pans and zooms, by mouse, pen and touch, and hands other gestures to a tool.
// A tool has any of `down`, `move`, `up`, `hover` (each given a point of the image) and `cancel`.

const MAX_SCALE = 32;

export class Viewer {
  tool = null;
  /** While true, as when the space bar is held, every drag pans. */
  panning = false;
  scale = 1;
  #left = 0;
  #top = 0;
  #size = [1, 1];
  #fitted = true;
  /** The box last shown on purpose, until the user moves away from it. */
  #focused = null;
  #pointers = new Map();
  #drawingWith = null;
  #penSeen = false;
  #due = false;

  constructor(canvas, { draw, moved, margin = 32 }) {
    Object.assign(this, { canvas, draw, moved, margin });
    const resized = () => (this.#fitted ? this.fit() : this.#focused ? this.focus(this.#focused) : this.#changed());
    new ResizeObserver(resized).observe(canvas);
    canvas.addEventListener("pointerdown", (event) => this.#down(event));
    canvas.addEventListener("pointermove", (event) => this.#move(event));
    canvas.addEventListener("pointerup", (event) => this.#up(event));
    canvas.addEventListener("pointercancel", (event) => this.#up(event));
    canvas.addEventListener("pointerleave", () => this.#hover(null));
    canvas.addEventListener("contextmenu", (event) => event.preventDefault());
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
  }

  /** Show an image of this size. The view stays put between zoomed frames of one size. */
  open(width, height) {
    const same = width === this.#size[0] && height === this.#size[1];
    this.#size = [width, height];
    if (same && !this.#fitted) this.#changed();
    else this.fit();
  }

  fit() {
    this.focus([0, 0, ...this.#size]);
    this.#fitted = true;
  }

  focus([left, top, right, bottom]) {
    const { clientWidth, clientHeight } = this.canvas;
    this.scale = Math.min(MAX_SCALE, this.#scaleToFit(right - left, bottom - top));
    // Centred on the box, but with no empty screen beside an image that could fill it.
    const offset = (room, ends, side) => {
      const [centred, spare] = [(room - ends * this.scale) / 2, room - side * this.scale];
      return spare > 0 ? spare / 2 : Math.min(0, Math.max(spare, centred));
    };
    this.#left = offset(clientWidth, left + right, this.#size[0]);
    this.#top = offset(clientHeight, top + bottom, this.#size[1]);
    [this.#fitted, this.#focused] = [false, [left, top, right, bottom]];
    this.#changed();
  }

  zoom(factor, [x, y] = [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2]) {
    const least = this.#scaleToFit(...this.#size) / 2;
    const ratio = Math.min(MAX_SCALE, Math.max(least, this.scale * factor)) / this.scale;
    this.scale *= ratio;
    this.#pan((x - this.#left) * (1 - ratio), (y - this.#top) * (1 - ratio));
  }

  /** Left, top, right and bottom of what is on screen, in the image's pixels. */
  get visible() {
    return [...this.#toImage([0, 0]), ...this.#toImage([this.canvas.clientWidth, this.canvas.clientHeight])];
  }

  /** The image's pixel under a pointer. */
  pointOf(event) {
    return this.#toImage(this.#onScreen(event));
  }

  redraw() {
    if (this.#due) return;
    this.#due = true;
    requestAnimationFrame(() => {
      this.#due = false;
      const { canvas } = this;
      const density = devicePixelRatio;
      canvas.width = canvas.clientWidth * density;
      canvas.height = canvas.clientHeight * density;
      const context = canvas.getContext("2d");
      context.scale(density, density);
      context.transform(this.scale, 0, 0, this.scale, this.#left, this.#top);
      this.draw(context);
    });
  }

  #scaleToFit(width, height) {
    const room = (side) => Math.max(side - this.margin, 32);
    return Math.min(room(this.canvas.clientWidth) / width, room(this.canvas.clientHeight) / height);
  }

  #toImage([x, y]) {
    return [(x - this.#left) / this.scale, (y - this.#top) / this.scale];
  }

  #onScreen(event) {
    const box = this.canvas.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  #changed() {
    this.redraw();
    this.moved();
  }

  #pan(dx, dy) {
    this.#left += dx;
    this.#top += dy;
    [this.#fitted, this.#focused] = [false, null];
    this.#changed();
  }

  #wheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    // A trackpad's pinch comes as a wheel with Ctrl, in much smaller steps.
    this.zoom(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), this.#onScreen(event));
  }

  #hover(point) {
    this.tool?.hover?.(point);
    this.redraw();
  }

  #down(event) {
    const touch = event.pointerType === "touch";
    this.#penSeen ||= event.pointerType === "pen";
    if (touch && this.#drawingWith?.pointerType === "pen") return; // a resting palm
    this.canvas.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, this.#onScreen(event));
    const paints = [0, 5].includes(event.button) && !this.panning && !(touch && this.#penSeen);
    if (touch && this.#pointers.size > 1) {
      // The first finger of a pinch is no stroke.
      if (this.#drawingWith) this.tool.cancel?.();
      this.#drawingWith = null;
    } else if (paints && this.tool?.down) {
      this.#drawingWith = event;
      this.tool.down(this.pointOf(event), event);
    }
    this.redraw();
  }

  #move(event) {
    const [before, now] = [this.#pointers.get(event.pointerId), this.#onScreen(event)];
    if (before) this.#pointers.set(event.pointerId, now);
    if (this.#drawingWith?.pointerId === event.pointerId) {
      this.tool.move?.(this.#toImage(now));
    } else if (before && !this.#drawingWith) {
      const other = [...this.#pointers.values()].find((point) => point !== now);
      const share = other ? 0.5 : 1;
      this.#pan((now[0] - before[0]) * share, (now[1] - before[1]) * share);
      if (other) {
        const middle = [(now[0] + other[0]) / 2, (now[1] + other[1]) / 2];
        this.zoom(distance(now, other) / Math.max(distance(before, other), 1), middle);
      }
    }
    this.#hover(this.#toImage(now));
  }

  #up(event) {
    this.#pointers.delete(event.pointerId);
    if (this.#drawingWith?.pointerId !== event.pointerId) return;
    this.#drawingWith = null;
    if (event.type === "pointerup") this.tool.up?.(this.pointOf(event));
    else this.tool.cancel?.();
    this.redraw();
  }
}

export function distance(a, b) {
  return Math.hypot(a[0] - b[0], a[1] - b[1]);
}
