// One question in the chat: its steps as they happen, its answer, and what the answer rests on.

import { follow, route } from "../api.js";
import { button, fill, h } from "../dom.js";
import { STATUSES, duration, number, said, t } from "../words.js";
import { backingOf, folded } from "./answer.js";
import { approval, isLive, isResumable, notRun, resumeRun, stopRun, timeOf } from "./controls.js";
import { Prose } from "./markdown.js";
import { announce, caution, problem, progressLine, toast } from "./notices.js";
import { stepElement, stepOf } from "./steps.js";

export class Turn {
  #steps = h("div.steps");
  #answer = new Prose();
  #ending = h("div.ending");
  #running = new Map();
  #draft = "";
  #result = null;
  #status = null;
  #events = [];

  // `chat` has the view's `signal`, `changed()`, `catchUp()` and `ask(prompt)`.
  constructor(run, chat) {
    Object.assign(this, { id: run.run_id, prompt: run.prompt, chat, isLive: isLive(run) });
    const question = h("p.question", { "role": "heading", "aria-level": 2 }, run.prompt);
    this.element = h("article.turn", {}, question, this.#steps, this.#answer.element, this.#ending);
    if (this.isLive) {
      this.#follow();
    } else {
      for (const event of run.events) this.#add(event);
      this.drawn = this.#end(run);
    }
  }

  stop = () => stopRun(this.id);

  shows(run) {
    const isAtTheSameCall = run.events.at(-1)?.result?.pending?.id === this.#result?.pending?.id;
    return run.run_id === this.id && (this.isLive || (run.status === this.#status && isAtTheSameCall));
  }

  #follow() {
    this.isLive = true;
    this.#wait({ label: "Waiting its turn" });
    const restart = () => {
      this.#events = [];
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
    this.#events.push(event);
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
    const element = stepElement(step, { open: before?.open });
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
    if (result?.pending) {
      const waiting = approval(this.id, result.pending, (verdict) => this.#resume(verdict));
      waiting.append(h("p.hint.not-last", {}, notRun));
      return fill(this.#ending, waiting);
    }
    fill(
      this.#ending,
      result && backingOf(result, this.#events, this.#answer.element),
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
    const action = isResumable(status, this.#events)
      ? button(t("Resume"), () => this.#resume({}))
      : button(t("Ask again"), () => this.chat.ask(this.prompt));
    action.classList.add("only-last");
    const isMild = status === "cancelled" || !error;
    return (isMild ? caution : problem)(
      error ? t("{}: {}", STATUSES[status], said(error)) : STATUSES[status],
      action,
    );
  }

  async #resume(verdict) {
    if (this.isLive) return; // Approve and then Deny
    this.isLive = true;
    try {
      await resumeRun(this.id, verdict);
    } catch (error) {
      toast(error.message, "bad");
      this.isLive = false;
      if (error.status === 409) await this.chat.catchUp(); // another tab has answered it, or gone on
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
      h("span", {}, duration(timeOf(this.#events))),
      usage.prompt_tokens > 0 &&
        h("span", {}, t("{} tokens read, {} written", number(read), number(usage.completion_tokens))),
    );
  }
}
