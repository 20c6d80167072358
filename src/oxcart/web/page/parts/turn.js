// One question in the chat: its steps as they happen, its answer, and what the answer rests on.

import { api, follow, route } from "../api.js";
import { button, fill, form, h } from "../dom.js";
import { STATUSES, duration, number, t } from "../words.js";
import { Prose } from "./markdown.js";
import { announce, caution, problem, progressLine, toast } from "./notices.js";
import { argumentList, briefly, fileLink, pictures, sourceLink, tableIn } from "./results.js";
import { stepElement, stepOf } from "./steps.js";

const SHORT_RESULT = 40; // a longer one reads better in its step
const KEPT_OF_A_LIST = 6;
const LIVE = ["queued", "running"];
const RESUMABLE = ["cancelled", "interrupted", "failed", "engine_error", "context_overflow"];
const BASES = {
  "computation": t("A computation"),
  "quotation": t("The files' own words"),
  "tool": t("A tool's result"),
  "memory": t("A memory"),
  "conversation": t("This conversation"),
  "general knowledge": t("The model's general knowledge"),
};

// A long list would push the answer out of sight.
function folded(list, { keepsTheLast = false } = {}) {
  const items = [...list.children];
  if (items.length <= 2 * KEPT_OF_A_LIST) return list;
  const surplus = keepsTheLast ? items.slice(0, -KEPT_OF_A_LIST) : items.slice(KEPT_OF_A_LIST);
  for (const item of surplus) item.hidden = true;
  function unfold() {
    for (const item of surplus) item.hidden = false;
    list.tabIndex = -1;
    list.focus({ preventScroll: true });
    more.remove();
  }
  const more = button(t("Show all {}", number(items.length)), unfold, "quiet.unfold");
  if (keepsTheLast) list.prepend(more);
  else list.append(more);
  return list;
}

const section = (title, items) =>
  items.length > 0 && h("div.backing", {}, h("span.label", {}, title), folded(h("div", {}, items)));

// `folder` is the one that the run had.
export function backingOf(result, folder) {
  const { doubts = result.unverified } = result; // a stored run may have only those
  const working = result.working.map(({ args, result }) =>
    h("code.working", {}, briefly(args), result.length <= SHORT_RESULT && ` → ${result}`),
  );
  return [
    pictures(result.files),
    doubts.length > 0 && caution(t("May be wrong: {}", doubts.join(" "))),
    section(t("Rests on"), result.basis in BASES ? [h("span", {}, BASES[result.basis])] : []),
    section(
      t("Files"),
      result.files.map((path) => fileLink(path)),
    ),
    section(
      t("Sources"),
      (result.answer ? result.sources : []).map((source) => sourceLink(source, folder)),
    ),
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
  #ending = h("div.ending");
  #running = new Map();
  #draft = "";
  #result = null;
  #folder = null;
  #status = null;
  #ms = 0;
  #lastAt = null;

  // `chat` has the view's `signal`, and `changed()` and `ask(prompt)`.
  constructor(run, chat) {
    Object.assign(this, { id: run.run_id, prompt: run.prompt, chat, isLive: LIVE.includes(run.status) });
    const question = h("p.question", { "role": "heading", "aria-level": 2 }, run.prompt);
    this.element = h("article.turn", {}, question, this.#steps, this.#answer.element, this.#ending);
    if (this.isLive) {
      this.#follow();
    } else {
      for (const event of run.events) this.#add(event);
      this.drawn = this.#end(run);
    }
  }

  stop = () => api.post(route`/runs/${this.id}/stop`);

  shows(run) {
    const isAtTheSameCall = run.events.at(-1)?.result?.pending?.id === this.#result?.pending?.id;
    return run.run_id === this.id && (this.isLive || (run.status === this.#status && isAtTheSameCall));
  }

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
    if (event.type === "end") return this.#end(event).then(() => this.#tellOfTheEnd());
    if (event.type === "progress") return this.#wait(event);
    if (event.type === "text_delta") return this.#write(this.#draft + event.text);
    if (event.type === "run_started") this.#folder = event.workspace;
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
    const rows = type === "tool_finished" && !result.files.length && tableIn(result)?.rows;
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
    [this.isLive, this.#status] = [false, status];
    this.#steps.querySelectorAll(".spinner").forEach((spinner) => spinner.classList.add("still"));
    folded(this.#steps, { keepsTheLast: true });
    await this.#answer.show(result?.answer ?? "", result?.unverified);
    this.#answer.element.classList.remove("draft");
    if (result?.pending) return fill(this.#ending, this.#approval(result.pending));
    fill(
      this.#ending,
      result && backingOf(result, this.#folder),
      status !== "success" && this.#trouble(status, error),
      result?.answer && this.#footer(result),
    );
  }

  #tellOfTheEnd() {
    const notices = this.#ending.querySelectorAll(".approval > b, .notice:not([role]) p");
    announce([this.#answer.element, ...notices].map((each) => each.innerText).join("\n"));
    return this.chat.changed();
  }

  #trouble(status, error) {
    const canResume = RESUMABLE.includes(status) && (this.#lastAt || this.#result);
    const action = canResume
      ? button(t("Resume"), () => this.#resume({}))
      : button(t("Ask again"), () => this.chat.ask(this.prompt));
    action.classList.add("only-last");
    const isMild = status === "cancelled" || !error;
    return isMild ? caution(STATUSES[status], action) : problem(t("{}: {}", STATUSES[status], error), action);
  }

  #approval(call) {
    const reason = h("input", {
      "placeholder": t("Why not? (optional)"),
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
      h("p.hint.not-last", {}, t("It was not run, since the conversation went on.")),
    );
  }

  async #resume(verdict) {
    if (this.isLive) return; // a double click
    this.isLive = true;
    try {
      await api.post(route`/runs/${this.id}/resume`, verdict);
    } catch (error) {
      toast(error.message, "bad");
      // After a 409 another tab may have done it, and following shows what came of that.
      this.isLive = error.status === 409;
    }
    if (this.isLive) this.#follow();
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
