// Stroke an object, then click one of the regions around it or accept its cut-out.

import { askRaster, coalesced } from "./api.js";
import { $, complain, element, onChoice, press } from "./dom.js";
import { outlineLayer, regionLayer } from "./layers.js";
import { drawShape, outline } from "./tools.js";
import { distance } from "./viewer.js";
import { say } from "./words.js";

const [OBJECT, BACKGROUND] = [1, 2];
const COLOURS = { [OBJECT]: "#ffffff", [BACKGROUND]: "#16181d" };
const CLICK_DISTANCE = 5;
const RADIUS = 4;

/** The lengths of the runs outside and inside a region, in turn. */
function runsOf(values, region) {
  const runs = [0];
  for (const value of values) {
    if ((value === region) === (runs.length % 2 === 1)) runs.push(0);
    runs[runs.length - 1]++;
  }
  return runs;
}

export class RegionTool {
  #strokes = [];
  /** What Undo takes back, latest last: true for a guide stroke, false for a labelled region. */
  #steps = [];
  #current = null;
  #sheet = -1;
  #busy = false;
  #accepting = false;
  #result = null;
  #lit = null;
  #mode = "regions";
  #side = OBJECT;

  constructor(easel, metrics) {
    this.easel = easel;
    $("metric").append(...metrics.map((name) => element("option", { value: name }, say(`metric.${name}`))));
    $("metric").value = "learnt";
    for (const id of ["count", "metric", "order"]) $(id).addEventListener("input", () => this.#update());
    onChoice($("region-mode"), (mode) => {
      this.#mode = mode;
      this.#result = this.#lit = null;
      this.#update();
    });
    onChoice($("region-side"), (side) => {
      this.#side = Number(side);
      this.#showOptions();
    });
    $("accept").onclick = () => this.accept();
    $("region-clear").onclick = () => this.reset();
    this.#showOptions();
  }

  /** The map would hide the object being outlined. */
  get hidesMap() {
    return this.#strokes.length > 0;
  }

  down(point, event) {
    const shape = { kind: "stroke", points: [point], radius: Math.max(0.5, RADIUS / this.easel.scale) };
    this.#current = { label: event.shiftKey ? BACKGROUND : this.#side, shape };
  }

  move(point) {
    this.#current?.shape.points.push(point);
  }

  up(point) {
    const stroke = this.#current;
    if (!stroke) return;
    this.#current = null;
    const clicked = stroke.shape.points.every((each) => distance(each, point) * this.easel.scale < CLICK_DISTANCE);
    if (clicked && this.#result && this.#mode === "regions") return this.#label(this.#regionAt(point));
    const sheet = this.easel.frame.sheetAt(stroke.shape.points[0]);
    if (sheet < 0) return;
    if (!this.#strokes.length) this.#sheet = sheet;
    this.#strokes = [...this.#strokes, stroke];
    this.#steps.push(true);
    this.#update();
  }

  get canStepBack() {
    return this.#steps.at(-1) === true;
  }

  stepBack() {
    if (!this.#steps.pop()) return false;
    this.#strokes = this.#strokes.slice(0, -1);
    this.#result = this.#lit = null;
    this.#accepting = false;
    this.#update();
    return true;
  }

  hover(point) {
    if (this.#result && this.#mode === "regions") this.#light(point && !this.#current ? this.#regionAt(point) : 0);
  }

  cancel() {
    this.#current = null;
  }

  /** An outline that is still being worked out is accepted when it comes. */
  accept() {
    if (this.#mode !== "cutout") return;
    this.#accepting = this.#busy;
    if (this.#busy || !this.#result) return;
    this.#label(1);
    this.reset();
  }

  reset() {
    this.#strokes = [];
    this.#steps = [];
    this.#accepting = false;
    this.#result = this.#lit = null;
    this.#side = OBJECT;
    this.#update();
  }

  draw(context) {
    if (this.#mode === "cutout" && this.#result) this.#light(1);
    for (const layer of [this.#lit?.layer, this.#result?.outlines].filter(Boolean)) {
      context.drawImage(layer, ...this.#result.box);
    }
    if (this.#result && this.easel.frame.sheets.length > 1) {
      // In a mosaic, the outlines end with the part that was studied.
      context.beginPath();
      context.rect(...this.#result.box);
      outline(context, this.easel.scale);
    }
    for (const { shape, label } of [...this.#strokes, this.#current].filter(Boolean)) {
      const rim = { ...shape, radius: shape.radius + 1.5 / this.easel.scale };
      drawShape(context, rim, COLOURS[OBJECT + BACKGROUND - label]);
      drawShape(context, shape, COLOURS[label]);
    }
  }

  /** The slider is logarithmic: most of its travel is for few regions. */
  get #count() {
    const position = $("count").valueAsNumber;
    return Math.max(position, Math.round(1.13 ** position));
  }

  #regionAt([x, y]) {
    const { width, height, values, box: [left, top, across, down] } = this.#result;
    if (x < left || x >= left + across || y < top || y >= top + down) return 0;
    return values[Math.floor(((y - top) / down) * height) * width + Math.floor(((x - left) / across) * width)];
  }

  #light(region) {
    const colour = this.easel.colour(this.easel.label);
    if (this.#lit?.region === region && this.#lit.colour === colour) return;
    this.#lit = region ? { region, colour, layer: regionLayer(this.#result, this.#result.values, region, colour) } : null;
  }

  #label(region) {
    if (!region) return;
    const { width, height, values, box } = this.#result;
    this.#steps.push(false);
    this.easel.paint({ kind: "patch", box, width, height, runs: runsOf(values, region) });
  }

  #showOptions() {
    press($("region-mode"), this.#mode);
    press($("region-side"), this.#side);
    $("count-shown").value = this.#count;
    $("regions-options").hidden = this.#mode !== "regions";
    $("order").disabled = !["learnt", "polynomial"].includes($("metric").value);
    $("accept").hidden = this.#mode !== "cutout";
    $("accept").disabled = !this.#result;
    $("region-clear").disabled = !this.#strokes.length;
    $("region-help").textContent = say(this.#result ? `help.${this.#mode}` : "help.region");
    this.easel.redraw();
  }

  #update() {
    this.#showOptions();
    this.easel.changed();
    this.#fetch();
  }

  #fetch = coalesced(async () => {
    const [strokes, mode] = [this.#strokes, this.#mode];
    const enough = mode === "cutout" ? strokes.some(({ label }) => label === OBJECT) : strokes.length;
    $("region-options").ariaBusy = this.#busy = Boolean(enough);
    if (!enough) return;
    const options = { count: this.#count, metric: $("metric").value, order: Number($("order").value) };
    try {
      const raster = await askRaster(`frames/${this.easel.frame.index}/sheets/${this.#sheet}/${mode}`, { strokes, ...options });
      if (strokes !== this.#strokes || mode !== this.#mode) return;
      const values = new Uint16Array(raster.buffer);
      this.#result = { ...raster, values, outlines: outlineLayer(raster, values) };
    } catch (error) {
      this.#result = null;
      complain(error);
    }
    $("region-options").ariaBusy = this.#busy = false;
    this.#lit = null;
    this.#showOptions();
    if (this.#accepting) this.accept();
  });
}
