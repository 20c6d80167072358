import { api, route } from "../api.js";
import { block, fill, form, h } from "../dom.js";
import { backTo, caution, empty, figures, heading, problem } from "../parts/notices.js";
import { fileLink, pictures, resultView, sourceLink, table } from "../parts/results.js";
import { schemaForm } from "../parts/schema-form.js";
import { duration, number, t } from "../words.js";

const meanTime = ({ calls, seconds }) => (calls ? duration((1000 * seconds) / calls) : "–");

export async function tools(root, name) {
  const all = await api.get("/tools");
  const tool = all.find((each) => each.name === name);
  fill(root, h("div.sheet", {}, tool ? oneTool(tool) : allTools(all)));
}

function allTools(all) {
  const rows = all.map(({ name, description, stats }) => [
    h("div", {}, h("a", { href: route`#/tools/${name}` }, name), h("p.hint.clamped", {}, description)),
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

const folded = (title, value) =>
  h("details", {}, h("summary", {}, title), block(JSON.stringify(value, null, 2)));

function oneTool({ name, description, parameters, needs_approval, stats }) {
  const { fields, values } = schemaForm(parameters);
  const counts = h("div", {}, statistics(stats));
  const outcome = h("div.stack", { "aria-live": "polite" });
  const submit = h("button.primary", {}, t("Run"));
  async function run() {
    const args = values();
    submit.disabled = true;
    fill(outcome, h("span.spinner"));
    try {
      fill(outcome, outcomeOf(await api.post(route`/tools/${name}`, args)));
    } catch (error) {
      fill(outcome, problem(error.message));
    }
    submit.disabled = false;
    fill(counts, statistics((await api.get("/tools")).find((each) => each.name === name).stats));
  }
  return [
    backTo("tools", t("All tools")),
    heading(name, description),
    counts,
    needs_approval && caution(t("In a chat this tool needs approval. Running it here is that approval.")),
    form(run, fields, h("div.actions", {}, submit)),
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
