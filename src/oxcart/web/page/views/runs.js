import { api, follow, route } from "../api.js";
import { block, button, fill, h, keyed, redraw } from "../dom.js";
import { contextChart } from "../parts/context-chart.js";
import { Prose } from "../parts/markdown.js";
import { backTo, badge, confirmed, empty, figures, heading, problem } from "../parts/notices.js";
import { briefly, table } from "../parts/results.js";
import { stepElement, stepOf } from "../parts/steps.js";
import { backingOf } from "../parts/turn.js";
import { duration, moment, number, t } from "../words.js";

export const runs = (root, runId, signal) => (runId ? oneRun(root, runId, signal) : allRuns(root, []));

async function allRuns(root, shown) {
  const { runs, total } = await api.get(`/runs?offset=${shown.length}`);
  shown = [...shown, ...runs];
  const rows = shown.map((run) => [
    h("a.clamped", { href: route`#/runs/${run.run_id}` }, run.prompt.slice(0, 300) || run.run_id),
    badge(run.status),
    h("span.unbroken", {}, run.model),
    h("span.unbroken", {}, moment(run.started_at)),
  ]);
  const sheet = h(
    "div.sheet",
    {},
    heading(t("Runs"), t("Every run on this machine, from the page, the terminal or a program.")),
    rows.length
      ? table([t("Question"), t("Status"), t("Model"), t("Started")], rows)
      : empty(t("There are no runs yet.")),
    shown.length < total &&
      keyed(
        "more",
        button(t("Show more"), () => allRuns(root, shown)),
      ),
  );
  redraw(root, sheet);
}

async function oneRun(root, runId, signal) {
  const run = await api.get(route`/runs/${runId}`);
  const { events } = run;
  const isLive = ["queued", "running"].includes(run.status);
  const result = events.at(-1)?.type === "run_finished" ? events.at(-1).result : null;
  const answer = new Prose();
  await answer.show(result?.answer, result?.unverified);
  async function remove() {
    if (!(await confirmed(t("Delete this run?"), run.prompt.slice(0, 300), t("Delete")))) return;
    await api.delete(route`/runs/${runId}`);
    location.hash = "#/runs";
  }
  const sheet = h(
    "div.sheet",
    {},
    backTo("runs", t("All runs")),
    heading(
      h("span.clamped", {}, run.prompt || runId),
      [runId, run.model, moment(run.started_at)].join(" · "),
      badge(run.status),
    ),
    run.error && run.status !== "cancelled" && problem(run.error),
    result && usageOf(result.usage, events),
    events.length > 1 && [
      h("h2", {}, t("Timeline")),
      timeline(runId, events),
      h("h2", {}, t("Context by step")),
      contextChart(events),
    ],
    result?.answer && [h("h2", {}, t("Answer")), answer.element],
    result && backingOf(result, events[0].workspace),
    h(
      "div.actions",
      {},
      run.conversation &&
        h("a.plain", { href: route`#/chat/${run.conversation}` }, t("Open the conversation")),
      !isLive && button(t("Delete"), remove, "danger"),
    ),
  );
  redraw(root, sheet);
  if (isLive) redrawAtNews(root, run, signal);
}

function redrawAtNews(root, run, signal) {
  const heard = new AbortController();
  let records = 0;
  function add(event) {
    records += Boolean(event.at);
    if (heard.signal.aborted || (records <= run.events.length && event.type !== "end")) return;
    heard.abort();
    setTimeout(() => signal.aborted || oneRun(root, run.run_id, signal), 500);
  }
  follow(run.run_id, AbortSignal.any([signal, heard.signal]), { restart: () => (records = 0), add });
}

const spanOf = (events) => Date.parse(events.at(-1).at) - Date.parse(events[0].at);

const usageOf = (usage, events) =>
  figures([
    [t("Time"), duration(spanOf(events))],
    [t("Model calls"), number(usage.model_calls)],
    [t("Tokens cached"), number(usage.cached_tokens)],
    [t("Tokens read"), number(usage.prompt_tokens - usage.cached_tokens)],
    [t("Tokens written"), number(usage.completion_tokens)],
  ]);

function timeline(runId, events) {
  let replies = 0;
  const rows = events.map((event, at) => {
    const step = event.type === "model_replied" ? replyStep(runId, event, replies++) : stepOf(event);
    const hasFinished = (each) => each.type === "tool_finished" && each.result.call.id === event.call.id;
    if (!step || !at || (event.type === "tool_started" && events.some(hasFinished))) return null;
    const end = Date.parse(event.at) - Date.parse(events[0].at);
    const ms = step.ms ?? Date.parse(event.at) - Date.parse(events[at - 1].at);
    const share = (value) => `${(100 * Math.max(0, value)) / (spanOf(events) || 1)}%`;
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
