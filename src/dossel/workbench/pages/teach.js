// The dialog that saves a model from the strokes and surveys the folder with it.

import { ask } from "./api.js";
import { $, complain, element } from "./dom.js";
import { className, say } from "./words.js";

const POLL_MS = 250;
const watched = () => [...$("watch").querySelectorAll(":checked")].map(({ value }) => value);

export class Teaching {
  /** The ticks as the user last left them, which outlive a cancelled job and a closed dialog. */
  #ticks = new Map();

  /** `saved` resolves when every stroke is on the disk; `review` shows the sightings. */
  constructor(saved, review) {
    this.saved = saved;
    $("teach-title").textContent = say("teachTitle");
    $("teach-open").onclick = () => this.open();
    $("teach-save").onclick = () => this.#start(false);
    $("teach-survey").onclick = () => this.#start(true);
    $("watch").oninput = () => ($("teach-survey").disabled = !watched().length);
    $("teach-form").onchange = ({ target }) => this.#ticks.set(target.id ? target : target.value, target.checked);
    $("teach-cancel").onclick = () => ask("job/cancel", {}).catch(complain);
    $("teach-review").onclick = () => {
      $("teach").close();
      review();
    };
    // A job goes on through a reload of the page.
    ask("job").then((job) => job?.state === "running" && this.#follow(), complain);
  }

  async open() {
    try {
      await this.saved();
      const [plan, job] = await Promise.all([ask("job/plan"), ask("job")]);
      const lessons = [plan.labelled && "teachSummary", plan.judged && "teachVerdicts"].filter(Boolean);
      $("teach-title").textContent = say(lessons.length ? "teachTitle" : "surveyTitle");
      $("teach-summary").textContent = lessons.map((key) => say(key, plan)).join(" ") || say("teachNothing", plan);
      $("teach-fast").checked = this.#ticks.get($("teach-fast")) ?? !plan.weights;
      $("fast-help").textContent = say(plan.weights ? "fastHelp" : "fastHelpDownload");
      $("teach-survey").textContent = say(lessons.length ? "saveAndSurvey" : "surveyOnly");
      $("teach-save").disabled = !lessons.length;
      $("watch").replaceChildren(...plan.watch.map(([name, usual]) => {
        const tick = element("input", { type: "checkbox", value: name, checked: this.#ticks.get(name) ?? usual });
        return element("label", { className: "check" }, tick, className(name));
      }));
      $("watch").oninput();
      this.#show(job?.state === "running" ? job : null);
      $("teach").showModal();
    } catch (error) {
      complain(error);
    }
  }

  async #start(survey) {
    try {
      this.#show(await ask("job", { survey, fast: $("teach-fast").checked, watch: watched() }));
    } catch (error) {
      this.#show({ state: "failed", error: error.message || say("lost"), notices: [] });
      return;
    }
    await this.#follow();
  }

  async #follow() {
    try {
      let job;
      do {
        await new Promise((resume) => setTimeout(resume, POLL_MS));
        job = await ask("job");
        this.#show(job);
      } while (job.state === "running");
      if ($("teach").open) return;
      await this.open();
      this.#show(job);
    } catch (error) {
      $("teach").close();
      complain(error);
    }
  }

  #show(job) {
    const running = job?.state === "running";
    const surveyed = job?.state === "done" && Boolean(job.run);
    $("teach-open").ariaBusy = running;
    $("teach-close").textContent = say(running ? "hide" : "close");
    $("teach-running").hidden = $("teach-cancel").hidden = !running;
    $("teach-form").hidden = $("teach-save").hidden = $("teach-survey").hidden = running || surveyed;
    $("teach-review").hidden = !surveyed;
    $("teach-outcome").hidden = !job || running;
    if (running) {
      // Fitting and ranking come after the last frame, and report no progress.
      const counting = job.total > 1 && job.done < job.total;
      const count = counting ? ` ${say("place", { at: job.done, of: job.total })}` : "";
      $("teach-stage").textContent = say(`phase.${job.phase}`) + count;
      if (counting) $("teach-progress").value = job.done / job.total;
      else $("teach-progress").removeAttribute("value");
    } else if (job) {
      const saved = (key, path) => (path ? [say(key), element("code", {}, path)] : []);
      $("teach-outcome").classList.toggle("bad", job.state === "failed");
      $("teach-outcome").replaceChildren(
        element("p", {}, element("b", {}, say(`job.${job.state}`)), " ", job.error),
        ...saved("modelSaved", job.model),
        ...saved("runSaved", job.run),
        ...saved("nextFlight", job.command),
        ...job.notices.map((notice) => element("p", {}, notice)),
      );
    }
  }
}
