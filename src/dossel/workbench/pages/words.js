// The page's language. Markup names its words in `data-say`, `data-tip` and `data-hint`.

import en from "./words-en.js";
import pt from "./words-pt.js";

const BOOKS = { en, "pt-BR": pt };
// A cookie, since each launch has another port, and other storage is kept for one port only.
const chosen = document.cookie.match(/dossel-language=([\w-]+)/)?.[1];
export const language = chosen in BOOKS ? chosen : navigator.language.startsWith("pt") ? "pt-BR" : "en";

export function say(key, values = {}) {
  return BOOKS[language][key].replace(/\{(\w+)\}/g, (_, name) => {
    const value = values[name];
    return typeof value === "number" ? value.toLocaleString(language) : value;
  });
}

/** Built-in classes are shown in the page's language; the user's own stay as typed. */
export function className(name) {
  return BOOKS[language][`class.${name}`] ?? name;
}

export function translatePage() {
  document.documentElement.lang = language;
  for (const node of document.querySelectorAll("[data-say]")) node.append(say(node.dataset.say));
  for (const node of document.querySelectorAll("[data-tip]")) node.title = node.ariaLabel = say(node.dataset.tip);
  for (const node of document.querySelectorAll("[data-hint]")) {
    node.placeholder = node.ariaLabel = say(node.dataset.hint);
  }
}

export function switchLanguage() {
  document.cookie = `dossel-language=${language === "en" ? "pt-BR" : "en"}; path=/; max-age=31536000; samesite=strict`;
  location.reload();
}
