// One sighting: each frame that shows it, and its facts.

import { ask, query } from "./api.js";
import { $, complain, element, icon, toast } from "./dom.js";
import { Stage } from "./stage.js";
import { local, say } from "./words.js";

const MOST_KEPT = 50;
const STRIP = 7;

export class SightingView {
  stage = new Stage();
  detail = null;
  /** Whether its picture has been on the screen, without which it takes no verdict. */
  seen = false;
  #at = 0;
  #key = null;
  #details = new Map();

  /** `changed` is called when `detail` or `seen` does. */
  constructor(go, changed) {
    this.changed = changed;
    $("to-paint").onclick = () => this.page?.paint && go(`paint/${this.page.paint.index}`, this.page.paint);
    $("to-map").onclick = () => this.detail?.place && go(`map/${this.detail.row.id}`);
    $("page-previous").onclick = () => this.#turn(this.#at - 1);
    $("page-next").onclick = () => this.#turn(this.#at + 1);
    $("whole").onclick = () => this.stage.toggleWhole();
  }

  /** The frame on the stage. */
  get page() {
    return this.detail?.pages[this.#at];
  }

  reset(run) {
    this.#details.clear();
    this.stage.reset(run);
  }

  /** A row's key is a sighting's id, and then that of the frame to open it at, if any. */
  fetch(key) {
    const [id] = key.split("-");
    if (this.#details.size > MOST_KEPT) this.#details.clear();
    if (!this.#details.has(id)) {
      this.#details.set(id, ask(query("review/sighting", { id })));
      this.#details.get(id).catch(() => this.#details.delete(id));
    }
    return this.#details.get(id);
  }

  async show(row, next) {
    const stays = row?.key === this.#key && this.page;
    if (!stays) {
      [this.#key, this.detail, this.seen] = [row?.key, null, false];
      this.stage.clear();
    }
    if (!row) return;
    const detail = await this.fetch(row.key).catch(complain);
    if (!detail || row.key !== this.#key || detail === this.detail) return;
    const frame = stays ? stays.frame : Number(row.key.split("-")[1]);
    const at = [(page) => page.frame === frame && page.lead, (page) => page.frame === frame, (page) => page.lead]
      .map((wanted) => detail.pages.findIndex(wanted)).find((index) => index >= 0);
    this.detail = detail;
    this.#showFacts(detail);
    this.changed();
    await this.#turn(at, stays?.frame === detail.pages[at].frame);
    if (next) this.fetch(next.key).then((ahead) => this.stage.prefetch(ahead, ahead.pages.find(({ lead }) => lead)), () => {});
  }

  key(letter) {
    const click = (id) => () => $(id).click();
    const action = {
      m: click("review-map"), o: click("review-outlines"), p: click("to-paint"), t: click("to-map"), f: click("whole"),
      b: () => {
        $("wipe").value = $("wipe").valueAsNumber > 50 ? 0 : 100;
        $("wipe").oninput();
      },
      "+": () => this.stage.viewer.zoom(1.5),
      "=": () => this.stage.viewer.zoom(1.5),
      "-": () => this.stage.viewer.zoom(1 / 1.5),
      arrowleft: () => this.#turn(this.#at - 1),
      arrowright: () => this.#turn(this.#at + 1),
    }[letter];
    if (this.detail) action?.();
    return Boolean(action);
  }

  async #turn(at, stay = false) {
    const { detail } = this;
    const page = detail?.pages[at];
    if (!page) return;
    this.#at = at;
    const own = detail.pages.filter(({ beside }) => !beside);
    const caption = (shown) => (shown.beside ? say(`frame.${shown.beside}`) : say("place", { at: own.indexOf(shown) + 1, of: own.length }));
    $("page-place").textContent = caption(page);
    $("page-name").textContent = page.name;
    $("page-note").textContent = local(page.note);
    $("page-previous").ariaDisabled = at === 0;
    $("page-next").ariaDisabled = at === detail.pages.length - 1;
    $("to-paint").ariaDisabled = !page.paint;
    const first = Math.max(0, Math.min(at - (STRIP >> 1), detail.pages.length - STRIP));
    const shown = await this.stage.show(detail, page, stay);
    if (page !== this.page) return;
    this.seen ||= shown && !page.beside;
    this.changed();
    // After the picture, which these must not hold up.
    $("pages").replaceChildren(...detail.pages.slice(first, first + STRIP).map((other, offset) => {
      const source = this.stage.address("thumbnail", { id: detail.row.id, frame: other.frame, box: other.window });
      const picture = element("img", { alt: "", loading: "lazy", fetchPriority: "low", src: `api/${source}`, onerror: () => picture.replaceWith(icon("cross")) });
      const state = { tabIndex: -1, title: other.name, ariaPressed: other === page, className: other.beside ? "beside" : "" };
      return element("button", { ...state, onclick: () => this.#turn(first + offset) }, element("span", { className: "thumbnail" }, picture), caption(other));
    }));
  }

  #showFacts({ row, reason, size, added, frames, time, area, place, unplaced }) {
    $("reason").textContent = local(reason);
    const facts = [
      ["score", `${Math.round(row.score * 100)} / 100`],
      ["extent", local(size)],
      ["added", local(added)],
      ["area", area],
      ["seenIn", String(frames)],
      ["taken", time?.slice(0, 19).replace("T", " ")],
    ].filter(([, value]) => value);
    $("facts").replaceChildren(...facts.flatMap(([name, value]) => [element("dt", {}, say(name)), element("dd", {}, value)]));
    $("to-map").hidden = !place || !$("map");
    if (!place) return $("coordinates").replaceChildren(element("p", { className: "help" }, say("place.unknown"), " ", local(unplaced)));
    const copyable = (text) => {
      const copy = () => navigator.clipboard.writeText(text).then(() => toast(say("place.copied")), complain);
      return element("button", { className: "quiet", title: say("place.copy"), onclick: copy }, text, icon("copy"));
    };
    $("coordinates").replaceChildren(copyable(place.decimal), copyable(place.dms), element("p", { className: "help" }, local(place.caveat)));
  }
}
