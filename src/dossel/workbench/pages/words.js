// The page's language. Markup names its words in `data-say`, `data-tip` and `data-hint`.

const LANGUAGES = ["en", "pt-BR"];
const PHRASES = await (await fetch("words.json")).json();
// A cookie, since each launch has another port, and other storage is kept for one port only.
const chosen = document.cookie.match(/dossel-language=([\w-]+)/)?.[1];
export const language = LANGUAGES.includes(chosen) ? chosen : navigator.language.startsWith("pt") ? "pt-BR" : "en";

/** One of a pair of texts, as the server sends them. */
export const local = (pair) => pair?.[LANGUAGES.indexOf(language)] ?? "";

/** A phrase of reports/words.toml, with its values filled in. */
export function say(key, values = {}) {
  return local(PHRASES[key]).replace(/\{(\w+)(?::([^}]*))?\}/g, (_, name, form = "") => {
    const value = values[name];
    if (form.includes("|")) return form.split("|")[value === 1 ? 0 : 1];
    if (typeof value !== "number") return value;
    const digits = form.match(/\d/)?.[0];
    const style = form.endsWith("%") ? "percent" : "decimal";
    return value.toLocaleString(language, { style, minimumFractionDigits: digits, maximumFractionDigits: digits });
  });
}

/** Built-in classes and kinds are shown in the page's language; the user's own stay as typed. */
export const className = (name) => local(PHRASES[`class.${name}`]) || name;
export const kindName = (name) => local(PHRASES[`kind.${name}`]) || className(name);

export function translatePage() {
  document.documentElement.lang = language;
  for (const node of document.querySelectorAll("[data-say]")) {
    const text = say(node.dataset.say);
    // A narrow screen shows some buttons by their icon alone.
    node.append(node.dataset.icon ? Object.assign(document.createElement("span"), { textContent: text }) : text);
    if (node.dataset.icon) node.ariaLabel = text;
  }
  for (const node of document.querySelectorAll("[data-tip]")) node.title = node.ariaLabel = say(node.dataset.tip);
  for (const node of document.querySelectorAll("[data-hint]")) {
    node.placeholder = node.ariaLabel = say(node.dataset.hint);
  }
}

export function switchLanguage() {
  document.cookie = `dossel-language=${language === "en" ? "pt-BR" : "en"}; path=/; max-age=31536000; samesite=strict`;
  location.reload();
}
