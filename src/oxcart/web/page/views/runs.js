import { api, route, watch } from "../api.js";
import { block, button, checkbox, fill, h, keyed, redraw, select } from "../dom.js";
import { drafted, store, stored } from "../drafts.js";
import { backingOf } from "../parts/answer.js";
import { addressOf } from "../parts/batches.js";
import { contextChart } from "../parts/context-chart.js";
import {
  approval,
  isLive,
  isResumable,
  notRun,
  resumeRun,
  stopRun,
  timeOf,
  workingTimes,
} from "../parts/controls.js";
import { Prose } from "../parts/markdown.js";
import {
  backTo,
  badge,
  caution,
  confirmed,
  empty,
  figures,
  heading,
  problem,
  progressLine,
} from "../parts/notices.js";
import { briefly, table } from "../parts/results.js";
import { stepElement, stepOf } from "../parts/steps.js";
import { refreshConversations } from "../shell.js";
import { baseName, duration, moment, number, t } from "../words.js";

const PAGE = 50;
const FILTERS = [
  ["", t("Any status")],
  ["success", t("Answered")],
  ["queued,running", t("Running")],
  ["needs_approval", t("Needs approval")],
  ["cancelled,interrupted,overtaken", t("Stopped")],
  [
    "failed,engine_error,context_overflow,max_steps,answer_cut_off,unreadable_reply,repeated_calls,invalid_output,unreadable",
    t("Failed"),
  ],
];

export const runs = (root, runId, signal) => (runId ? oneRun(root, runId, signal) : allRuns(root, signal));

const folderOf = ({ other_folder }) =>
  other_folder != null &&
  h("p.hint", { title: other_folder }, other_folder ? t("In {}", baseName(other_folder)) : t("In no folder"));

const runRow = (run) => [
  h(
    "div",
    {},
    keyed(
      run.run_id,
      h("a.clamped", { href: route`#/runs/${run.run_id}` }, run.prompt.slice(0, 300) || run.run_id),
    ),
    folderOf(run),
    run.progress?.done < run.progress?.total && progressLine(run.progress),
  ),
  badge(run.status),
  h("span.unbroken", {}, run.model),
  h("span.unbroken", {}, moment(run.started_at)),
];

async function allRuns(root, signal) {
  const label = t("Search the runs");
  const search = h("input", { "type": "search", "name": "query", "placeholder": label, "aria-label": label });
  const status = select({ "name": "status", "aria-label": t("Status") }, FILTERS);
  const everywhere = checkbox(t("Other folders too"), { name: "everywhere" });
  const filters = drafted("runs", h("div.filters", {}, search, status, everywhere));
  const list = h("div.stack");
  // All that is shown is asked for again, so a run that came or went is neither repeated nor skipped.
  const limit = () => stored("runs/limit", PAGE);
  const more = () => (store("runs/limit", limit() + PAGE), look());
  const path = () =>
    route`/runs?limit=${limit()}&query=${search.value}&status=${status.value}&everywhere=${everywhere.control.checked}`;
  const none = () => (search.value || status.value ? t("No run matches.") : t("There are no runs yet."));
  const draw = ({ runs, total }) =>
    redraw(
      list,
      runs.length
        ? table([t("Question"), t("Status"), t("Model"), t("Started")], runs.map(runRow))
        : empty(none()),
      runs.length < total && keyed("more", button(t("Show more"), more)),
    );
  const look = await watch(path, signal, ({ runs }) => runs.some(isLive), draw);
  filters.addEventListener("input", () => (store("runs/limit", PAGE), look()));
  const about = t("This folder's runs, from the page, the terminal or a program.");
  fill(root, h("div.sheet", {}, heading(t("Runs"), about), filters, list));
}

async function oneRun(root, runId, signal) {
  async function resume(verdict) {
    await resumeRun(runId, verdict).finally(look);
    await refreshConversations();
  }
  async function remove(run) {
    if (!(await confirmed(t("Delete this run?"), run.prompt.slice(0, 300), t("Delete")))) return;
    await api.delete(route`/runs/${runId}`);
    location.hash = "#/runs";
  }
  const actionsOn = (run) =>
    h(
      "div.actions",
      {},
      isLive(run) &&
        !run.batch &&
        keyed(
          "stop",
          button(t("Stop"), () => stopRun(runId).then(look)),
        ),
      run.can_go_on &&
        isResumable(run.status, run.events) &&
        button(t("Resume"), () => resume({}), "primary"),
      run.batch && h("a.plain", { href: addressOf(run.batch) }, t("Open the batch")),
      run.conversation &&
        !run.batch &&
        run.other_folder == null &&
        h("a.plain", { href: route`#/chat/${run.conversation}` }, t("Open the conversation")),
      !isLive(run) && button(t("Delete"), () => remove(run), "danger"),
    );
  async function draw(run) {
    const { events } = run;
    const result = !isLive(run) && events.at(-1)?.type === "run_finished" ? events.at(-1).result : null;
    const answer = new Prose();
    await answer.show(result?.answer, result?.unverified);
    const sheet = h(
      "div.sheet",
      {},
      backTo("runs", t("All runs")),
      heading(
        h("span.clamped", {}, run.prompt || runId),
        [runId, run.model, moment(run.started_at)].filter(Boolean).join(" · "),
        badge(run.status),
      ),
      run.other_folder && caution(t("This run is of another folder: {}", run.other_folder)),
      run.error && !result?.pending && (run.status === "cancelled" ? caution : problem)(run.error),
      result?.pending && approval(runId, result.pending, run.can_go_on && resume),
      run.status === "overtaken" && caution(notRun),
      actionsOn(run),
      isLive(run) && h("div.under-way", {}, run.progress && progressLine(run.progress)),
      result?.answer && [h("h2", {}, t("Answer")), answer.element],
      result && backingOf(result, events, answer.element),
      result && usageOf(result.usage, events),
      events.length > 1 && [
        h("h2", {}, t("Timeline")),
        timeline(runId, events),
        h("h2", {}, t("Context by step")),
        contextChart(events),
      ],
    );
    redraw(root, sheet);
  }
  const look = await watch(() => route`/runs/${runId}`, signal, isLive, draw);
}

const usageOf = (usage, events) =>
  figures([
    [t("Time"), duration(timeOf(events))],
    [t("Model calls"), number(usage.model_calls)],
    [t("Tokens cached"), number(usage.cached_tokens)],
    [t("Tokens read"), number(usage.prompt_tokens - usage.cached_tokens)],
    [t("Tokens written"), number(usage.completion_tokens)],
  ]);

function timeline(runId, events) {
  const [times, whole] = [workingTimes(events), timeOf(events) || 1];
  let [replies, end] = [0, 0];
  const rows = events.map((event, at) => {
    end += times[at];
    const step = event.type === "model_replied" ? replyStep(runId, event, replies++) : stepOf(event);
    const hasFinished = (each) => each.type === "tool_finished" && each.result.call.id === event.call.id;
    if (!step || !at || (event.type === "tool_started" && events.some(hasFinished))) return null;
    const ms = step.ms ?? times[at];
    const share = (value) => `${(100 * Math.max(0, value)) / whole}%`;
    const bar = h(`i.${event.type}`, {
      style: { marginLeft: `min(${share(end - ms)}, 100% - 3px)`, width: share(ms) },
    });
    return keyed(at, stepElement({ ...step, ms }, { extra: h("span.span", {}, bar) }));
  });
  return h("div.steps.timeline", {}, rows);
}

function replyStep(runId, { reply, prompt }, number) {
  const calls = reply.calls.map((call) => `${call.name}(${briefly(call.args)})`).join(" ");
  function sent() {
    const element = h("pre.sent", { tabindex: 0 });
    api.get(route`/runs/${runId}/prompts`).then((prompts) => {
      const text = prompts[number];
      const seen = text.slice(0, text.length - prompt.added.length);
      fill(element, h("span.seen", {}, seen), prompt.added).scrollTop = element.scrollHeight;
    });
    return [h("span.label", {}, t("Sent to the model (faint: as in the call before)")), element];
  }
  const body = () => [
    prompt ? sent() : h("p.hint", {}, t("Only one reply was possible, so the model was not asked.")),
    h("span.label", {}, t("Its reply")),
    block(reply.generated?.text || reply.text || calls),
  ];
  return { icon: "model", title: t("Model"), brief: calls || reply.text || reply.problem, body };
}
