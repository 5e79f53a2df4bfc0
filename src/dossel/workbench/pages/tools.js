// The brush, the eraser and the polygon. Each turns a gesture into a shape for `easel.paint`.

import { distance } from "./viewer.js";

/** On screen: the ring on a polygon's first corner, and the further that a finger may miss it by. */
const [RING, FINGER] = [6, 6];
const [DOUBLE_CLICK_MS, DOUBLE_CLICK_DISTANCE] = [400, 3];

export function drawShape(context, { kind, points, radius }, colour) {
  if (!points) return;
  context.beginPath();
  for (const point of [points[0], ...points]) context.lineTo(...point);
  Object.assign(context, { lineCap: "round", lineJoin: "round", strokeStyle: colour, fillStyle: colour });
  if (kind === "polygon") return context.fill("evenodd");
  context.lineWidth = 2 * radius;
  context.stroke();
  // Chromium draws no cap on a line of no length.
  context.beginPath();
  context.arc(...points[0], radius, 0, 2 * Math.PI);
  context.fill();
}

/** Stroke the current path in white on black, to show on any ground. */
export function outline(context, scale) {
  for (const [colour, width] of [["#000a", 3], ["#fff", 1.25]]) {
    Object.assign(context, { strokeStyle: colour, lineWidth: width / scale });
    context.stroke();
  }
}

export class Brush {
  #stroke = null;
  #cursor = null;

  constructor(easel, erases = false) {
    Object.assign(this, { easel, erases });
  }

  down(point, event) {
    const erases = this.erases || event.button === 5; // 5: a pen's blunt end
    this.#stroke = { erases, shape: { kind: "stroke", points: [point], radius: this.easel.radius } };
  }

  move(point) {
    const points = this.#stroke?.shape.points;
    if (points && distance(point, points.at(-1)) * this.easel.scale >= 1) points.push(point);
  }

  up(point) {
    this.move(point);
    if (this.#stroke) this.easel.paint(this.#stroke.shape, this.#stroke.erases);
    this.cancel();
  }

  hover(point) {
    this.#cursor = point;
  }

  cancel() {
    this.#stroke = null;
  }

  draw(context) {
    if (this.#stroke) drawShape(context, this.#stroke.shape, this.easel.colour(this.#stroke.erases ? 0 : this.easel.label));
    if (!this.#cursor) return;
    context.beginPath();
    context.arc(...this.#cursor, this.easel.radius, 0, 2 * Math.PI);
    outline(context, this.easel.scale);
  }
}

export class Polygon {
  #points = [];
  #cursor = null;
  #presses = [];

  constructor(easel) {
    this.easel = easel;
  }

  /** Corners are placed on release, so that a pinch places none. */
  down(point, event) {
    this.#presses = [event, this.#presses[0]];
  }

  up(point) {
    const [press, earlier] = this.#presses;
    const slack = press.pointerType === "touch" ? FINGER : 0;
    const near = (corner, reach) => corner && distance(point, corner) * this.easel.scale <= reach + slack;
    const doubled = press.timeStamp - earlier?.timeStamp < DOUBLE_CLICK_MS && near(this.#points.at(-1), DOUBLE_CLICK_DISTANCE);
    if (doubled || (this.#points.length >= 3 && near(this.#points[0], RING))) this.accept();
    else this.#points.push(point);
    this.easel.changed();
  }

  hover(point) {
    this.#cursor = point;
  }

  accept() {
    if (this.#points.length < 3) return;
    this.easel.paint({ kind: "polygon", points: this.#points });
    this.reset();
  }

  get canStepBack() {
    return this.#points.length > 0;
  }

  stepBack() {
    return this.#points.pop();
  }

  reset() {
    this.#points = [];
  }

  draw(context) {
    if (!this.#points.length) return;
    const { scale, label } = this.easel;
    const points = this.#cursor ? [...this.#points, this.#cursor] : this.#points;
    drawShape(context, { kind: "polygon", points }, `${this.easel.colour(label)}88`);
    outline(context, scale);
    for (const corner of this.#points) {
      context.beginPath();
      context.arc(...corner, (corner === this.#points[0] ? RING : 3) / scale, 0, 2 * Math.PI);
      outline(context, scale);
    }
  }
}
