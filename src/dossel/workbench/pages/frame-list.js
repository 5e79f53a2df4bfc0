// The folder's frames. Only the rows in view exist, so that 40,000 scroll like 40.

import { ask } from "./api.js";
import { $, complain, element, listRow, onChoice, press } from "./dom.js";
import { say } from "./words.js";

const ROW_HEIGHT = 64;

export class FrameList {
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
    this.#current = index;
    const [top, list] = [this.#shown.indexOf(index) * ROW_HEIGHT, $("frames")];
    if (top >= 0) list.scrollTop = Math.max(Math.min(list.scrollTop, top), top + ROW_HEIGHT - (list.clientHeight || ROW_HEIGHT));
    this.#showRows();
  }

  step(by) {
    const next = this.#shown[Math.max(0, this.#shown.indexOf(this.#current) + by)];
    if (next !== undefined && next !== this.#current) this.open(next);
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
      this.#suggested = [...new Set(places.map(([index]) => index))];
      $("search").value = "";
      this.#list("suggested");
      if (places.length) this.open(...places[0]);
    } catch (error) {
      complain(error);
    }
    $("suggest").disabled = $("suggest").ariaBusy = false;
  }

  #list(filter) {
    this.#filter = filter;
    press($("filter"), filter);
    const wanted = $("search").value.trim().toLowerCase();
    const pool = { all: this.names.keys(), labelled: [...this.labelled].sort((a, b) => a - b), suggested: this.#suggested };
    this.#shown = [...pool[filter]].filter((index) => this.names[index].toLowerCase().includes(wanted));
    $("frames-inner").style.height = `${this.#shown.length * ROW_HEIGHT}px`;
    $("no-frames").hidden = this.#shown.length > 0;
    $("frames").scrollTop = 0;
    this.#showRows();
  }

  #showRows() {
    const first = Math.floor($("frames").scrollTop / ROW_HEIGHT);
    const inView = this.#shown.slice(first, first + Math.ceil($("frames").clientHeight / ROW_HEIGHT) + 1);
    for (const [index, row] of this.#rows) {
      if (inView.includes(index)) continue;
      row.remove();
      this.#rows.delete(index);
    }
    inView.forEach((index, at) => {
      if (!this.#rows.has(index)) this.#rows.set(index, $("frames-inner").appendChild(this.#row(index)));
      const row = this.#rows.get(index);
      row.style.top = `${(first + at) * ROW_HEIGHT}px`;
      row.ariaCurrent = index === this.#current;
      row.querySelector(".tag").hidden = !this.labelled.has(index);
    });
    $("frame-count").textContent = say("frameCount", { frames: this.names.length, labelled: this.labelled.size });
  }

  #row(index) {
    const picture = element("img", { alt: "" });
    // Rows that only flash past, as in a drag of the scroll bar, ask for nothing.
    setTimeout(() => picture.isConnected && (picture.src = `api/frames/${index}/thumbnail`), 120);
    const tag = element("span", { className: "tag" }, say("labelledTag"));
    return listRow(this.names[index], picture, tag, () => this.open(index));
  }
}
