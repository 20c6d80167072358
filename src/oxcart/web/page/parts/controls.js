// Going on with a run: resuming it, or judging the call that it waits at.

import { api, route } from "../api.js";
import { button, form, h, settling } from "../dom.js";
import { drafted } from "../drafts.js";
import { t } from "../words.js";
import { argumentList } from "./results.js";

export const isLive = (run) => ["queued", "running"].includes(run.status);

export const isResumable = (status, events) =>
  events.length > 0 &&
  ["cancelled", "interrupted", "failed", "engine_error", "context_overflow"].includes(status);

export const stopRun = (runId) => api.post(route`/runs/${runId}/stop`);

export const resumeRun = (runId, verdict) => api.post(route`/runs/${runId}/resume`, verdict);

export const notRun = t("It was not run, since the conversation went on.");

// `resume` takes the verdict. Without it the call is only shown.
export function approval(runId, call, resume) {
  const label = t("Why not? (optional)");
  const reason = h("input", { "name": "reason", "placeholder": label, "aria-label": label });
  const judge = (approve) => resume({ approve, reason: reason.value, call_id: call.id });
  const actions = [
    settling(button(t("Approve"), () => judge(true), "primary")),
    settling(h("button.plain", {}, t("Deny"))),
    reason,
  ];
  const judging = form(() => judge(false), h("div.actions.only-last", {}, actions));
  return h(
    "div.approval",
    {},
    h("b", {}, t("{} needs your approval", call.name)),
    argumentList(call.args),
    resume && drafted(`reason/${runId}/${call.id}`, judging),
  );
}

// The time before each event, in milliseconds, but for any in which the run was dead or waited for a person.
export const workingTimes = (events) =>
  events.map((event, at) => {
    if (!at || event.type === "call_judged") return 0;
    if (event.resumed || events[at - 1].type === "run_finished")
      return event.result?.latency_ms ?? 1000 * (event.usage?.engine_seconds ?? 0);
    return Date.parse(event.at) - Date.parse(events[at - 1].at);
  });

export const timeOf = (events) => workingTimes(events).reduce((sum, ms) => sum + ms, 0);
