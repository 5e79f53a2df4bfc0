// The review view: the queue, and the verdicts given on it.

import { ask, download } from "./api.js";
import { $, complain, cover, element, listRow, onChoice, press, toast } from "./dom.js";
import { SightingView } from "./sighting.js";
import { language, say } from "./words.js";

const KINDS = ["road", "building", "mining", "clearing", "boat"];
const SAMPLE_BATCH = 20;

const wordFor = (verdict) => (verdict ? (verdict.confirmed ? "confirmed" : "dismissed") : "");
const reportAddress = (confirmed) => `api/review/report?confirmed=${confirmed}&lang=${language.slice(0, 2)}`;

export class Review {
  #queue = null;
  /** The size of the sample being checked, or null for the sightings. */
  #sample = null;
  #current = null;
  #skipped = new Set();
  /** Kinds and notes that wait for a verdict to be saved with, by key. */
  #drafts = new Map();
  /** Verdicts on their way to the server, by key. */
  #sending = new Map();
  #sent = Promise.resolve();
  #history = [];
  #rows = new Map();

  constructor(go, survey) {
    this.view = new SightingView(go, (number) => this.#sample || this.#select(this.#queue.rows[number - 1]));
    this.survey = survey;
    $("kinds").append(...KINDS.map((kind, at) => element("button", { value: kind }, say(`kind.${kind}`), element("kbd", {}, `${at + 1}`))));
    onChoice($("kinds"), (kind) => this.#setKind(kind));
    onChoice($("queue-choice"), (choice) => this.#switchTo(choice === "sample" ? SAMPLE_BATCH : null));
    onChoice($("verdicts"), (choice) => this.#act(choice));
    onChoice($("formats"), (format) => this.#export(format));
    $("note").onchange = () => this.#annotate({ note: $("note").value });
    $("note").onkeydown = (event) => {
      if (event.key !== "Escape" && (event.key !== "Enter" || event.shiftKey)) return;
      event.preventDefault();
      $("note").blur();
    };
    $("export-open").onclick = () => this.#offerExport();
    addEventListener("beforeunload", (event) => this.#sending.size && event.preventDefault());
  }

  async show() {
    if (!this.#queue) cover($("no-run"), say("status.loading"));
    await this.#refresh();
    if (this.#queue) this.#select(this.#row(this.#current?.key) ?? this.#next());
  }

  /** Act on a key, and say whether it meant anything. */
  key({ key, ctrlKey, metaKey, repeat }) {
    const letter = key.toLowerCase();
    if (!this.#queue || ((ctrlKey || metaKey) && letter !== "z")) return false;
    const choice = { c: "confirmed", d: "dismissed", s: "skip", z: "undo" }[letter];
    const action = {
      arrowup: () => this.#step(-1),
      arrowdown: () => this.#step(1),
      n: () => $("note").focus(),
      // A key held down must not judge sightings that nobody saw.
      ...(choice && { [letter]: () => repeat || this.#act(choice) }),
      ...(KINDS[key - 1] && { [key]: () => this.#setKind(KINDS[key - 1]) }),
    }[letter];
    action?.();
    return Boolean(action) || this.view.key(letter);
  }

  #row(key) {
    return this.#queue.rows.find((row) => row.key === key);
  }

  #verdict(row) {
    return this.#sending.has(row.key) ? this.#sending.get(row.key).verdict : row.verdict;
  }

  #details(row) {
    const { kind = "", note = "" } = this.#verdict(row) ?? this.#drafts.get(row.key) ?? {};
    return { kind, note };
  }

  /** The best that waits for a verdict; the skipped come round again, last. */
  #next(after) {
    const waiting = this.#queue.rows.filter((row) => !this.#verdict(row) && row.key !== after?.key);
    return waiting.find(({ key }) => !this.#skipped.has(key))
      ?? [...this.#skipped].map((key) => waiting.find((row) => row.key === key)).find(Boolean);
  }

  #step(by) {
    const { rows } = this.#queue;
    this.#select(rows[Math.max(0, rows.indexOf(this.#row(this.#current?.key)) + by)] ?? this.#current);
  }

  #act(choice) {
    if (choice === "undo") return this.#undo();
    const row = this.#current;
    if (!row) return;
    this.#skipped.delete(row.key);
    this.#history.push({ row, before: this.#verdict(row), sample: this.#sample });
    if (choice === "skip") this.#skipped.add(row.key);
    else this.#send(row, { confirmed: choice === "confirmed", ...this.#details(row) });
    if (choice === "skip") this.#showQueue();
    this.#select(this.#next(row) ?? (choice === "skip" ? row : null));
  }

  async #undo() {
    const last = this.#history.pop();
    if (!last) return;
    await this.#sent;
    if (last.sample !== this.#sample) await this.#switchTo(last.sample);
    const row = this.#row(last.row.key) ?? last.row;
    this.#drafts.set(row.key, this.#details(row));
    if (this.#skipped.delete(row.key)) this.#showQueue();
    else this.#send(row, last.before);
    this.#select(row);
  }

  #setKind(kind) {
    if (this.#current) this.#annotate({ kind: kind === this.#details(this.#current).kind ? "" : kind });
  }

  #annotate(change) {
    const row = this.#current;
    const [verdict, details] = [this.#verdict(row), { ...this.#details(row), ...change }];
    this.#drafts.set(row.key, details);
    if (verdict) {
      this.#history.push({ row, before: verdict, sample: this.#sample });
      this.#send(row, { ...verdict, ...details });
    }
    this.#showCurrent();
  }

  /** The page moves on at once, but the queue shows a verdict only when it is on the disk. */
  #send(row, verdict) {
    const request = { key: row.key, verdict, seen: this.#verdict(row) };
    this.#sending.set(row.key, request);
    this.#sent = this.#sent.then(async () => {
      const refusal = await ask("review/verdict", request).then(() => null, (error) => error);
      if (!refusal) row.verdict = verdict;
      await this.#refresh().catch(complain);
      if (this.#sending.get(row.key) === request) this.#sending.delete(row.key);
      if (!refusal) return this.#select(this.#current ?? this.#next());
      if (refusal.isConflict) toast(say("verdictConflict"), "warn");
      else complain(refusal);
      this.#history = this.#history.filter((step) => step.row.key !== row.key);
      this.#select(this.#row(row.key) ?? row);
    });
  }

  async #switchTo(sample) {
    await this.#sent;
    this.#sample = sample;
    this.#current = null;
    await this.show().catch(complain);
  }

  async #refresh() {
    const queue = await ask(`review/queue${this.#sample ? `?sample=${this.#sample}` : ""}`);
    if (queue?.run !== this.#queue?.run) {
      [this.#current, this.#history] = [null, []];
      for (const kept of [this.#rows, this.#skipped, this.#drafts]) kept.clear();
      this.view.openRun(queue?.run);
    }
    this.#queue = queue;
    const offer = element("button", { className: "primary", onclick: this.survey }, say("surveyNow"));
    cover($("no-run"), queue ? "" : say("noRun"), say("noRunDetail"), offer);
    if (!queue) return;
    this.#current = this.#row(this.#current?.key) ?? this.#current;
    const { tally, estimate, notices, notExamined } = queue;
    press($("queue-choice"), estimate ? "sample" : "sightings");
    $("tally").textContent = say("tally", tally);
    $("left").textContent = say("left", tally);
    const judged = tally.confirmed + tally.dismissed;
    Object.assign($("review-progress"), { max: judged + tally.left || 1, value: judged });
    $("estimate").hidden = !estimate;
    if (estimate) $("estimate").textContent = say(estimate.checked ? "estimate" : "sampleHelp", estimate);
    const told = notices.map((notice) => element("p", {}, say(`notice.${notice}`)));
    const listed = element("a", { href: reportAddress(false), target: "_blank" }, say("reportLists"));
    if (notExamined) told.push(element("p", {}, say("notExamined", { count: notExamined }), " ", listed));
    $("run-notices").replaceChildren(...told);
    this.#showQueue();
  }

  #showQueue() {
    $("queue").replaceChildren(...this.#queue.rows.map((row, at) => this.#queueRow(row, at + 1)));
  }

  #queueRow(row, number) {
    const picture = this.#rows.get(row.key)?.querySelector("img")
      ?? element("img", { alt: "", loading: "lazy", src: this.view.address("picture", row.key) });
    const word = wordFor(row.verdict) || (this.#skipped.has(row.key) && "skipped");
    const kind = word === "confirmed" && KINDS.includes(row.verdict.kind) && ` · ${say(`kind.${row.verdict.kind}`)}`;
    const detail = word
      ? element("span", { className: `tag ${word}` }, say(word), kind)
      : element("span", { className: "help" }, `${number} · ${say("score")} ${Math.round(row.score * 100)}`);
    const made = listRow(row.name, picture, detail, () => this.#select(row));
    this.#rows.set(row.key, made);
    return made;
  }

  #select(row) {
    if (row?.key !== this.#current?.key) $("note").blur();
    this.#current = row ?? null;
    this.#showCurrent();
    this.#rows.get(row?.key)?.scrollIntoView({ block: "nearest" });
    this.view.show(row, Boolean(this.#sample), row && this.#next(row));
  }

  #showCurrent() {
    const row = this.#current;
    for (const [key, made] of this.#rows) made.ariaCurrent = key === row?.key;
    for (const button of $("verdicts").children) button.disabled = button.value === "undo" ? !this.#history.length : !row;
    $("review").classList.toggle("finished", !row);
    if (!row) return this.#showEnd();
    cover($("review-cover"), "");
    const [verdict, { kind, note }] = [this.#verdict(row), this.#details(row)];
    const word = wordFor(verdict);
    Object.assign($("verdict"), { className: `tag ${word}`, textContent: word && say(word) });
    $("sighting-name").textContent = row.name;
    press($("kinds"), kind);
    if (document.activeElement !== $("note")) $("note").value = note;
  }

  #showEnd() {
    const { rows, estimate, confirmed } = this.#queue;
    const button = (key, onclick, className = "") => element("button", { className, onclick }, say(key));
    const check = (size) => () => this.#switchTo(size);
    const actions = element("div", { className: "actions" },
      !estimate && button("sample", check(SAMPLE_BATCH)),
      estimate?.pool > rows.length && button("checkMore", check(rows.length + SAMPLE_BATCH)),
      confirmed && button("export", () => this.#offerExport(), "primary"));
    const title = estimate ? (rows.length ? "sampleDone" : "noSample") : rows.length ? "allDone" : "noSightings";
    const detail = !estimate ? say("allDoneDetail") : estimate.checked ? say("estimate", estimate) : "";
    cover($("review-cover"), say(title), detail, actions);
  }

  async #offerExport() {
    await this.#sent;
    const { confirmed, unplaced } = this.#queue;
    const told = [confirmed ? "exportSummary" : "exportNothing", ...(unplaced ? ["exportUnplaced"] : [])];
    $("export-summary").textContent = told.map((key) => say(key, this.#queue)).join(" ");
    for (const button of $("formats").children) {
      button.disabled = confirmed === (["report", "csv"].includes(button.value) ? 0 : unplaced);
    }
    $("export-error").hidden = true;
    $("export").showModal();
  }

  async #export(format) {
    $("export-error").hidden = true;
    if (format === "report") return void open(reportAddress(true), "_blank", "noopener");
    await download(`review/export/${format}`).catch((error) => {
      Object.assign($("export-error"), { hidden: false, textContent: error.message || say("lost") });
    });
  }
}
