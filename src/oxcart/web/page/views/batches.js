import { api, route } from "../api.js";
import { button, field, fill, form, h, keyed } from "../dom.js";
import { drafted, drop } from "../drafts.js";
import { doubtsIn } from "../parts/answer.js";
import { batchList, oneBatch, openBatch, statusOf } from "../parts/batches.js";
import { sendFile } from "../parts/composer.js";
import { parsed } from "../parts/markdown.js";
import { figures, heading, problem, remark } from "../parts/notices.js";
import { table } from "../parts/results.js";
import { duration, number, said, t } from "../words.js";

export function batches(root, id, signal) {
  if (!id) return allBatches(root, signal);
  const known = new Map(); // so that each answer is parsed once, however often the rows are drawn
  const parsedOnce = (text) => (known.has(text) ? known : known.set(text, parsed(text))).get(text);
  return oneBatch(root, id, signal, t("All batches"), (batch, tasks) => answers(batch, tasks, parsedOnce));
}

async function allBatches(root, signal) {
  const refusal = h("div");
  const follow = (submitted) => submitted.then(openBatch, (error) => fill(refusal, problem(error.message)));
  const name = h("input", { name: "name", maxlength: 200 });
  const questions = h("textarea", { name: "questions", rows: 5, required: true });
  function submit() {
    const body = { name: name.value, questions: questions.value.split("\n").filter((line) => line.trim()) };
    return follow(api.post("/batches", body).then((batch) => (drop("batch"), batch)));
  }
  const picker = h("input", { type: "file", hidden: true, accept: ".json,.jsonl,.csv,.tsv,.xlsx" });
  picker.onchange = () => {
    const [file] = picker.files;
    follow(sendFile(route`/batches/files/${file.name}?title=${name.value}`, file)).finally(
      () => (picker.value = ""),
    );
  };
  const actions = [
    h("button.primary", {}, t("Submit")),
    button(t("Submit a task file"), () => picker.click()),
    picker,
  ];
  const asking = form(
    submit,
    field(
      t("Questions, one a line"),
      questions,
      t("A task file is JSON, JSON Lines, or a table with the column user_input."),
    ),
    field(t("Name (optional)"), name),
    h("div.actions", {}, actions),
  );
  const sheet = h(
    "div.sheet",
    {},
    heading(t("Batches"), t("Many questions about this folder, each answered on its own.")),
    drafted("batch", asking),
    refusal,
    await batchList("batches", signal, t("There are no batches yet.")),
  );
  fill(root, sheet);
}

async function answers(batch, tasks, parsedOnce) {
  const builders = await Promise.all(tasks.map((task) => parsedOnce(task.answer)));
  const question = ({ question, run_ids }) =>
    run_ids.length
      ? keyed(run_ids.at(-1), h("a.clamped", { href: route`#/runs/${run_ids.at(-1)}` }, question))
      : h("p.clamped", {}, question);
  const rows = tasks.map((task, at) => [
    h("span.unbroken", {}, task.conversation_id),
    statusOf(batch, task),
    h(
      "div",
      {},
      question(task),
      h("div.prose", {}, builders[at]()),
      task.error && remark(task.error),
      doubtsIn(task.doubts),
      task.sources.length > 0 &&
        h("p.hint", {}, t("{}: {}", t("Sources"), task.sources.map(said).join(" · "))),
      h("p.hint", {}, [...new Set(task.tools)].join(", ")),
    ),
    h("span.unbroken", {}, task.elapsed_ms > 0 && duration(task.elapsed_ms)),
  ]);
  return [
    figures([
      [t("Tasks"), number(batch.total)],
      [t("Answered"), number(batch.succeeded)],
      [t("Failed"), number(batch.done - batch.succeeded)],
    ]),
    table([t("Task"), t("Status"), t("Answer"), t("Time")], rows),
  ];
}
