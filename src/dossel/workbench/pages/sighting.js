// One sighting: its close-up, its neighbours, its facts and its place on the track.

import { ask, coalesced } from "./api.js";
import { $, complain, drawing, element, icon, press, toast } from "./dom.js";
import { className, language, say } from "./words.js";

const MOST_KEPT = 50;

const viewBox = ([left, top, right, bottom]) => [left, top, right - left, bottom - top];

export class SightingView {
  #run = null;
  #details = new Map();
  #key = null;
  #detail = null;
  /** What can fill the stage: `{ name, draw }`. */
  #scenes = [];
  #scene = "close";

  constructor(go, choose) {
    $("review-map").oninput = () => $("review").classList.toggle("mapped", $("review-map").checked);
    $("review-outlines").oninput = () => $("review").classList.toggle("bare", !$("review-outlines").checked);
    $("to-paint").onclick = () => this.#detail?.paint && go(`paint/${this.#detail.paint.index}`, this.#detail.paint);
    $("track").onclick = (event) => {
      event.preventDefault();
      this.#stage(this.#scene === "track" ? "close" : "track");
    };
    $("close-up").onclick = (event) => {
      event.preventDefault();
      const number = Number(event.target.closest("a")?.getAttribute("href").split("-")[1]);
      if (number) choose(number);
    };
  }

  openRun(run) {
    this.#run = run;
    this.#key = null;
    this.#details.clear();
  }

  address(what, key, scene = "sighting") {
    return `api/review/${what}?${new URLSearchParams({ key, scene, run: this.#run })}`;
  }

  async show(row, sampled, next) {
    const changed = row?.key !== this.#key;
    this.#key = row?.key;
    if (!row) return void (this.#detail = null);
    try {
      const detail = await this.#fetch(row.key);
      if (row.key !== this.#key) return;
      this.#detail = detail;
      if (changed) this.#showPictures(detail, sampled);
      this.#showFacts(row, detail, sampled);
      if (next) this.#prefetch(next.key);
      this.#showTrack();
    } catch (error) {
      this.#details.delete(row.key);
      complain(error);
    }
  }

  key(letter) {
    const step = (by) => {
      const at = this.#scenes.findIndex(({ name }) => name === this.#scene);
      this.#stage(this.#scenes[at + by]?.name ?? this.#scene);
    };
    const action = {
      m: () => $("review-map").click(),
      o: () => $("review-outlines").click(),
      p: () => $("to-paint").click(),
      f: () => this.#stage(this.#scene === "whole" ? "close" : "whole"),
      t: () => this.#stage(this.#scene === "track" ? "close" : "track"),
      arrowleft: () => step(-1),
      arrowright: () => step(1),
    }[letter];
    if (this.#detail) action?.();
    return Boolean(action);
  }

  #fetch(key) {
    if (this.#details.size > MOST_KEPT) this.#details.clear();
    if (!this.#details.has(key)) this.#details.set(key, ask(`review/sighting?${new URLSearchParams({ key })}`));
    return this.#details.get(key);
  }

  #prefetch(key) {
    const load = (what, scene) => (new Image().src = this.address(what, key, scene));
    this.#fetch(key).then(({ isReduced }) => isReduced && load("picture", "close"), () => this.#details.delete(key));
    load("picture");
    load("map");
  }

  #showPictures(detail, sampled) {
    const [whole, close] = [detail.window, detail.close].map(viewBox);
    const beside = (wanted) =>
      detail.neighbours.filter(({ after }) => after === wanted).map(({ name }) => ({
        name: wanted ? "after" : "before",
        draw: () => this.#figure(name, "frame", whole, whole, {}),
      }));
    const own = (name, view) => ({ name, draw: () => this.#figure(detail.key, "sighting", whole, view, detail) });
    const closer = close[2] < whole[2] ? [own("close", close)] : [];
    this.#scenes = [...beside(false), ...closer, own("whole", whole), ...beside(true)];
    const caption = (name) => say(detail.isMosaic && name === "whole" ? "scene.around" : `scene.${name}`);
    $("neighbours").replaceChildren(...this.#scenes.map(({ name, draw }) =>
      element("button", { value: name, onclick: () => this.#stage(name) }, draw(), element("span", {}, caption(name)))));
    this.#stage(sampled ? "whole" : "close");
  }

  #figure(key, scene, whole, view, { findings = [], isReduced }) {
    const layer = (what, of = scene, [x, y, width, height] = whole) =>
      drawing("image", { class: what, href: this.address(what, key, of), x, y, width, height });
    const picture = layer("picture");
    // The run keeps a small copy. While the frame's own file is there, the close-up has its detail.
    const sharp = isReduced && view !== whole ? [layer("picture", "close", view)] : [];
    for (const image of sharp) image.onerror = () => image.remove();
    const outlines = findings.map(({ outline }, at) => drawing("polygon", { points: outline.join(" "), class: at ? "" : "best" }));
    // The inner element crops to the view; the outer one would show whatever lies beside it.
    const inner = drawing("svg", { viewBox: view.join(" "), width: view[2], height: view[3] }, picture, ...sharp, layer("map"), ...outlines);
    const figure = drawing("svg", { viewBox: `0 0 ${view[2]} ${view[3]}`, role: "img", "aria-label": key }, inner);
    picture.onerror = () => figure.replaceWith(element("p", { className: "help empty" }, say("noPicture")));
    return figure;
  }

  #stage(wanted) {
    const name = wanted === "track" || this.#scenes.some((scene) => scene.name === wanted) ? wanted : "whole";
    const shown = name === "track" ? $("track").firstChild?.cloneNode(true) : this.#scenes.find((scene) => scene.name === name).draw();
    if (!shown) return;
    this.#scene = name;
    $("close-up").replaceChildren(shown);
    $("close-up").dataset.key = this.#key;
    press($("neighbours"), name);
  }

  #showFacts(row, { findings: [best], reason, resolution, frames, time, place, paint }, sampled) {
    $("to-paint").disabled = !paint;
    $("reason").textContent = sampled ? say("byChance") : (reason?.[language] ?? say("byLook"));
    const side = (pixels) => (pixels * (resolution ?? 1)).toLocaleString(language, { maximumSignificantDigits: 2 });
    const facts = [
      ["score", `${Math.round(row.score * 100)} / 100`],
      best && ["mappedAs", className(best.kind)],
      best && ["extent", `${side(best.length)} × ${side(best.width)} ${resolution ? "m" : "px"}`],
      frames > 1 && ["seenIn", String(frames)],
      time && ["taken", time.slice(0, 19).replace("T", " ")],
    ].filter(Boolean);
    $("facts").replaceChildren(...facts.flatMap(([name, value]) => [element("dt", {}, say(name)), element("dd", {}, value)]));
    if (!place) return $("coordinates").replaceChildren(element("p", { className: "help" }, say("noPlace")));
    const copyable = (text) => {
      const copy = () => navigator.clipboard.writeText(text).then(() => toast(say("copied")), complain);
      return element("button", { className: "quiet", title: say("copy"), onclick: copy }, text, icon("copy"));
    };
    const caveat = !place.located ? say("cameraOnly") : place.uncertainty_m && say("within", { metres: Math.ceil(place.uncertainty_m) });
    $("coordinates").replaceChildren(
      copyable(`${place.latitude.toFixed(6)}, ${place.longitude.toFixed(6)}`),
      copyable(place.dms),
      element("p", { className: "help" }, caveat),
    );
  }

  #showTrack = coalesced(async () => {
    if (!this.#key) return;
    const plot = await ask(`review/track?${new URLSearchParams({ key: this.#key })}`).catch(() => "");
    $("track").replaceChildren(...(plot ? [new DOMParser().parseFromString(plot, "image/svg+xml").documentElement] : []));
  });
}
