import { api, route, watch } from "../api.js";
import { block, fill, form, h, keyed, redraw } from "../dom.js";
import { drafted } from "../drafts.js";
import { backTo, caution, empty, figures, heading, problem, progressLine } from "../parts/notices.js";
import { behindTitle, fileLink, pictures, resultView, table } from "../parts/results.js";
import { schemaForm } from "../parts/schema-form.js";
import { sourceLink } from "../parts/sources.js";
import { duration, number, t } from "../words.js";

const meanTime = ({ calls, seconds }) => (calls ? duration((1000 * seconds) / calls) : "–");

export async function tools(root, name, signal) {
  const tool = name && (await api.get("/tools")).find((each) => each.name === name);
  if (tool) return fill(root, h("div.sheet", {}, await oneTool(tool, signal)));
  await watch(
    () => "/tools",
    signal,
    () => false,
    (all) => redraw(root, h("div.sheet", {}, allTools(all))),
  );
}

function allTools(all) {
  const rows = all.map(({ name, description, stats }) => [
    h(
      "div",
      {},
      keyed(name, h("a", { href: route`#/tools/${name}` }, name)),
      h("p.hint.clamped", {}, description),
    ),
    stats.calls,
    stats.failures,
    h("span.unbroken", {}, meanTime(stats)),
  ]);
  return [
    heading(t("Tools"), t("Try one without the model. The counts are since the server started.")),
    rows.length
      ? table([t("Tool"), t("Calls"), t("Failures"), t("Mean time")], rows)
      : empty(t("There are no tools.")),
  ];
}

const statistics = (stats) =>
  figures([
    [t("Calls"), number(stats.calls)],
    [t("Failures"), number(stats.failures)],
    [t("From the cache"), number(stats.cache_hits)],
    [t("Mean time"), meanTime(stats)],
  ]);

const folded = (title, value) => behindTitle(title, block(JSON.stringify(value, null, 2)));

// Each tool's latest try. It may end after its view has gone, so it is not the view's.
const tries = new Map();

async function oneTool({ name, description, parameters, needs_approval }, signal) {
  const { fields, values } = schemaForm(parameters);
  const [counts, underWay] = [h("div"), h("div")];
  const outcome = h("div.stack", { "aria-live": "polite" }, tries.get(name)?.shown);
  const submit = h("button.primary", {}, t("Run"));
  const isAwaited = () => tries.has(name) && !tries.get(name).shown;
  let progress = null; // the server's, which also knows of a try from before a reload
  function showIfBusy() {
    submit.disabled = Boolean(progress) || isAwaited();
    fill(underWay, submit.disabled && progressLine(progress ?? { label: "Running" }));
  }
  function draw(all) {
    const tool = all.find((each) => each.name === name);
    fill(counts, statistics(tool.stats));
    progress = tool.progress;
    showIfBusy();
  }
  const isBusy = (all) => isAwaited() || all.some((each) => each.name === name && each.progress);
  const look = await watch(() => "/tools", signal, isBusy, draw);
  async function showTheEnd() {
    const shown = await tries.get(name).ended;
    if (signal.aborted) return;
    progress = null;
    showIfBusy();
    fill(outcome, shown).scrollIntoView({ block: "start" });
    await look();
  }
  async function run() {
    const called = api
      .post(route`/tools/${name}`, values())
      .then(outcomeOf, (error) => problem(error.message));
    const own = { ended: called.then((shown) => (own.shown = shown)) };
    tries.set(name, own);
    fill(outcome);
    showIfBusy();
    look().catch(() => {}); // the call tells why
    await showTheEnd();
  }
  if (tries.has(name) && !outcome.children.length) showTheEnd();
  return [
    backTo("tools", t("All tools")),
    heading(name, description),
    counts,
    needs_approval && caution(t("In a chat this tool needs approval. Running it here is that approval.")),
    drafted(`tool/${name}`, form(run, fields, h("div.actions", {}, submit))),
    underWay,
    outcome,
    folded(t("Schema"), parameters),
  ];
}

const outcomeOf = (result) => [
  h("h2", {}, t("Result"), h("span.hint", {}, ` ${duration(result.latency_ms)}`)),
  result.error ? problem(result.error.message) : resultView(result),
  h(
    "div.actions",
    {},
    pictures(result.files),
    result.files.map((path) => fileLink(path)),
    result.sources.map((source) => sourceLink(source)),
  ),
  result.output != null && folded(t("As JSON"), result.output),
];
