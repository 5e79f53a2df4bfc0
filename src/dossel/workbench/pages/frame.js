// The frame on the easel: its sheets' pictures, strokes and maps, and the edits sent for it.
// A photo is one sheet. A mosaic is many, fetched as they come into view.

import { ask, askPicture, askRaster, coalesced } from "./api.js";
import { complain, toast } from "./dom.js";
import { doubtLayer, mapLayer, strokeLayer } from "./layers.js";
import { say } from "./words.js";

const MOST_SHEETS_IN_VIEW = 12;
const MOST_SHEETS_KEPT = 36;
let toldOfSpare = false;

export class Frame {
  /** Edits not yet acknowledged, oldest first. */
  pending = [];
  #sheets = new Map();
  #inView = [];
  #edits = 0;
  #edited = [];
  #queue = Promise.resolve();
  #closed = false;

  /** `classes` gives colours; `changed` is called whenever there is something new to show. */
  static async open(index, classes, changed) {
    const layout = await ask(`frames/${index}`);
    const overview = await askPicture(`frames/${index}/picture`);
    return Object.assign(new Frame(), layout, { index, classes, changed, overview });
  }

  close() {
    this.#closed = true;
  }

  get tooFar() {
    return this.#inView.length > MOST_SHEETS_IN_VIEW;
  }

  get mapping() {
    return this.#working().some((sheet) => sheet.mappedAt !== this.#edits);
  }

  sheetAt([x, y]) {
    return this.sheets.findIndex(([left, top, width, height]) =>
      x >= left && x < left + width && y >= top && y < top + height);
  }

  look([left, top, right, bottom]) {
    this.#inView = [...this.sheets.keys()].filter((number) => {
      const [x, y, width, height] = this.sheets[number];
      return x < right && x + width > left && y < bottom && y + height > top;
    });
    if (this.tooFar) return;
    for (const number of this.#inView.filter((number) => !this.#sheets.has(number))) {
      const sheet = { number, path: `frames/${this.index}/sheets/${number}` };
      this.#sheets.set(number, sheet);
      sheet.loaded = this.#load(sheet).catch(complain);
    }
    for (const number of this.#sheets.keys()) {
      const spare = this.#sheets.size > MOST_SHEETS_KEPT && !this.pending.length;
      if (spare && !this.#inView.includes(number)) this.#sheets.delete(number);
    }
    this.#remap();
  }

  draw(context, scale, { opacity, doubt, strokes }) {
    context.drawImage(this.overview, 0, 0, this.width, this.height);
    for (const sheet of this.#working()) {
      const box = this.sheets[sheet.number];
      context.imageSmoothingEnabled = true;
      if (sheet.picture) context.drawImage(sheet.picture, ...box);
      context.imageSmoothingEnabled = scale < 4;
      const show = (layer, alpha) => {
        context.globalAlpha = alpha;
        if (layer && alpha) context.drawImage(layer, ...box);
      };
      show(sheet.map, opacity);
      if (doubt && sheet.mapped) show((sheet.doubt ??= doubtLayer(sheet.mapped)), 1);
      show(sheet.strokes, strokes ? 0.65 : 0);
      context.globalAlpha = 1;
    }
  }

  /** Send an edit once those before it are saved. `action` is "paint", "undo" or "redo". */
  edit(action, details = {}) {
    this.pending.push(details);
    this.changed();
    this.#queue = this.#queue.then(async () => {
      try {
        await this.#send(action, details);
      } catch (error) {
        await this.#refused(error);
      }
      this.pending.shift();
      this.changed();
    });
    return this.#queue;
  }

  /** Fetch the strokes again: another tab may have added to them. */
  async refresh() {
    await Promise.all([...this.#sheets.values()].map((sheet) => this.#fetchStrokes(sheet)));
    const { canUndo, canRedo } = await ask(`frames/${this.index}`);
    Object.assign(this, { canUndo, canRedo });
    this.#edits++;
    this.#remap();
  }

  #working() {
    return this.tooFar ? [] : this.#inView.map((number) => this.#sheets.get(number));
  }

  async #load(sheet) {
    const picture = this.sheets.length > 1 && askPicture(`${sheet.path}/picture`);
    [sheet.picture] = await Promise.all([picture, this.#fetchStrokes(sheet)]);
    this.changed();
  }

  async #fetchStrokes(sheet) {
    const raster = await askRaster(`${sheet.path}/labels`);
    await this.classes.cover(raster.classes);
    if (raster.problem && !sheet.strokes) toast(`${say("foreignLabels")} (${raster.problem})`, "warn");
    if (raster.spare && !toldOfSpare) toast(say("spare", { folder: raster.spare }), "warn");
    toldOfSpare ||= Boolean(raster.spare);
    sheet.revision = raster.revision;
    sheet.strokes = strokeLayer(raster, this.classes.colours);
  }

  async #send(action, details) {
    const sheets = [...this.#sheets.values()];
    await Promise.all(sheets.map((sheet) => sheet.loaded));
    const seen = Object.fromEntries(sheets.map((sheet) => [sheet.number, sheet.revision]));
    const { changed, ...history } = await ask(`frames/${this.index}/${action}`, { ...details, seen });
    Object.assign(this, history);
    if (changed.length) this.#edits++;
    this.#edited = changed;
    this.#remap();
    await Promise.all(sheets.filter((sheet) => changed.includes(sheet.number)).map((sheet) => this.#fetchStrokes(sheet)));
  }

  async #refused(error) {
    if (!error.isConflict) return complain(error);
    toast(say("paintConflict"), "warn");
    await this.refresh().catch(complain);
  }

  #remap = coalesced(async () => {
    const isEdited = (sheet) => this.#edited.includes(sheet.number);
    for (const sheet of this.#working().sort((a, b) => isEdited(b) - isEdited(a))) {
      const edits = this.#edits;
      if (this.#closed || sheet.mappedAt === edits) continue;
      this.changed();
      try {
        const raster = await askRaster(`${sheet.path}/map`);
        await this.classes.cover(raster.classes);
        // A map from before the latest edit would show strokes that are gone.
        if (edits !== this.#edits) return;
        Object.assign(sheet, { mapped: raster, map: mapLayer(raster, this.classes.colours), doubt: null });
      } catch (error) {
        complain(error);
      }
      sheet.mappedAt = edits;
      this.changed();
    }
  });
}
