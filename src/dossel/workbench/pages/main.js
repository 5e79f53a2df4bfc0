// Starts the page, and routes addresses and keys to the view that is showing.

import { ask } from "./api.js";
import { $, complain, cover, element, icon, onChoice, press } from "./dom.js";
import { Atlas } from "./map.js";
import { Easel } from "./paint.js";
import { Review } from "./review.js";
import { Teaching } from "./teach.js";
import { say, switchLanguage, translatePage } from "./words.js";

const KEYS = {
  paint: [
    ["1 … 9", "key.class"], ["B E P R H", "key.tools"], ["[ ]", "key.size"], ["Ctrl+Z Ctrl+Y", "key.history"],
    ["← →", "key.frames"], ["N", "suggest"], ["M U S", "key.layers"], ["+ − F", "key.zoom"], [say("spaceBar"), "key.pan"],
    ["Enter Esc", "key.accept"],
  ],
  review: [
    ["C", "confirm"], ["D", "dismiss"], ["S", "skip"], ["Z", "undo"], ["1 … 9", "kind"], ["N", "key.note"],
    ["↑ ↓", "key.queue"], ["← →", "key.pages"], ["+ − F", "key.zoom"], ["O M", "key.overlays"], ["B", "key.before"],
    ["X J", "key.splitJoin"], ["W", "edit.move"], ["A", "edit.mark"], ["G", "sheet.show"], ["T", "toMap"],
    ["P", "wrongMap"], ["E", "export"],
  ],
  map: [["+ − F", "key.zoom"], ["← → ↑ ↓", "key.pan_map"], ["B", "atlas.select"]],
};

function dressPage() {
  for (const node of document.querySelectorAll("[data-icon]")) node.append(icon(node.dataset.icon));
  translatePage();
  for (const node of document.querySelectorAll("[data-key]")) node.append(element("kbd", {}, node.dataset.key));
  for (const node of document.querySelectorAll("[data-closes]")) node.onclick = () => node.closest("dialog").close();
  for (const [view, rows] of Object.entries(KEYS)) {
    const caps = (keys) => keys.split(" ").map((key) => (key === "…" ? "… " : element("kbd", {}, key)));
    const entries = rows.flatMap(([keys, meaning]) => [element("dt", {}, ...caps(keys)), element("dd", {}, say(meaning))]);
    $("key-lists").append(element("section", {}, element("h3", {}, say(view)), element("dl", {}, ...entries)));
  }
  $("language").dataset.short = say("otherLanguageShort");
  $("language").onclick = switchLanguage;
  $("keys-open").onclick = () => $("keys").showModal();
  for (const view of document.querySelectorAll("main")) {
    // On a narrow screen the list lies over the view, until something else is touched.
    view.addEventListener("click", ({ target }) => {
      if (target.closest(".toggle-list")) view.classList.toggle("browsing");
      else if (!target.closest(".list-head, #pager")) view.classList.remove("browsing");
    });
  }
  // A control that kept the focus after a click would take the space bar, Enter and the arrows.
  addEventListener("pointerup", () => {
    if (document.activeElement.matches("main button, header button, [type=range], [type=checkbox]")) document.activeElement.blur();
  });
}

function isForControl({ target, key }) {
  if (document.querySelector("dialog[open]")) return true;
  if (target.matches("textarea, select, input:not([type=range], [type=checkbox])")) return true;
  if (target.matches("[type=range]")) return ["ArrowLeft", "ArrowRight"].includes(key);
  return target.matches("button, input") && [" ", "Enter"].includes(key);
}

async function start() {
  const session = await ask("session");
  $("title").textContent = session.title;
  document.title = `${session.title} · Dossel`;

  const go = (address, place) => {
    const [wanted, ...parts] = address.split("/");
    const view = Object.hasOwn(views, wanted) ? wanted : session.view;
    // Back leads to the view before this one, as it was left.
    history[showing && view !== showing && location.hash !== `#${address}` ? "pushState" : "replaceState"](null, "", `#${address}`);
    showing = view;
    press($("tabs"), showing);
    for (const name of Object.keys(views)) $(name).hidden = name !== showing;
    const frame = Object.hasOwn(session.frames, parts[0]) ? Number(parts[0]) || 0 : Math.max(views.paint.index, 0);
    views[showing].show(showing === "paint" ? frame : parts, place).catch(complain);
  };
  const teaching = new Teaching(() => views.paint.saved(), () => go("review/waiting"));
  const views = { paint: new Easel(session, go), review: new Review(go, () => teaching.open()) };
  views.map = new Atlas((id) => go(`review/waiting/${id}`), (ids) => views.review.choose(ids));
  let showing;

  onChoice($("tabs"), (name) => go(name === "paint" ? `paint/${Math.max(views.paint.index, 0)}` : name));
  addEventListener("hashchange", () => go(location.hash.slice(1)));
  addEventListener("keydown", (event) => {
    if (event.altKey || isForControl(event)) return;
    if (event.key === "?") $("keys").showModal();
    else if (views[showing].key(event)) event.preventDefault();
  });
  $("starting").hidden = true;
  go(location.hash.slice(1) || session.view);
}

dressPage();
start().catch((error) => {
  $("starting").ariaBusy = false;
  cover($("starting"), say("failed"), error.isLost ? say("lost") : error.message);
});
