// One question in the chat: its steps as they happen, its answer, and what the answer rests on.

import { api, follow, route } from "../api.js";
import { button, fill, form, h } from "../dom.js";
import { STATUSES, duration, number, t } from "../words.js";
import { Prose } from "./markdown.js";
import { caution, problem, progressLine, toast } from "./notices.js";
import { argumentList, briefly, fileLink, sourceLink, tableIn } from "./results.js";
import { stepElement, stepOf } from "./steps.js";

const SHORT_RESULT = 40; // a longer one reads better in its step
const LIVE = ["queued", "running"];
const RESUMABLE = ["cancelled", "interrupted", "engine_error", "context_overflow"];

const section = (title, items) =>
  items.length > 0 && h("div.backing", {}, h("span.label", {}, title), h("div", {}, items));

export function backingOf(result) {
  const working = result.working.map(({ args, result }) =>
    h("code.working", {}, briefly(args), result.length <= SHORT_RESULT && ` → ${result}`),
  );
  return [
    result.unverified.length > 0 && caution(t("No file or tool backs: {}", result.unverified.join(", "))),
    section(
      t("Files"),
      result.files.map((path) => fileLink(path)),
    ),
    section(t("Sources"), result.sources.map(sourceLink)),
    section(t("Working"), working),
    section(
      t("Notes"),
      result.notes.map((note) => h("p.hint", {}, note)),
    ),
  ];
}

export class Turn {
  #steps = h("div.steps");
  #answer = new Prose();
  #ending = h("div.ending", { "aria-live": "polite" });
  #running = new Map();
  #draft = "";
  #result = null;
  #ms = 0;
  #lastAt = null;

  // `chat` has the view's `signal`, and `changed()` and `ask(prompt)`.
  constructor(run, chat) {
    Object.assign(this, { id: run.run_id, prompt: run.prompt, chat, isLive: LIVE.includes(run.status) });
    const question = h("p.question", {}, run.prompt);
    this.element = h("article.turn", {}, question, this.#steps, this.#answer.element, this.#ending);
    if (this.isLive) {
      this.#follow();
    } else {
      for (const event of run.events) this.#add(event);
      this.drawn = this.#end(run);
    }
  }

  stop = () => api.post(route`/runs/${this.id}/stop`);

  #follow() {
    this.isLive = true;
    this.#wait({ label: "Waiting its turn" });
    const restart = () => {
      this.#ms = 0;
      this.#lastAt = null;
      fill(this.#steps);
      this.#running.clear();
      this.#write("");
    };
    follow(this.id, this.chat.signal, { restart, add: (event) => this.#add(event) });
  }

  #add(event) {
    if (event.type === "end") return this.#end(event).then(this.chat.changed);
    if (event.type === "progress") return this.#wait(event);
    if (event.type === "text_delta") return this.#write(this.#draft + event.text);
    // A pause for approval is not the run's time.
    this.#ms += this.#lastAt ? Date.parse(event.at) - this.#lastAt : 0;
    this.#lastAt = event.type === "run_finished" ? null : Date.parse(event.at);
    this.#result = event.type === "run_finished" ? event.result : null;
    const step = stepOf(event);
    if (step) this.#addStep(step, event);
    if (step || event.type === "attempt_dropped") this.#write("");
    else this.#draft = ""; // it stays in view, since it is most likely the answer
    if (event.type === "tool_started") fill(this.#ending);
    else if (this.isLive && !this.#result) this.#wait({ label: t("Thinking") });
  }

  #addStep(step, { type, call, result }) {
    const before = type === "tool_finished" && this.#running.get(result.call.id);
    const rows = type === "tool_finished" && tableIn(result)?.rows;
    const element = stepElement(step, { open: before?.open || rows?.length > 1 });
    if (before) before.replaceWith(element);
    else this.#steps.append(element);
    if (type === "tool_started") this.#running.set(call.id, element);
  }

  #write(draft) {
    this.#draft = draft;
    if (draft) fill(this.#ending);
    this.#answer.element.classList.toggle("draft", Boolean(draft));
    this.#answer.show(draft);
  }

  #wait(progress) {
    fill(this.#ending, progressLine(progress));
  }

  async #end({ status, error }) {
    const result = this.#result?.status === status ? this.#result : null;
    this.isLive = false;
    this.#steps.querySelectorAll(".spinner").forEach((spinner) => spinner.classList.add("still"));
    await this.#answer.show(result?.answer ?? "", result?.unverified);
    this.#answer.element.classList.remove("draft");
    if (result?.pending) return fill(this.#ending, this.#approval(result.pending));
    fill(
      this.#ending,
      result && (result.answer || result.files.length > 0) && backingOf(result),
      status !== "success" && this.#trouble(status, error),
      result?.answer && this.#footer(result),
    );
  }

  #trouble(status, error) {
    const canResume = RESUMABLE.includes(status) && (this.#lastAt || this.#result);
    const action = canResume
      ? button(t("Resume"), () => this.#resume({}))
      : button(t("Ask again"), () => this.chat.ask(this.prompt));
    action.classList.add("only-last");
    const isMild = status === "cancelled" || !error;
    return isMild ? caution(STATUSES[status], action) : problem(`${STATUSES[status]}: ${error}`, action);
  }

  #approval(call) {
    const reason = h("input", {
      placeholder: t("Why not? (optional)"),
      "aria-label": t("Why not? (optional)"),
    });
    const judge = (approve) => this.#resume({ approve, reason: reason.value, call_id: call.id });
    const actions = [
      button(t("Approve"), () => judge(true), "primary"),
      h("button.plain", {}, t("Deny")),
      reason,
    ];
    return h(
      "div.approval",
      {},
      h("b", {}, t("{} needs your approval", call.name)),
      argumentList(call.args),
      form(() => judge(false), h("div.actions.only-last", {}, actions)),
    );
  }

  async #resume(verdict) {
    // After a 409 another tab has done it, and following shows what came of that.
    await api.post(route`/runs/${this.id}/resume`, verdict).catch((error) => toast(error.message, "bad"));
    this.#follow();
    this.chat.changed();
  }

  #footer({ answer, usage }) {
    const copy = () => navigator.clipboard.writeText(answer).then(() => toast(t("Copied")));
    const read = usage.prompt_tokens - usage.cached_tokens;
    return h(
      "footer",
      {},
      button(t("Copy"), copy, "quiet"),
      h("a.quiet", { href: route`#/runs/${this.id}` }, t("Timeline")),
      h("span", {}, duration(this.#ms)),
      usage.prompt_tokens > 0 &&
        h("span", {}, t("{} tokens read, {} written", number(read), number(usage.completion_tokens))),
    );
  }
}
