// The frame on the easel: its sheets' pictures, strokes and maps, and the edits sent for it.
// A photo is one sheet. A mosaic is many, fetched as they come into view.
// A large photo comes reduced, and the part in view is fetched in full detail on zooming in.

import { ask, askPicture, askRaster, coalesced } from "./api.js";
import { complain, toast } from "./dom.js";
import { doubtLayer, mapLayer, strokeLayer } from "./layers.js";
import { say } from "./words.js";

const MOST_SHEETS_IN_VIEW = 12;
const MOST_SHEETS_KEPT = 36;
const DETAIL_GRID = 256;
const DETAIL_SIDE = 2560;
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
  #detail = null;
  #wantedDetail = null;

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

  /** `scale` is the screen's pixels to one of the frame's. */
  look(visible, scale) {
    this.#inView = this.#sheetsIn(visible);
    if (this.tooFar) return;
    this.#hold(this.#inView);
    this.#wantDetail(visible, scale);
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
      const detail = this.#detail;
      if (sheet.picture) context.drawImage(sheet.picture, ...box);
      if (detail) context.drawImage(detail.picture, ...detail.box);
      context.imageSmoothingEnabled = scale < 4;
      const show = (layer, alpha, at = box) => {
        context.globalAlpha = alpha;
        if (layer && alpha) context.drawImage(layer, ...at);
      };
      show(sheet.map, opacity);
      if (doubt && sheet.mapped) show((sheet.doubt ??= doubtLayer(sheet.mapped)), 1);
      if (detail) show(detail.strokes, strokes ? 0.65 : 0, detail.box);
      else show(sheet.strokes, strokes ? 0.65 : 0);
      context.globalAlpha = 1;
    }
  }

  /** Send an edit once those before it are saved: "paint", "undo" or "redo". Resolves to false if saving failed. */
  edit(action, details = {}) {
    this.pending.push(details);
    this.changed();
    this.#queue = this.#queue.then(async () => {
      const saved = await this.#send(action, details).then(() => true, (error) => this.#refused(error));
      this.pending.shift();
      this.changed();
      return saved;
    });
    return this.#queue;
  }

  /** Fetch the strokes again: another tab may have added to them. */
  async refresh() {
    await this.classes.refresh();
    await Promise.all([...this.#sheets.values()].map((sheet) => this.#fetchStrokes(sheet)));
    const { canUndo, canRedo } = await ask(`frames/${this.index}`);
    Object.assign(this, { canUndo, canRedo });
    this.#edits++;
    this.#remap();
  }

  #working() {
    return this.tooFar ? [] : this.#inView.map((number) => this.#sheets.get(number));
  }

  #sheetsIn([left, top, right, bottom]) {
    return [...this.sheets.keys()].filter((number) => {
      const [x, y, width, height] = this.sheets[number];
      return x < right && x + width > left && y < bottom && y + height > top;
    });
  }

  #hold(numbers) {
    for (const number of numbers.filter((number) => !this.#sheets.has(number))) {
      const sheet = { number, path: `frames/${this.index}/sheets/${number}` };
      this.#sheets.set(number, sheet);
      sheet.loaded = this.#load(sheet).catch(complain);
    }
  }

  #wantDetail([left, top, right, bottom], scale) {
    const snapped = (value, most, round) => Math.min(most, Math.max(0, round(value / DETAIL_GRID) * DETAIL_GRID));
    const [x, y] = [snapped(left, this.width, Math.floor), snapped(top, this.height, Math.floor)];
    const box = [x, y, snapped(right, this.width, Math.ceil) - x, snapped(bottom, this.height, Math.ceil) - y];
    const reduction = this.width / this.overview.width;
    const sharper = Math.max(box[2], box[3]) < DETAIL_SIDE * reduction && box[2] > 0 && box[3] > 0;
    const wanted = this.sheets.length === 1 && reduction > 1 && scale * reduction > 1 && sharper ? box : null;
    if (String(wanted) === String(this.#wantedDetail)) return;
    this.#wantedDetail = wanted;
    if (wanted) this.#fetchDetail();
    else this.#detail = null;
  }

  #fetchDetail = coalesced(() => this.#loadDetail().catch(complain));

  async #loadDetail() {
    const box = this.#wantedDetail;
    if (!box || this.#closed) return;
    const [left, top, width, height] = box;
    const part = new URLSearchParams({ left, top, width, height });
    const picture = this.#detail?.box === box ? this.#detail.picture : await askPicture(`frames/${this.index}/picture?${part}`);
    const raster = await askRaster(`frames/${this.index}/sheets/0/labels?${part}`);
    if (box === this.#wantedDetail) this.#detail = { box, picture, strokes: strokeLayer(raster, this.classes.colours) };
    this.changed();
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
    await this.#loadDetail();
  }

  async #send(action, details) {
    // An outline may reach far out of view.
    const [left, top, width, height] = details.shape?.box ?? [];
    if (width) this.#hold(this.#sheetsIn([left, top, left + width, top + height]));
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
    return true;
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
