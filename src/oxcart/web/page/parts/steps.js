// A run's events as steps that open.

import { block, h, icon } from "../dom.js";
import { duration, number, said, t } from "../words.js";
import { argumentList, briefly, resultAsGiven } from "./results.js";

const DROPPED = {
  unreadable_reply: t("The reply could not be read"),
  failed_call: t("The call failed"),
  repeated_call: t("The call was a repeat"),
  made_up_call: t("Nothing backs the call's arguments"),
  too_few_calls: t("The calls left something out"),
  no_answer: t("That was no answer"),
  unverified_figure: t("Nothing backs a figure in the answer"),
};

const note = (title, text) => ({ icon: "note", title, brief: text, body: () => block(text) });

const STEPS = {
  evidence_gathered: ({ evidence }) =>
    evidence.text && {
      icon: "search",
      title: evidence.sources.length || !evidence.recalled.length ? t("Looked in the folder") : t("Recalled"),
      brief:
        [...new Set(evidence.sources.map((each) => each.path))].join(", ") || evidence.recalled[0]?.excerpt,
      body: () => block(evidence.text),
    },
  tool_started: ({ call }) => ({
    title: call.name,
    brief: briefly(call.args),
    body: () => argumentList(call.args),
    state: "running",
  }),
  tool_finished: ({ result }) => ({
    icon: result.error ? "warning" : "tool",
    title: result.call.name,
    brief: briefly(result.call.args),
    ms: result.latency_ms,
    body: () => [argumentList(result.call.args), h("span.label", {}, t("Result")), resultAsGiven(result)],
    state: result.error ? "failed" : "done",
  }),
  model_replied: ({ reply }) => reply.calls.length > 0 && reply.text && note(t("Thought"), reply.text),
  question_translated: ({ text }) => note(t("Translated"), text),
  tools_shortlisted: ({ tools }) =>
    tools.length > 0 && note(t("Chose tools"), tools.map((each) => each.name).join(", ")),
  attempt_dropped: ({ reason }) => ({ icon: "again", title: t("Trying again"), brief: DROPPED[reason] }),
  hint_given: ({ text }) => note(t("Hint to the model"), text),
  task_restated: ({ text }) => note(t("Restated the task"), text),
  plan_made: ({ steps }) => note(t("Plan"), steps.map((step, at) => `${at + 1}. ${step}`).join("\n")),
  notice: ({ text }) => ({ ...note(t("Notice"), said(text)), icon: "warning" }),
  context_compacted: ({ tokens_before, tokens_after }) => ({
    icon: "batches",
    title: t("Compacted the context"),
    brief: t("from {} to {} tokens", number(tokens_before), number(tokens_after)),
  }),
  call_judged: ({ call, approved, reason }) => ({
    icon: approved ? "check" : "close",
    title: approved ? t("Approved") : t("Denied"),
    brief: [call.name, reason].filter(Boolean).join(": "),
  }),
};

export const stepOf = (event) => STEPS[event.type]?.(event) || null;

// The body is built when it is first opened, since a result can be large.
export function stepElement(step, { open = false, extra = null } = {}) {
  const line = [
    step.icon ? icon(step.icon) : h("span.spinner"),
    h("b", {}, step.title),
    h("span.brief", {}, step.brief?.slice(0, 300)),
    extra,
    h("span.time", {}, step.ms != null && duration(step.ms)),
  ];
  if (!step.body) return h("div.step", {}, h("div.line", {}, line));
  const ontoggle = () => element.children.length === 1 && element.append(h("div.body", {}, step.body()));
  const element = h(
    "details.step",
    { open, ontoggle, "data-state": step.state },
    h("summary.line", {}, line),
  );
  if (open) ontoggle();
  return element;
}
