// The list beside the picture: one page of one of the run's lists, and the run's totals.

import { ask, query } from "./api.js";
import { $, element, keepingFocus, listRow, press } from "./dom.js";
import { kindName, local, say } from "./words.js";

export const LISTS = ["waiting", "sunk", "judged", "sample", "unexamined", "frames"];
export const wordFor = (verdict) => (verdict ? (verdict.confirmed ? "confirmed" : "dismissed") : "");
export const titleOf = (row, verdict = row.verdict) => kindName(verdict?.kind || row.kind || "frame");
export const tag = (name, key = name) => name && element("span", { className: `tag ${name}` }, say(key));

export class Queue {
  name = "waiting";
  start = 0;
  /** How many frames the spot check draws. The server raises it to what was begun before. */
  size = 0;
  /** The server's latest answer, or null if there is no run. */
  reply = null;
  skipped = new Set();
  #made = new Map();
  #asked = 0;

  constructor(stage, select) {
    Object.assign(this, { stage, select });
  }

  get rows() {
    return this.reply?.rows ?? [];
  }

  get hasMore() {
    return this.start + this.rows.length < this.reply.total;
  }

  row(key) {
    return this.rows.find((row) => row.key === key);
  }

  async load() {
    const turn = ++this.#asked;
    const { name, start, size } = this;
    const reply = await ask(query("review/list", { name, start, size, search: this.#searches ? $("queue-search").value : "" }));
    if (turn !== this.#asked) return;
    if (reply?.run !== this.reply?.run) [this.skipped, this.#made] = [new Set(), new Map()];
    this.reply = reply;
    this.start = reply?.start ?? 0;
  }

  show() {
    const { rows, total, counts, tally, estimate, notices } = this.reply;
    press($("lists"), this.name === "sunk" ? "waiting" : this.name);
    for (const count of $("lists").querySelectorAll("small")) count.textContent = say("count.number", { n: counts[count.parentNode.value] });
    $("lists").querySelector("[value=unexamined]").hidden = !counts.unexamined;
    $("queue-search").hidden = !this.#searches;
    $("tally").textContent = say("tally", tally);
    $("left").textContent = say("left", tally);
    const judged = tally.confirmed + tally.dismissed;
    Object.assign($("review-progress"), { max: judged + tally.left || 1, value: judged });
    $("estimate").hidden = !estimate;
    if (estimate) $("estimate").textContent = say(estimate.checked ? "estimate" : "sampleHelp", estimate);
    $("sunk").hidden = !counts.sunk || !["waiting", "sunk"].includes(this.name);
    $("sunk").textContent = say("sunk", { n: counts.sunk });
    $("pager").hidden = rows.length === total;
    $("pager-place").textContent = say("place", { at: `${this.start + 1}–${this.start + rows.length}`, of: total });
    $("pager-previous").ariaDisabled = !this.start;
    $("pager-next").ariaDisabled = !this.hasMore;
    $("run-notices").replaceChildren(...notices.map((notice) => element("p", {}, local(notice))));
    const made = new Map(rows.map((row) => [row.key, this.#row(row)]));
    keepingFocus($("queue"), () => $("queue").replaceChildren(...made.values()));
    this.#made = made;
  }

  /** Only the current row is a stop for Tab: the arrows move among them. */
  mark(key) {
    for (const [its, row] of this.#made) Object.assign(row, { ariaCurrent: its === key, tabIndex: its === key ? 0 : -1 });
    const current = this.#made.get(key);
    current?.scrollIntoView({ block: "nearest" });
    if ($("queue").contains(document.activeElement)) current?.focus();
  }

  get #searches() {
    return ["judged", "unexamined", "frames"].includes(this.name);
  }

  #row(row) {
    const src = `api/${this.stage.address("thumbnail", row.thumbnail)}`;
    const kept = this.#made.get(row.key)?.querySelector("img");
    const picture = kept?.getAttribute("src") === src ? kept : element("img", { alt: "", loading: "lazy", fetchPriority: "low", src });
    const state = wordFor(row.verdict) || (row.marked && "marked") || (this.skipped.has(row.key) && "skipped") || row.status;
    const detail = element("span", { className: "detail" },
      element("b", {}, titleOf(row)),
      tag(state, `state.${state}`) || tag(row.change, `change.${row.change}`) || element("span", { className: "help" }, `${Math.round(row.score * 100)}`));
    return Object.assign(listRow(row.name, picture, detail, () => this.select(row)), { tabIndex: -1 });
  }
}
