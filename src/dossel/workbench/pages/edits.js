// Reshaping sightings on the picture: split one, join two, move a point, mark a missed thing.

import { $, element, onChoice, press, toast } from "./dom.js";
import { kindName, say } from "./words.js";

const KEYS = { x: "split", j: "join", w: "move", a: "mark" };

export class Edits {
  mode = null;

  /** `send(action, body)` makes the change; `open(id)` shows another sighting. */
  constructor(view, send, open) {
    Object.assign(this, { view, send, open });
    view.stage.onTap = (point, findings) => this.#tap(point, findings);
    onChoice($("edits"), (mode) => this.#begin(mode));
    $("mode-cancel").onclick = () => this.end();
    $("split-frame").onclick = () => this.#pick(view.page.findings.map(([id]) => id));
    $("split-later").onclick = () => {
      const { pages } = view.detail;
      this.#pick(pages.slice(pages.indexOf(view.page)).flatMap(({ findings }) => findings.map(([id]) => id)));
    };
    $("split-apply").onclick = () => this.#apply("split", { findings: [...view.stage.picked] });
  }

  offer(kinds) {
    $("mark-kind").replaceChildren(...kinds.map((kind) => element("option", { value: kind }, kindName(kind))));
  }

  key(letter) {
    if (letter in KEYS) this.#begin(KEYS[letter]);
    else if (this.mode && letter === "escape") this.end();
    else if (this.mode === "split" && letter === "enter") $("split-apply").click();
    else if (this.mode === "mark" && $("mark-kind").options[letter - 1]) $("mark-kind").selectedIndex = letter - 1;
    else return false;
    return true;
  }

  end() {
    const hadFocus = $("mode").contains(document.activeElement);
    this.mode = null;
    this.view.stage.picked.clear();
    this.#show();
    if (hadFocus) $("picture").focus();
  }

  /** Take a sighting that was chosen in the list, if one is wanted. */
  takes(id) {
    const wanted = this.mode === "join" && id !== this.view.detail.row.id;
    if (wanted) this.#apply("join", { other: id });
    return wanted;
  }

  #begin(mode) {
    const { detail } = this.view;
    const again = mode === this.mode;
    this.end();
    if (!detail || again) return;
    if (mode === "split" && this.#own.length < 2) return toast(say("split.single"));
    this.mode = mode;
    $("review-outlines").checked = true;
    $("review").classList.remove("detailing");
    this.#show();
  }

  get #own() {
    return this.view.detail.pages.flatMap(({ findings }) => findings);
  }

  #show() {
    const { mode } = this;
    const { picked, viewer } = this.view.stage;
    $("review").dataset.mode = mode ?? "";
    $("mode").hidden = !mode;
    press($("edits"), mode);
    if (mode) $("mode-help").textContent = say(`help.${mode}Sighting`);
    if (mode) $("split-apply").disabled = !picked.size || picked.size === this.#own.length;
    viewer.redraw();
  }

  #tap([x, y], findings) {
    const { detail, page } = this.view;
    const [own, other] = [true, false].map((wanted) => findings.find(({ sighting }) => (sighting === detail.row.id) === wanted));
    const at = { frame: page.frame, x, y };
    if (this.mode === "move") this.#apply("move", at);
    else if (this.mode === "mark") this.#apply("mark", { ...at, kind: $("mark-kind").value });
    else if (this.mode === "join") other && this.takes(other.sighting);
    else if (this.mode === "split") own && this.#pickThing(own);
    else if (other && other === findings[0]) this.open(other.sighting, page.frame);
  }

  /** One house of several goes with all its views. A lone thing is split by its frames. */
  #pickThing({ id, thing }) {
    const views = this.#own.filter(([, its]) => its === thing).map(([one]) => one);
    this.#pick(views.length && views.length < this.#own.length ? views : [id]);
  }

  #pick(ids) {
    const { picked } = this.view.stage;
    const taking = ids.some((id) => !picked.has(id));
    for (const id of ids) picked[taking ? "add" : "delete"](id);
    this.#show();
  }

  #apply(action, body) {
    this.end();
    this.send(action, { id: this.view.detail.row.id, ...body });
  }
}
