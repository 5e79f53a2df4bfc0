// The page reads in full without this: it adds the language, copying and zooming.
const root = document.documentElement;
const asked = [new URLSearchParams(location.search).get("lang"), ...navigator.languages];
if (/^pt/i.test(asked.find((language) => /^(en|pt)\b/i.test(language)))) root.lang = "pt-BR";

async function copy(button) {
  const code = button.querySelector("code");
  try {
    await navigator.clipboard.writeText(code.textContent);
  } catch {
    // A phone's file viewer may offer no clipboard.
    getSelection().selectAllChildren(code);
    if (!document.execCommand("copy")) return;
  }
  button.classList.add("copied");
  setTimeout(() => button.classList.remove("copied"), 1500);
}

function zoom(closeUp) {
  const card = closeUp.closest(".sighting");
  const plate = card.querySelector(".plate svg");
  const zoomed = closeUp.getAttribute("aria-pressed") === "false";
  for (const button of card.querySelectorAll(".close-up")) button.setAttribute("aria-pressed", zoomed);
  plate.dataset.whole ??= plate.getAttribute("viewBox");
  plate.setAttribute("viewBox", plate.dataset[zoomed ? "close" : "whole"]);
  plate.scrollIntoView({ block: "nearest" });
  card.querySelector(".wipe input")?.dispatchEvent(new Event("input", { bubbles: true }));
}

/** Show the earlier flight on the left of the slider. */
function wipe(slider) {
  const plate = slider.closest(".plate");
  const [shown, before] = [plate.querySelector("svg").viewBox.baseVal, plate.querySelector(".before")];
  const { x, width } = before.getBBox();
  const share = (shown.x + (shown.width * slider.value) / 100 - x) / width;
  before.style.setProperty("--after", `${100 - 100 * share}%`);
}

function speak(language) {
  root.lang = language;
  // In the address, it outlives a reload, and goes with the link.
  history.replaceState(null, "", `?lang=${language.slice(0, 2)}${location.hash}`);
}

addEventListener("input", ({ target }) => target.matches(".wipe input") && wipe(target));
addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.language) speak(button.dataset.language);
  if (button?.matches(".copy")) copy(button);
  if (button?.matches(".close-up")) zoom(button);
  if (target.id === "overlays") {
    for (const box of document.querySelectorAll(".sighting .switch input")) box.checked = target.checked;
  }
});
