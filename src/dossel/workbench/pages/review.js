// The review view: which sighting shows, and the verdicts given on it.

import { ask, coalesced } from "./api.js";
import { $, complain, cover, element, onChoice, press, toast } from "./dom.js";
import { Edits } from "./edits.js";
import { offerExport } from "./export.js";
import { LISTS, Queue, tag, titleOf, wordFor } from "./queue.js";
import { Sheet } from "./sheet.js";
import { SightingView } from "./sighting.js";
import { kindName, local, say } from "./words.js";

/** In these lists a verdict leads to the first row that has none; in the others, to the next. */
const WORKED_THROUGH = ["waiting", "sunk", "sample"];
const SAMPLE_BATCH = 20;

export class Review {
  #current = null;
  #kinds = [];
  /** Kinds and notes that wait for a verdict to be saved with, by id. The run keeps them too. */
  #drafts = new Map();
  #unsent = new Map();
  #drafting = Promise.resolve();
  /** Verdicts on their way to the server, by id. */
  #sending = new Map();
  #sent = Promise.resolve();
  /** Steps to undo. Each is undone only from the list that it was made in. */
  #history = [];

  constructor(go, survey) {
    this.survey = survey;
    this.view = new SightingView(go, () => this.#showCurrent());
    this.queue = new Queue(this.view.stage, (row) => this.edits.takes(row.id) || this.#select(row));
    this.edits = new Edits(this.view, (action, body) => this.#reshape(action, body), (id, frame) => this.#open(`${id}-${frame}`));
    this.sheet = new Sheet(this.view.stage, (rows, confirmed) => this.#judge(rows, confirmed), (id) => go(`review/${this.queue.name}/${id}`));
    onChoice($("kinds"), (kind) => this.#setKind(kind));
    onChoice($("lists"), (name) => this.#browse({ name }));
    // The second click of a double click would fall on the next sighting.
    onChoice($("verdicts"), (choice, { detail }) => detail > 1 || this.#act(choice));
    $("queue-search").oninput = coalesced(() => this.#browse({}));
    $("pager-previous").onclick = () => this.#turnPage(-1);
    $("pager-next").onclick = () => this.#turnPage(1);
    $("sunk").onclick = () => this.#openSheet();
    $("export-open").onclick = () => this.#sent.then(offerExport).catch(complain);
    $("details-open").onclick = () => $("review").classList.toggle("detailing");
    $("run-notices").onclick = () => $("run-notices").classList.toggle("open");
    $("note").oninput = () => this.#draft({ note: $("note").value });
    $("note").onblur = () => this.#amend();
    $("note").onkeydown = (event) => {
      if (event.key !== "Escape" && (event.key !== "Enter" || event.shiftKey)) return;
      event.preventDefault();
      $("picture").focus();
    };
    addEventListener("pagehide", () => this.#sendDrafts());
    addEventListener("beforeunload", (event) => this.#sending.size && event.preventDefault());
  }

  async show([name, key] = []) {
    if (!this.queue.reply) cover($("no-run"), say("status.loading"));
    if (LISTS.includes(name) && name !== this.queue.name) Object.assign(this.queue, { name, start: 0 });
    await this.#sent;
    this.view.reset();
    await this.#refresh();
    if (this.queue.reply) await this.#open(key ?? this.#current?.key);
  }

  /** Offer these sightings to be judged together, from another view. */
  async choose(ids) {
    if (!this.queue.reply) await this.#refresh();
    await this.sheet.open(ids);
  }

  /** Act on a key, and say whether it meant anything. */
  key({ key, ctrlKey, metaKey, repeat }) {
    const letter = key.toLowerCase();
    if (!this.queue.reply || ((ctrlKey || metaKey) && letter !== "z")) return false;
    if (this.edits.key(letter)) return true;
    const choice = { c: "confirmed", d: "dismissed", s: "skip", z: "undo" }[letter];
    const action = {
      arrowup: () => this.#step(-1),
      arrowdown: () => this.#step(1),
      n: () => {
        $("review").classList.add("detailing");
        $("note").focus();
      },
      e: () => $("export-open").click(),
      g: () => this.queue.reply.counts.sunk && this.#openSheet(),
      // A key held down must not judge sightings that nobody saw.
      ...(choice && { [letter]: () => repeat || this.#act(choice) }),
      ...(this.#kinds[key - 1] && { [key]: () => this.#setKind(this.#kinds[key - 1]) }),
    }[letter];
    action?.();
    return Boolean(action) || this.view.key(letter);
  }

  #verdict(row) {
    return this.#sending.has(row.id) ? this.#sending.get(row.id).verdict : row.verdict;
  }

  #details(row) {
    const { kind = "", note = "" } = this.#drafts.get(row.id) ?? row.draft ?? this.#verdict(row) ?? {};
    return { kind, note };
  }

  /** The best that waits for a verdict; the skipped come round again, last. */
  #next(after) {
    const { name, rows, skipped } = this.queue;
    if (!WORKED_THROUGH.includes(name)) return rows[rows.findIndex(({ key }) => key === after?.key) + 1];
    const waiting = rows.filter((row) => !this.#verdict(row) && !row.marked && row.key !== after?.key);
    const fresh = waiting.find(({ key }) => !skipped.has(key));
    if (fresh || this.queue.hasMore) return fresh;
    return [...skipped].map((key) => waiting.find((row) => row.key === key)).find(Boolean);
  }

  /** Show what comes after a row, on this page of the list or on another. */
  async #advance(after) {
    const { queue } = this;
    let next = this.#next(after);
    if (!next) {
      this.#select(null, false);
      await this.#sent;
      next = this.#next(after);
      while (!next && queue.hasMore) next = await this.#load(queue.start + queue.reply.page).then(() => this.#next());
      if (!next && WORKED_THROUGH.includes(queue.name)) {
        if (queue.start) queue.skipped.clear();
        next = await this.#load(0).then(() => this.#next());
      }
      if (this.#current) return;
    }
    this.#select(next);
  }

  /** Show the sighting with this key, in the list or not; or else the first that waits. */
  async #open(key) {
    const row = key && (this.queue.row(key) ?? (await ask(`review/rows?ids=${key.split("-")[0]}`).catch(() => []))[0]);
    if (row) this.#select({ ...row, key });
    else await this.#advance();
  }

  async #browse(choice) {
    await this.#sent;
    Object.assign(this.queue, choice);
    this.#select(null, false);
    await this.#load(0).then(() => this.#advance()).catch(complain);
  }

  #load(start) {
    this.queue.start = start;
    return this.#refresh();
  }

  async #turnPage(by) {
    const { queue } = this;
    if (by < 0 ? !queue.start : !queue.hasMore) return false;
    await this.#load(Math.max(0, queue.start + by * queue.reply.page)).catch(complain);
    $("queue").scrollTop = 0;
    return true;
  }

  async #step(by) {
    const at = this.queue.rows.findIndex(({ key }) => key === this.#current?.key);
    const row = this.queue.rows[at < 0 ? 0 : at + by] ?? ((await this.#turnPage(by)) && this.queue.rows.at(by < 0 ? -1 : 0));
    if (row) this.#select(row);
  }

  #act(choice) {
    const row = this.#current;
    if (choice === "undo") return this.#undo();
    if (!row || (choice !== "skip" && !this.view.seen)) return;
    const { skipped } = this.queue;
    skipped.delete(row.key);
    if (choice === "skip") {
      skipped.add(row.key);
      this.#remember(row, () => skipped.delete(row.key));
      this.queue.show();
    } else {
      this.#judge([row], choice === "confirmed");
    }
    if (choice === "skip" || this.queue.name !== "judged") this.#advance(row).catch(complain);
  }

  #remember(row, undo) {
    this.#history.push({ list: this.queue.name, key: row.key, undo });
  }

  async #undo() {
    await this.#sent;
    const at = this.#history.findLastIndex(({ list }) => list === this.queue.name);
    if (at < 0) return;
    const [{ key, undo }] = this.#history.splice(at, 1);
    await undo();
    this.queue.show();
    await this.#open(key);
  }

  #judge(rows, confirmed) {
    const changes = rows.map((row) => ({ id: row.id, verdict: { confirmed, ...this.#details(row) }, seen: this.#verdict(row) }));
    const sent = this.#send(changes);
    this.#remember(rows[0], async () => (await sent) && this.#send(changes.map(({ id, verdict, seen }) => ({ id, verdict: seen, seen: verdict }))));
    return sent;
  }

  /** The page moves on at once, but the list shows a verdict only when it is on the disk. */
  #send(changes) {
    for (const change of changes) {
      this.#sending.set(change.id, change);
      for (const kept of [this.#drafts, this.#unsent]) kept.delete(change.id);
    }
    return this.#inTurn(async () => {
      const refusal = await this.#drafting.then(() => ask("review/verdicts", changes)).then(() => null, (error) => error);
      for (const change of changes) {
        if (!refusal && change.id === this.#current?.id) Object.assign(this.#current, { verdict: change.verdict, draft: null });
        if (refusal && change.verdict) this.#drafts.set(change.id, change.verdict);
      }
      await this.#refresh().catch(complain);
      for (const change of changes) if (this.#sending.get(change.id) === change) this.#sending.delete(change.id);
      if (!refusal) return this.#showCurrent() ?? true;
      if (refusal.isConflict) toast(say("verdictConflict"), "warn");
      else complain(refusal);
      if (refusal.isConflict) for (const { id } of changes) this.#drafts.delete(id);
      const [row] = await ask(`review/rows?ids=${changes[0].id}`).catch(() => []);
      if (row) this.#select(row);
      return false;
    });
  }

  /** Changes reach the server one at a time, in the order that they were made. */
  #inTurn(work) {
    return (this.#sent = this.#sent.then(work).catch(complain));
  }

  #edit(action, body) {
    return this.#inTurn(async () => {
      const reply = await ask(`review/edit/${action}`, body);
      this.view.reset();
      await this.#refresh();
      return reply;
    });
  }

  async #reshape(action, body) {
    const row = this.#current;
    const done = await this.#edit(action, body);
    if (!done) return;
    this.#remember(row, () => this.#edit("undo", done));
    toast(say(`done.${action}`));
    await this.#open(row.key);
  }

  async #openSheet() {
    await this.#sent;
    await this.sheet.open().catch(complain);
    $("sheet").onclose = () => $("review").hidden || this.queue.row(this.#current?.key) || this.#advance().catch(complain);
  }

  #setKind(kind) {
    if (!this.#current) return;
    this.#draft({ kind: kind === this.#details(this.#current).kind ? "" : kind });
    this.#amend();
    this.#showCurrent();
  }

  #draft(change) {
    if (!this.#current) return;
    const { id } = this.#current;
    const draft = { ...this.#details(this.#current), ...change };
    this.#drafts.set(id, draft);
    this.#unsent.set(id, { id, ...draft, at: performance.timeOrigin + performance.now() });
    this.#drafting = this.#drafting.then(() => this.#sendDrafts());
  }

  async #sendDrafts() {
    const drafts = [...this.#unsent.values()];
    this.#unsent.clear();
    if (drafts.length) await ask("review/drafts", drafts, { keepalive: true }).catch(complain);
  }

  /** Put a changed kind or note into the verdict that the sighting already has. */
  #amend(row = this.#current) {
    const verdict = row && this.#verdict(row);
    if (!verdict) return;
    const { kind, note } = this.#details(row);
    if (kind !== verdict.kind || note !== verdict.note) this.#judge([row], verdict.confirmed);
  }

  async #refresh() {
    const before = this.queue.reply;
    await this.queue.load();
    const { reply } = this.queue;
    const offer = element("button", { className: "primary", onclick: this.survey }, say("surveyNow"));
    cover($("no-run"), reply ? "" : say("noRun"), say("noRunDetail"), offer);
    if (!reply) return;
    if (reply.run !== before?.run) {
      [this.#current, this.#history, this.#kinds] = [null, [], reply.kinds];
      this.#drafts.clear();
      this.view.reset(reply.run);
      this.view.show(null);
      this.edits.offer(reply.kinds);
      $("kinds").replaceChildren(...reply.kinds.map((kind, at) => element("button", { value: kind }, kindName(kind), at < 9 && element("kbd", {}, `${at + 1}`))));
    }
    this.#current = this.queue.row(this.#current?.key) ?? this.#current;
    this.queue.show();
    this.queue.mark(this.#current?.key);
  }

  /** With no row, the list is at its end, unless it has not `ended` but is still loading. */
  #select(row, ended = true) {
    if (row?.key !== this.#current?.key) {
      if (document.activeElement === $("note")) $("picture").focus();
      this.edits.end();
    }
    this.#current = row ?? null;
    $("review").classList.toggle("finished", !row && ended);
    if (!$("review").hidden) history.replaceState(null, "", `#${["review", this.queue.name, row?.key].filter(Boolean).join("/")}`);
    this.view.show(row, row && this.#next(row));
    this.queue.mark(row?.key);
    this.#showCurrent();
    if (row?.draft) this.#amend(); // a note that was being typed as the page closed
  }

  #showCurrent() {
    const row = this.#current;
    const { detail, seen } = this.view;
    const able = { confirmed: seen, dismissed: seen, skip: row, undo: this.#history.some(({ list }) => list === this.queue.name) };
    // A button that is truly disabled would drop the keyboard's focus.
    for (const button of $("verdicts").children) button.ariaDisabled = !able[button.value];
    cover($("review-cover"), "");
    if (!row) return $("review").classList.contains("finished") ? this.#showEnd() : undefined;
    const [verdict, { kind, note }] = [this.#verdict(row), this.#details(row)];
    const word = wordFor(verdict);
    $("sighting-title").textContent = detail && !kind && !detail.row.verdict?.kind ? local(detail.title) : titleOf(row, { kind });
    $("sighting-name").textContent = detail?.row.name ?? row.name;
    $("sighting-tags").replaceChildren(...[tag(row.change, `change.${row.change}`), tag(word, `state.${word}`)].filter(Boolean));
    press($("kinds"), kind);
    if (document.activeElement !== $("note")) $("note").value = note;
  }

  #showEnd() {
    const { name, reply: { total, estimate, counts, tally } } = this.queue;
    const button = (text, onclick, className = "") => element("button", { className, onclick }, text);
    const browse = (key, choice) => button(say(key), () => this.#browse(choice));
    const sunk = name === "waiting" && counts.sunk;
    const actions = element("div", { className: "actions" },
      sunk && button(say("sheet.show"), () => this.#openSheet(), "primary"),
      sunk && browse("sheet.singly", { name: "sunk" }),
      name !== "waiting" && tally.left && browse("list.waiting", { name: "waiting" }),
      !estimate && !tally.left && browse("list.sample", { name: "sample" }),
      name !== "unexamined" && counts.unexamined && !tally.left && browse("list.unexamined", { name: "unexamined" }),
      estimate?.pool > total && browse("checkMore", { size: total + SAMPLE_BATCH }),
      tally.confirmed && button(say("exportConfirmed"), $("export-open").onclick, sunk ? "" : "primary"));
    const [title, detail] =
      sunk ? [say("sunkLeft", { n: sunk }), say("sunkLeftDetail")]
      : estimate ? [say(total ? "sampleDone" : "noSample"), estimate.checked ? say("estimate", estimate) : ""]
      : WORKED_THROUGH.includes(name) && !tally.left ? [say(counts.judged ? "allDone" : "noSightings"), say("allDoneDetail")]
      : [say(total ? "listDone" : "listEmpty"), ""];
    cover($("review-cover"), title, detail, actions);
  }
}
