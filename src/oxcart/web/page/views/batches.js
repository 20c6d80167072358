import { api, route } from "../api.js";
import { button, field, fill, form, h, keyed, pause, redraw } from "../dom.js";
import { sendFile } from "../parts/composer.js";
import { backTo, badge, caution, empty, figures, heading, problem } from "../parts/notices.js";
import { fileLink, table } from "../parts/results.js";
import { duration, number, t } from "../words.js";

const PAGE = 200;
const isLive = (batch) => batch.state === "queued" || batch.state === "running";
const bar = ({ done, total }) =>
  h(
    "span.progress.unbroken",
    {},
    h("progress", { "value": done, "max": total, "aria-label": t("Done") }),
    `${number(done)} / ${number(total)}`,
  );

export const batches = (root, id, signal) => (id ? oneBatch(root, id, signal) : allBatches(root, signal));

// Draws what `path` gives, and again whenever that changes, for as long as `goesOn`.
async function watch(path, signal, goesOn, draw) {
  for (let before; !signal.aborted; await pause(700)) {
    const found = await api.get(path).catch((error) => {
      if (error.status || !before) throw error; // otherwise the server is away, as the banner tells
    });
    if (!found || signal.aborted) continue;
    const now = JSON.stringify(found);
    if (now !== before) draw(found);
    before = now;
    if (!goesOn(found)) return;
  }
}

function allBatches(root, signal) {
  const [list, refusal] = [h("div"), h("div")];
  const follow = (submitted) =>
    submitted.then(
      ({ id }) => (location.hash = route`#/batches/${id}`),
      (error) => fill(refusal, problem(error.message)),
    );
  const questions = h("textarea", { rows: 5, required: true });
  const submit = () =>
    follow(api.post("/batches", { questions: questions.value.split("\n").filter((line) => line.trim()) }));
  const picker = h("input", { type: "file", hidden: true, accept: ".json,.jsonl,.csv,.tsv,.xlsx" });
  picker.onchange = () => {
    const [file] = picker.files;
    follow(sendFile(route`/batches/files/${file.name}`, file)).finally(() => (picker.value = ""));
  };
  const actions = [
    h("button.primary", {}, t("Submit")),
    button(t("Submit a task file"), () => picker.click()),
    picker,
  ];
  const sheet = h(
    "div.sheet",
    {},
    heading(t("Batches"), t("Many questions about this folder, each answered on its own.")),
    form(
      submit,
      field(
        t("Questions, one a line"),
        questions,
        t("A task file is JSON, JSON Lines, or a table with the column user_input."),
      ),
      h("div.actions", {}, actions),
    ),
    refusal,
    list,
  );
  fill(root, sheet);
  return watch(
    "/batches",
    signal,
    (all) => all.some(isLive),
    (all) => {
      const rows = all.map((each) => [
        h(
          "div",
          {},
          keyed(each.id, h("a", { href: route`#/batches/${each.id}` }, each.name)),
          h("p.hint", {}, each.id),
        ),
        badge(each.state),
        bar(each),
      ]);
      redraw(
        list,
        rows.length
          ? table([t("Batch"), t("Status"), t("Done")], rows)
          : empty(t("There are no batches yet.")),
      );
    },
  );
}

const taskRow = (task) => [
  h("span.unbroken", {}, task.conversation_id),
  badge(task.status),
  h(
    "div",
    {},
    task.run_id && keyed(task.run_id, h("a.clamped", { href: route`#/runs/${task.run_id}` }, task.question)),
    h("p.plain-text", {}, task.answer || task.error?.message),
    task.doubts.length > 0 && h("mark", {}, t("May be wrong: {}", task.doubts.join(" "))),
    h("p.hint", {}, [...new Set(task.tools)].join(", ")),
  ),
  h("span.unbroken", {}, duration(task.elapsed_ms)),
];

function oneBatch(root, id, signal, limit = PAGE) {
  const paging = new AbortController();
  const more = () => (paging.abort(), oneBatch(root, id, signal, limit + PAGE));
  const path = route`/batches/${id}?limit=${limit}`;
  return watch(
    path,
    AbortSignal.any([signal, paging.signal]),
    ({ batch }) => isLive(batch),
    ({ batch, tasks }) => {
      const sheet = h(
        "div.sheet",
        {},
        backTo("batches", t("All batches")),
        heading(batch.name, id, badge(batch.state)),
        batch.error && problem(batch.error),
        batch.warnings.map((warning) => caution(warning)),
        figures([
          [t("Tasks"), number(batch.total)],
          [t("Answered"), number(batch.succeeded)],
          [t("Failed"), number(batch.done - batch.succeeded)],
        ]),
        h(
          "div.actions",
          {},
          isLive(batch) && [
            bar(batch),
            keyed(
              "stop",
              button(t("Stop"), () => api.post(route`/batches/${id}/stop`)),
            ),
          ],
          batch.report && fileLink(batch.report, t("Download the report")),
          batch.answers && fileLink(batch.answers, t("Download the answers")),
        ),
        tasks.length > 0 && table([t("Task"), t("Status"), t("Answer"), t("Time")], tasks.map(taskRow)),
        tasks.length === limit && button(t("Show more"), more),
      );
      redraw(root, sheet);
    },
  );
}
