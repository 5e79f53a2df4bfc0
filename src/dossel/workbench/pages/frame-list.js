// The folder's frames. Only the rows in view exist, so that 40,000 scroll like 40.

import { ask } from "./api.js";
import { $, complain, element, listRow, onChoice, press } from "./dom.js";
import { say } from "./words.js";

const ROW_HEIGHT = 64;
const frameOf = (place) => parseInt(place, 10);
const sheetOf = (place) => (typeof place === "string" ? Number(place.split("/")[1]) : undefined);

export class FrameList {
  /** A place is a frame's index, or for a suggested part of a mosaic "index/sheet". */
  #current = -1;
  #filter = "all";
  #suggested = [];
  #shown = [];
  #rows = new Map();

  /** `open` is given a frame and, for a suggestion, the sheet to zoom to. */
  constructor(names, open) {
    Object.assign(this, { names, open, labelled: new Set() });
    ask("labelled").then((indexes) => {
      for (const index of indexes) this.labelled.add(index);
      this.#showRows();
    }, complain);
    $("frames").addEventListener("scroll", () => this.#showRows());
    new ResizeObserver(() => this.#showRows()).observe($("frames"));
    $("search").oninput = () => this.#list(this.#filter);
    onChoice($("filter"), (filter) => (filter === "suggested" && !this.#suggested.length ? this.suggest() : this.#list(filter)));
    $("suggest").onclick = () => this.suggest();
    this.#list("all");
  }

  select(index) {
    if (frameOf(this.#current) !== index) this.#current = index;
    const [top, list] = [this.#shown.indexOf(this.#current) * ROW_HEIGHT, $("frames")];
    if (top >= 0) list.scrollTop = Math.max(Math.min(list.scrollTop, top), top + ROW_HEIGHT - (list.clientHeight || ROW_HEIGHT));
    this.#showRows();
  }

  step(by) {
    const next = this.#shown[Math.max(0, this.#shown.indexOf(this.#current) + by)];
    if (next !== undefined && next !== this.#current) this.#go(next);
  }

  mark(index, labelled) {
    if (labelled) this.labelled.add(index);
    else this.labelled.delete(index);
    this.#showRows();
  }

  async suggest() {
    if ($("suggest").disabled) return;
    $("suggest").disabled = $("suggest").ariaBusy = true;
    try {
      const places = await ask("suggestions");
      const isPart = (index) => places.some(([other, sheet]) => other === index && sheet > 0);
      this.#suggested = places.map(([index, sheet]) => (isPart(index) ? `${index}/${sheet}` : index));
      $("search").value = "";
      this.#list("suggested");
      if (places.length) this.#go(this.#suggested[0]);
    } catch (error) {
      complain(error);
    }
    $("suggest").disabled = $("suggest").ariaBusy = false;
  }

  #go(place) {
    this.#current = place;
    this.open(frameOf(place), sheetOf(place));
    this.select(frameOf(place));
  }

  #list(filter) {
    if (filter !== "suggested") this.#current = frameOf(this.#current);
    this.#filter = filter;
    press($("filter"), filter);
    const wanted = $("search").value.trim().toLowerCase();
    const pool = { all: this.names.keys(), labelled: [...this.labelled].sort((a, b) => a - b), suggested: this.#suggested };
    this.#shown = [...pool[filter]].filter((place) => this.names[frameOf(place)].toLowerCase().includes(wanted));
    $("frames-inner").style.height = `${this.#shown.length * ROW_HEIGHT}px`;
    $("no-frames").hidden = this.#shown.length > 0;
    $("frames").scrollTop = 0;
    this.#showRows();
  }

  #showRows() {
    const first = Math.floor($("frames").scrollTop / ROW_HEIGHT);
    const inView = this.#shown.slice(first, first + Math.ceil($("frames").clientHeight / ROW_HEIGHT) + 1);
    for (const [place, row] of this.#rows) {
      if (inView.includes(place)) continue;
      row.remove();
      this.#rows.delete(place);
    }
    inView.forEach((place, at) => {
      if (!this.#rows.has(place)) this.#rows.set(place, $("frames-inner").appendChild(this.#row(place)));
      const row = this.#rows.get(place);
      row.style.top = `${(first + at) * ROW_HEIGHT}px`;
      row.ariaCurrent = place === this.#current;
      row.querySelector(".tag").hidden = sheetOf(place) === undefined && !this.labelled.has(place);
    });
    $("frame-count").textContent = say("frameCount", { frames: this.names.length, labelled: this.labelled.size });
  }

  #row(place) {
    const [index, sheet] = [frameOf(place), sheetOf(place)];
    const source = sheet === undefined ? "thumbnail" : `sheets/${sheet}/picture`;
    const picture = element("img", { alt: "" });
    // Rows that only flash past, as in a drag of the scroll bar, ask for nothing.
    setTimeout(() => picture.isConnected && (picture.src = `api/frames/${index}/${source}`), 120);
    const tag = element("span", { className: "tag" }, sheet === undefined ? say("labelledTag") : say("part", { at: sheet + 1 }));
    return listRow(this.names[index], picture, tag, () => this.#go(place));
  }
}
