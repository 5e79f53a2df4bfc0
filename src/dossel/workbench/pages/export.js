// The dialog that hands over the confirmed sightings.

import { ask, download } from "./api.js";
import { $, onChoice } from "./dom.js";
import { language, say } from "./words.js";

const WITHOUT_POSITIONS = ["report", "csv", "zip"];

export async function offerExport() {
  const totals = await ask("review/export");
  const { confirmed, unplaced } = totals;
  const told = [confirmed ? "exportSummary" : "exportNothing", ...(unplaced ? ["exportUnplaced"] : [])];
  $("export-summary").textContent = told.map((key) => say(key, totals)).join(" ");
  for (const button of $("formats").children) {
    button.disabled = confirmed === (WITHOUT_POSITIONS.includes(button.value) ? 0 : unplaced);
  }
  $("export-error").hidden = true;
  $("export").showModal();
}

onChoice($("formats"), async (format, { target }) => {
  const button = target.closest("button");
  $("export-error").hidden = true;
  if (format === "report") return void open(`api/review/report?lang=${language.slice(0, 2)}`, "_blank", "noopener");
  button.ariaBusy = true;
  await download(`review/export/${format}`).catch((error) => {
    Object.assign($("export-error"), { hidden: false, textContent: error.message || say("lost") });
  });
  button.ariaBusy = false;
});
