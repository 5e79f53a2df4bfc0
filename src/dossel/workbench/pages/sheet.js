// A sheet of thumbnails, to judge many sightings at once.

import { ask, query } from "./api.js";
import { $, complain, element, icon, onChoice } from "./dom.js";
import { tag, titleOf, wordFor } from "./queue.js";
import { say } from "./words.js";

const AT_ONCE = 24;

export class Sheet {
  #ids = [];
  /** The ticks of the thumbnails that have loaded, and their rows. */
  #ticks = new Map();

  /** `judge(rows, confirmed)` resolves when the verdicts are stored; `show(id)` opens one. */
  constructor(stage, judge, show) {
    Object.assign(this, { stage, show });
    onChoice($("sheet-verdicts"), async (choice, event) => {
      const rows = this.#ticked;
      if (event.detail > 1 || (choice !== "skip" && !rows.length)) return;
      this.#ticks.clear();
      if (choice !== "skip") await judge(rows, choice === "confirmed");
      this.#ids = this.#ids.slice(AT_ONCE);
      if (this.#ids.length) await this.#fill().catch(complain);
      else $("sheet").close();
    });
    $("sheet-grid").oninput = () => this.#count();
  }

  /** Show these sightings, or else the look-alikes of what was dismissed. */
  async open(ids) {
    $("sheet-title").textContent = say(ids ? "sheet.chosen" : "sheet.sunk");
    $("sheet-verdicts").querySelector("[value=confirmed]").hidden = !ids;
    this.#ids = ids ?? (await ask("review/sunk"));
    await this.#fill();
    $("sheet").showModal();
  }

  get #ticked() {
    return [...this.#ticks].filter(([tick]) => tick.checked).map(([, row]) => row);
  }

  async #fill() {
    const rows = await ask(query("review/rows", { ids: this.#ids.slice(0, AT_ONCE) }));
    this.#ticks.clear();
    $("sheet-help").textContent = say("sheet.help", { shown: rows.length, n: this.#ids.length });
    $("sheet-verdicts").querySelector("[value=skip]").hidden = this.#ids.length <= AT_ONCE;
    $("sheet-grid").replaceChildren(...rows.map((row) => this.#tile(row)));
    $("sheet-grid").scrollTop = 0;
    this.#count();
  }

  /** It can be ticked only once its picture shows. */
  #tile(row) {
    const tick = element("input", { type: "checkbox", disabled: true });
    const picture = element("img", { alt: "", src: `api/${this.stage.address("thumbnail", row.thumbnail)}` });
    picture.onerror = () => picture.replaceWith(icon("cross"));
    picture.onload = () => {
      if (!tick.isConnected) return;
      this.#ticks.set(Object.assign(tick, { disabled: false, checked: !row.verdict }), row);
      this.#count();
    };
    const open = () => {
      $("sheet").close();
      this.show(row.id);
    };
    const word = wordFor(row.verdict);
    return element("li", { title: row.name },
      element("label", {}, element("span", { className: "thumbnail" }, picture), tick, element("span", { className: "name" }, titleOf(row)), tag(word, `state.${word}`)),
      element("button", { className: "quiet", title: say("sheet.open"), tabIndex: -1, onclick: open }, icon("fit")));
  }

  #count() {
    const n = this.#ticked.length;
    for (const word of ["confirmed", "dismissed"]) {
      Object.assign($("sheet-verdicts").querySelector(`[value=${word}]`), { textContent: say(`sheet.${word}`, { n }), ariaDisabled: !n });
    }
  }
}
