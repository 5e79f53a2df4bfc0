// Building elements, and telling the user. Text is only ever set as text, never as markup.

import { say } from "./words.js";

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

function drawing(tag, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export function icon(name) {
  return drawing("svg", { class: "icon", "aria-hidden": true }, drawing("use", { href: `icons.svg#${name}` }));
}

/** A row of a list. A long name loses its start, since cameras number their files at the end. */
export function listRow(name, picture, detail, onclick) {
  picture.onerror = () => picture.replaceWith(icon("cross"));
  return element(
    "button",
    { className: "row", title: name, onclick },
    element("span", { className: "thumbnail" }, picture),
    element("span", { className: "lines" }, element("span", { className: "name" }, element("bdi", {}, name)), detail),
  );
}

/** Show which of a group of buttons is chosen, by their `value`. */
export function press(group, value) {
  for (const button of group.querySelectorAll("button[value]")) {
    button.ariaPressed = button.value === String(value);
  }
}

export function onChoice(group, choose) {
  group.addEventListener("click", (event) => {
    const button = event.target.closest("button[value]");
    if (button) choose(button.value, event);
  });
}

/** Replace a holder's children, and keep the keyboard's focus in it if it was there. */
export function keepingFocus(holder, replace) {
  const had = holder.contains(document.activeElement);
  replace();
  if (had) holder.focus();
}

export function toast(text, tone = "") {
  const note = element("div", { className: `toast ${tone}`, textContent: text, onclick: () => note.remove() });
  $("toasts").replaceChildren(note);
  setTimeout(() => note.remove(), tone ? 12_000 : 4000);
}

export function complain(error) {
  if (error.isLost) $("lost").hidden = false;
  else toast(`${say("failed")} ${error.message}`, "bad");
}

/** Cover a view with a message, or uncover it if there is no title. */
export function cover(holder, title, detail = "", ...actions) {
  holder.hidden = !title;
  holder.replaceChildren(element("h2", {}, title), element("p", {}, detail), ...actions);
}
