// The list of classes: choose one, add one, rename one, remove one.

import { ask } from "./api.js";
import { $, complain, element, icon, press } from "./dom.js";
import { className, say } from "./words.js";

export class Classes {
  /** The chosen class, counted from 1 as in the label files. */
  chosen = 1;
  /** Resolves once a name being saved is, with false if it was refused. */
  named = true;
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

  get name() {
    return this.#list[this.chosen - 1].name;
  }

  /** Catch up if the server knows other classes, from a label file or another tab. */
  async cover(count) {
    if (count !== this.#list.length) await this.refresh();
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
    const name = this.#list[this.chosen - 1]?.name;
    // A removal moves the classes after it, and a rename moves none.
    if (list.length < this.#list.length) this.chosen = list.findIndex((entry) => entry.name === name) + 1 || 1;
    this.#list = list;
    $("classes").replaceChildren(...list.map((entry, at) => this.#row(entry, at + 1)));
    press($("classes"), this.chosen);
  }

  #row({ name, colour, fixed }, label) {
    const swatch = element("span", { className: "swatch" });
    swatch.style.background = colour;
    const rename = () =>
      this.#askName(row, name, (to) => ask(`classes/${label}`, { name: to, was: name }).then((list) => this.#changed(list)));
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
      !fixed && element("button", { className: "quiet remove", title: say("remove"), onclick: () => this.#askRemoval(label) }, icon("bin")),
    );
    return row;
  }

  #changed(list) {
    this.#show(list);
    this.tell.changed();
  }

  #askRemoval(label) {
    const was = this.#list[label - 1].name;
    const choices = [say("eraseThem"), ...this.#list.map(({ name }) => say("mergeInto", { name: className(name) }))];
    $("remove-title").textContent = say("removeTitle", { name: was });
    $("remove-into").replaceChildren(...choices.map((text, value) => element("option", { value }, text)).toSpliced(label, 1));
    $("remove-confirm").onclick = async () => {
      await this.tell.saved();
      await ask(`classes/${label}/remove`, { was, into: Number($("remove-into").value) }).then((list) => this.#changed(list), complain);
      $("remove-class").close();
    };
    $("remove-class").showModal();
  }

  #askName(row, name, save) {
    const field = element("input", { value: name, maxLength: 60, placeholder: say("className"), ariaLabel: say("className") });
    field.onkeydown = ({ key }) => {
      if (key === "Escape") field.value = name;
      if (key === "Enter" || key === "Escape") field.blur();
    };
    field.onblur = async () => {
      const typed = field.value.trim();
      if (typed && typed !== name) this.named = save(typed).then(() => true, complain);
      // A stroke begun under a name that is refused belongs to no class.
      if (!(await this.named)) this.tell.refused();
      this.named = true;
      await this.refresh().catch(complain);
    };
    row.replaceChildren(field);
    field.select();
    field.focus();
  }
}
