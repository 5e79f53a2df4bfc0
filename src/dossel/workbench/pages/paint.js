// The paint view: joins the frame list, the canvas, the tools and the classes.

import { Classes } from "./classes.js";
import { $, complain, cover, onChoice, press } from "./dom.js";
import { Frame } from "./frame.js";
import { FrameList } from "./frame-list.js";
import { RegionTool } from "./region-tool.js";
import { Brush, drawShape, Polygon } from "./tools.js";
import { Viewer } from "./viewer.js";
import { say } from "./words.js";

const TOOL_KEYS = { b: "brush", e: "eraser", p: "polygon", r: "region", h: "hand" };

export class Easel {
  frame = null;
  index = -1;
  #toolName = "brush";
  #saving = new Set();
  #failed = false;

  constructor(session, go) {
    this.viewer = new Viewer($("canvas"), { draw: (context) => this.#draw(context), moved: () => this.#look() });
    this.classes = new Classes(session.classes, {
      chosen: () => this.use(["eraser", "hand"].includes(this.#toolName) ? "brush" : this.#toolName),
      changed: () => this.frame?.refresh().catch(complain),
      refused: () => this.tools[this.#toolName].cancel?.(),
      saved: () => this.saved(),
    });
    this.list = new FrameList(session.frames, (index, sheet) => go(`paint/${index}`, { sheet }));
    this.tools = {
      brush: new Brush(this),
      eraser: new Brush(this, true),
      polygon: new Polygon(this),
      region: new RegionTool(this, session.metrics),
      hand: {},
    };
    onChoice($("tools"), (name) => this.use(name));
    for (const id of ["opacity", "size", "show-map", "show-doubt", "show-strokes"]) $(id).oninput = () => this.redraw();
    const clicks = {
      undo: () => this.#undo(),
      redo: () => this.#redo(),
      previous: () => this.list.step(-1),
      next: () => this.list.step(1),
      "zoom-in": () => this.viewer.zoom(1.5),
      "zoom-out": () => this.viewer.zoom(1 / 1.5),
      fit: () => this.viewer.fit(),
    };
    for (const [id, action] of Object.entries(clicks)) $(id).onclick = action;
    // A name being typed is saved as its field loses the focus, which a finger or pen would not take.
    $("canvas").addEventListener("pointerdown", () => document.activeElement.blur());
    addEventListener("keyup", ({ key }) => key === " " && (this.viewer.panning = false));
    addEventListener("beforeunload", (event) => this.#saving.size && event.preventDefault());
    this.use("brush");
    this.changed();
  }

  get scale() {
    return this.viewer.scale;
  }

  get label() {
    return this.classes.chosen;
  }

  /** The brush keeps its size on screen, so zooming in makes it finer. */
  get radius() {
    return Math.max(0.5, $("size").valueAsNumber / 2 / this.scale);
  }

  colour(label) {
    return this.classes.colours[label - 1] ?? "#ffffff90";
  }

  redraw() {
    this.viewer.redraw();
  }

  /** Resolves when every edit made so far has been answered. */
  saved() {
    return Promise.all(this.#saving);
  }

  /** In a mosaic, zoom to a `sheet`, or to a `spot` given as shares of the width and height. */
  async show(index, { sheet, spot } = {}) {
    if (index !== this.index) await this.#open(index);
    const { sheets, width, height } = this.frame ?? {};
    if (!(sheets?.length > 1)) return;
    const [left, top, across, down] = spot ? [spot[0] * width - 320, spot[1] * height - 240, 640, 480] : (sheets[sheet] ?? []);
    if (across) this.viewer.focus([left, top, left + across, top + down]);
  }

  use(name) {
    if (name !== this.#toolName) this.#resetTool();
    this.#toolName = $("canvas").dataset.tool = name;
    press($("tools"), name);
    $("size-option").hidden = !["brush", "eraser"].includes(name);
    $("region-options").hidden = name !== "region";
    $("tool-name").textContent = say(`tool.${name}`);
    $("tool-help").textContent = name === "region" ? "" : say(`help.${name}`);
    this.changed();
  }

  /** A class whose name has just been typed may still be on its way. */
  paint(shape, erases = false) {
    this.#edit(async (frame) => {
      if (erases) return frame.edit("paint", { shape, label: 0 });
      return (await this.classes.named) && frame.edit("paint", { shape, label: this.label, name: this.classes.name });
    });
  }

  /** Act on a key, and say whether it meant anything. */
  key({ key, ctrlKey, metaKey, shiftKey }) {
    const letter = key.toLowerCase();
    const tool = this.tools[this.#toolName];
    const resize = (by) => ($("size").valueAsNumber += by);
    const actions =
      ctrlKey || metaKey
        ? { z: () => (shiftKey ? this.#redo() : this.#undo()), y: () => this.#redo() }
        : {
            arrowleft: () => this.list.step(-1),
            arrowright: () => this.list.step(1),
            n: () => this.list.suggest(),
            m: () => $("show-map").click(),
            u: () => $("show-doubt").click(),
            s: () => $("show-strokes").click(),
            f: () => this.viewer.fit(),
            "+": () => this.viewer.zoom(1.5),
            "=": () => this.viewer.zoom(1.5),
            "-": () => this.viewer.zoom(1 / 1.5),
            "[": () => resize(-4),
            "]": () => resize(4),
            " ": () => (this.viewer.panning = true),
            enter: () => tool.accept?.(),
            backspace: () => tool.canStepBack && this.#undo(),
            escape: () => this.#resetTool(),
            ...(letter in TOOL_KEYS && { [letter]: () => this.use(TOOL_KEYS[letter]) }),
            ...(/^[1-9]$/.test(key) && { [key]: () => this.classes.choose(Number(key)) }),
          };
    actions[letter]?.();
    this.redraw();
    return letter in actions;
  }

  async #open(index) {
    this.index = index;
    this.frame?.close();
    this.#resetTool();
    this.list.select(index);
    $("frame-name").textContent = this.list.names[index];
    $("frame-place").textContent = say("place", { at: index + 1, of: this.list.names.length });
    cover($("paint-cover"), "");
    this.changed();
    try {
      await this.saved();
      const frame = await Frame.open(index, this.classes, () => this.changed());
      if (index !== this.index) return;
      this.frame = frame;
      this.viewer.open(frame.width, frame.height);
    } catch (error) {
      if (index !== this.index) return;
      this.frame = null;
      if (error.isLost) complain(error);
      cover($("paint-cover"), say("unreadable"), error.message);
      this.changed();
    }
  }

  #resetTool() {
    const tool = this.tools[this.#toolName];
    tool.cancel?.();
    tool.reset?.();
    this.changed();
  }

  #undo() {
    if (!this.tools[this.#toolName].stepBack?.()) this.#edit((frame) => frame.edit("undo"));
    this.changed();
  }

  #redo() {
    this.#edit((frame) => frame.edit("redo"));
  }

  async #edit(send) {
    const { frame } = this;
    if (frame?.index !== this.index) return;
    const saving = send(frame);
    this.#saving.add(saving);
    this.changed();
    this.#failed = !(await saving);
    this.#saving.delete(saving);
    this.list.mark(frame.index, frame.labelled);
    this.changed();
  }

  #look() {
    this.frame?.look(this.viewer.visible, this.scale * devicePixelRatio);
    this.changed();
  }

  changed() {
    const { frame } = this;
    const ready = frame?.index === this.index;
    const loading = !ready && $("paint-cover").hidden;
    const state = this.#saving.size ? "saving" : this.#failed ? "failed" : loading ? "loading" : frame?.mapping ? "mapping" : "saved";
    $("status").dataset.state = state;
    $("status").textContent = say(`status.${state}`);
    $("undo").disabled = !frame?.canUndo && !this.tools[this.#toolName].canStepBack;
    $("redo").disabled = !frame?.canRedo;
    $("too-far").hidden = !frame?.tooFar;
    $("zoom").textContent = frame ? `${Math.round(this.scale * 100)}%` : "";
    this.viewer.tool = ready && !frame.tooFar ? this.tools[this.#toolName] : null;
    this.redraw();
  }

  #draw(context) {
    if (!this.frame) return;
    const opacity = $("show-map").checked && !this.viewer.tool?.hidesMap ? $("opacity").valueAsNumber / 100 : 0;
    this.frame.draw(context, this.scale, { opacity, doubt: $("show-doubt").checked, strokes: $("show-strokes").checked });
    for (const { shape, label } of this.frame.pending) if (shape) drawShape(context, shape, this.colour(label));
    this.viewer.tool?.draw?.(context);
  }
}
