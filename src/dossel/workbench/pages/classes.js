// The list of classes: choose one, add one, rename one.

import { ask } from "./api.js";
import { $, complain, element, icon, press } from "./dom.js";
import { className, say } from "./words.js";

export class Classes {
  /** The chosen class, counted from 1 as in the label files. */
  chosen = 1;
  #list = [];

  constructor(list, tell) {
    this.tell = tell;
    this.#show(list);
    $("add-class").onclick = () => {
      const row = element("li");
      $("classes").append(row);
      this.#askName(row, "", async (name) => {
        const isTyped = (entry) => className(entry.name).toLowerCase() === name.toLowerCase();
        const known = this.#list.findIndex(isTyped) + 1;
        if (!known) this.#show(await ask("classes", { name }));
        this.choose(known || this.#list.length);
      });
    };
  }

  get colours() {
    return this.#list.map(({ colour }) => colour);
  }

  /** Catch up if the server knows more classes, from a label file or another tab. */
  async cover(count) {
    if (count > this.#list.length) await this.refresh();
  }

  async refresh() {
    this.#show(await ask("classes"));
  }

  choose(label) {
    if (label > this.#list.length) return;
    this.chosen = label;
    press($("classes"), label);
    this.tell.chosen();
  }

  #show(list) {
    this.#list = list;
    $("classes").replaceChildren(...list.map((entry, at) => this.#row(entry, at + 1)));
    press($("classes"), this.chosen);
  }

  #row({ name, colour, fixed }, label) {
    const swatch = element("span", { className: "swatch" });
    swatch.style.background = colour;
    const rename = () =>
      this.#askName(row, name, (to) => ask(`classes/${label}`, { name: to, was: name }).then(this.tell.renamed));
    const row = element(
      "li",
      {},
      element(
        "button",
        { value: label, title: fixed ? say("fixedClass") : name, onclick: () => this.choose(label) },
        swatch,
        element("span", { className: "name" }, className(name)),
        label < 10 && element("kbd", {}, String(label)),
      ),
      !fixed && element("button", { className: "quiet rename", title: say("rename"), onclick: rename }, icon("pencil")),
    );
    return row;
  }

  #askName(row, name, save) {
    const field = element("input", { value: name, maxLength: 60, placeholder: say("className"), ariaLabel: say("className") });
    field.onkeydown = ({ key }) => {
      if (key === "Escape") field.value = name;
      if (key === "Enter" || key === "Escape") field.blur();
    };
    field.onblur = async () => {
      const typed = field.value.trim();
      if (typed && typed !== name) await save(typed).catch(complain);
      await this.refresh().catch(complain);
    };
    row.replaceChildren(field);
    field.select();
    field.focus();
  }
}
