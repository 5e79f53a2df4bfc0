// The picture under review: it pans and zooms, in the frame's own full-size pixels.

import { ask, askImage, coalesced, query } from "./api.js";
import { $, cover } from "./dom.js";
import { distance, Viewer } from "./viewer.js";
import { say } from "./words.js";

const MOST_KEPT = 12;
const SETTLED_MS = 150;
const TAP_SLOP = 8;
const COLOURS = { own: "#ffc53d", other: "#ffffffd0", picked: "#5ad1ff", added: "#ff5c8a" };

const sides = ([left, top, right, bottom]) => [right - left, bottom - top];
const holds = (outer, inner) => outer.every((edge, at) => (at < 2 ? edge <= inner[at] : edge >= inner[at]));

export class Stage {
  /** The ids of the findings chosen for a split. */
  picked = new Set();
  /** Gets the point that was tapped, and the findings there. */
  onTap = null;
  #run = null;
  #kept = new Map();
  #detail = null;
  #page = null;
  #layers = {};
  #findings = [];
  #hidden = null;
  #timer = 0;

  constructor() {
    const canvas = $("picture");
    this.viewer = new Viewer(canvas, { margin: 0, draw: (context) => this.#draw(context), moved: () => this.#moved() });
    let pressed = [0, 0];
    canvas.addEventListener("pointerdown", (event) => (pressed = [event.clientX, event.clientY]));
    canvas.addEventListener("click", (event) => {
      if (!this.#layers.base || distance(pressed, [event.clientX, event.clientY]) > TAP_SLOP) return;
      const point = this.viewer.pointOf(event);
      if (holds([0, 0, ...this.#size], [...point, ...point])) this.onTap(point, this.#findingsAt(point));
    });
    for (const id of ["review-outlines", "wipe"]) $(id).oninput = () => this.viewer.redraw();
    $("review-map").oninput = () => this.#loadMap();
  }

  /** Forget what was fetched: the run has changed, or is another. */
  reset(run = this.#run) {
    this.#run = run;
    this.#kept.clear();
  }

  address(what, values) {
    return query(`review/${what}`, { ...values, run: this.#run });
  }

  prefetch(detail, page) {
    this.#fetch(this.#source("picture", detail, page), askImage);
    this.#fetch(this.#outlines(detail, page, page.window), ask);
  }

  clear() {
    [this.#page, this.#layers, this.#findings, this.#hidden] = [null, {}, [], null];
    $("picture").dataset.state = "loading";
    $("compare").hidden = true;
    $("wipe").value = $("wipe").defaultValue; // to one side, so that the thing itself shows
    cover($("no-picture"), "");
    this.viewer.redraw();
  }

  /** Resolves to whether the picture is on the screen. With `stay`, the view does not move. */
  async show(detail, page, stay = false) {
    if (!stay) this.clear();
    [this.#detail, this.#page] = [detail, page];
    const [base, outlines] = await Promise.all([
      this.#fetch(this.#source("picture", detail, page), askImage),
      this.#fetch(this.#outlines(detail, page, page.window), ask),
    ]);
    if (page !== this.#page) return false;
    this.#layers.base = base;
    this.#outline(outlines);
    $("picture").dataset.state = base ? "shown" : "missing";
    cover($("no-picture"), base ? "" : say("noPicture"), say("noPictureDetail"));
    if (!base) return false;
    if (!stay) {
      this.viewer.open(...this.#size);
      this.viewer.focus(holds(base.box, page.close) && sides(page.close)[0] ? page.close : base.box);
    }
    this.#loadMap();
    if (page.lead && detail.change) this.#loadBefore();
    return true;
  }

  /** From the close-up to the whole frame, or the surroundings in a mosaic, and back. */
  toggleWhole() {
    const page = this.#page;
    if (!this.#layers.base) return;
    const whole = page.isMosaic ? this.#layers.base.box : [0, 0, ...this.#size];
    const showsAll = holds(this.viewer.visible.map((edge, at) => edge + (at < 2 ? -1 : 1)), whole);
    this.viewer.focus(showsAll && sides(page.close)[0] ? page.close : whole);
  }

  get #size() {
    return this.#page.size[0] ? this.#page.size : sides(this.#layers.base.box);
  }

  #source(what, { row }, page) {
    return this.address(what, page.lead ? { id: row.id, box: page.window } : { frame: page.frame, box: page.window });
  }

  #outlines({ row: { id } }, { frame }, box) {
    return this.address("outlines", { id, frame, box });
  }

  /** Null if it cannot be had, which is asked again the next time. */
  #fetch(path, asking) {
    const reply = this.#kept.get(path) ?? asking(path).catch(() => void this.#kept.delete(path));
    this.#kept.delete(path);
    this.#kept.set(path, reply);
    if (this.#kept.size > MOST_KEPT) this.#kept.delete(this.#kept.keys().next().value);
    return reply;
  }

  #outline({ findings = [], hidden = "" } = {}) {
    const drawn = (found) => ({ ...found, outline: new Path2D(found.outline), line: new Path2D(found.line), added: new Path2D(found.added) });
    [this.#findings, this.#hidden] = [findings.map(drawn), new Path2D(hidden)];
    this.viewer.redraw();
  }

  async #load(layer, path) {
    const page = this.#page;
    const image = await this.#fetch(path, askImage);
    if (page === this.#page && image) this.#layers[layer] = image;
    this.viewer.redraw();
  }

  #loadMap() {
    if (this.#layers.base && $("review-map").checked) this.#load("map", this.#source("map", this.#detail, this.#page));
    this.viewer.redraw();
  }

  async #loadBefore() {
    await this.#load("before", this.#source("before", this.#detail, this.#page));
    $("compare").hidden = !this.#layers.before;
  }

  #moved() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.#sharpen, SETTLED_MS);
  }

  /** The run keeps a small copy. While the frame's own file is there, the view has its detail. */
  #sharpen = coalesced(async () => {
    const [page, { base, sharp }] = [this.#page, this.#layers];
    if (!base) return;
    const box = this.viewer.visible.map((edge, at) => Math.round(Math.min(Math.max(edge, 0), this.#size[at % 2])));
    const wanted = 0.7 * Math.min(1, this.viewer.scale * devicePixelRatio, 1280 / Math.max(...sides(box)));
    const serves = (layer) => layer && holds(layer.box, box) && layer.image.width / sides(layer.box)[0] >= wanted;
    if (serves(base) || serves(sharp) || Math.min(...sides(box)) < 1) return;
    await this.#load("sharp", this.address("picture", { frame: page.frame, box }));
    if (!page.isMosaic || holds(page.window, box)) return;
    const outlines = await this.#fetch(this.#outlines(this.#detail, page, box.map((edge, at) => Math[at < 2 ? "min" : "max"](edge, page.window[at]))), ask);
    if (page === this.#page && outlines) this.#outline(outlines);
  });

  #findingsAt([x, y]) {
    const context = new OffscreenCanvas(1, 1).getContext("2d");
    context.lineWidth = (2 * TAP_SLOP) / this.viewer.scale;
    const hit = ({ outline }) => context.isPointInPath(outline, x, y, "evenodd") || context.isPointInStroke(outline, x, y);
    return this.#findings.filter(hit).sort((a, b) => a.area - b.area);
  }

  #draw(context) {
    const { base, sharp, map, before } = this.#layers;
    if (!base) return;
    const lay = (layer) => layer && context.drawImage(layer.image, ...layer.box.slice(0, 2), ...sides(layer.box));
    const fineness = (layer) => layer.image.width / sides(layer.box)[0];
    [base, sharp].filter(Boolean).sort((a, b) => fineness(a) - fineness(b)).forEach(lay);
    const unit = 1 / this.viewer.scale;
    if (before) {
      const [left, top, right, bottom] = this.viewer.visible;
      const edge = left + ((right - left) * $("wipe").valueAsNumber) / 100;
      context.save();
      context.beginPath();
      context.rect(left, top, edge - left, bottom - top);
      context.clip();
      lay(before);
      context.restore();
      context.fillStyle = "#fff";
      context.fillRect(edge - unit, top, 2 * unit, bottom - top);
    }
    context.globalAlpha = 0.45;
    if ($("review-map").checked) lay(map);
    context.globalAlpha = 1;
    if ($("review-outlines").checked) this.#drawOutlines(context, unit);
  }

  #drawOutlines(context, unit) {
    const stroke = (path, colour, width, dashes = []) => {
      context.setLineDash(dashes.map((length) => length * unit));
      // The dark edge keeps a line clear on sand, cloud and roofs.
      for (const [style, more] of [["#0007", 2], [colour, 0]]) {
        Object.assign(context, { strokeStyle: style, lineWidth: (width + more) * unit, lineJoin: "round" });
        context.stroke(path);
      }
    };
    stroke(this.#hidden, "#9fb4c8", 1, [2, 4]);
    const isOwn = ({ sighting }) => sighting === this.#detail.row.id;
    for (const found of this.#findings.toSorted((a, b) => isOwn(a) - isOwn(b))) {
      const colour = COLOURS[this.picked.has(found.id) ? "picked" : isOwn(found) ? "own" : "other"];
      if (!isOwn(found)) stroke(found.outline, colour, 1, [5, 4]);
      else if (found.isLine) stroke(found.line, colour, 2.5);
      else stroke(found.outline, colour, 2);
      if (isOwn(found)) stroke(found.added, COLOURS.added, 2);
    }
    if (!this.#page.point) return;
    const [x, y] = this.#page.point;
    const cross = [[1, 0], [0, 1], [-1, 0], [0, -1]].map(([across, down]) => {
      const [dx, dy] = [across * unit, down * unit];
      return `M${x + 4 * dx} ${y + 4 * dy}l${7 * dx} ${7 * dy}`;
    });
    stroke(new Path2D(cross.join("")), "#fff", 1.5);
  }
}
