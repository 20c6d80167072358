// The same fields from many files, as a table whose cells show their source and can be corrected.

import { api, route } from "../api.js";
import { button, checkbox, field, fill, form, h, keyed } from "../dom.js";
import { drafted, drop, store, stored, unsavedMark } from "../drafts.js";
import { batchList, oneBatch, openBatch, statusOf } from "../parts/batches.js";
import { sendFile } from "../parts/composer.js";
import { caution, dialog, heading, problem, remark } from "../parts/notices.js";
import { table } from "../parts/results.js";
import { passageOf, placeOf, showMarked } from "../parts/sources.js";
import { number, t } from "../words.js";

const MARKS = {
  not_given: t("Not found"),
  not_in_file: t("The model's value is not in the file"),
  not_typed: t("Kept as text"),
  guessed: t("Can be read in two ways"),
  a_part: t("Only a part of the total"),
  in_most: t("Most files name it as something else"),
  corrected: t("Corrected by you"),
};

export const extract = (root, id, signal) =>
  id ? oneBatch(root, id, signal, t("All extractions"), extracted) : allExtractions(root, signal);

function fileChooser() {
  const pattern = h("input", { name: "pattern", list: "folders", placeholder: "invoices/*.pdf" });
  const [folders, files] = [h("datalist", { id: "folders" }), h("div.stack")];
  const leftOut = new Set(stored("extract/left-out", []));
  const chosen = () => pattern.value.trim() || ".";
  function tick(name) {
    const onchange = ({ target }) => {
      leftOut[target.checked ? "delete" : "add"](name);
      store("extract/left-out", [...leftOut]);
    };
    return checkbox(name, { checked: !leftOut.has(name), onchange });
  }
  async function look() {
    const asked = chosen();
    const found = await api.get(route`/folder?pattern=${asked}`).catch((error) => error);
    if (asked !== chosen()) return;
    if (found instanceof Error) return fill(files, remark(found.message));
    if (!folders.children.length)
      fill(
        folders,
        found.folders.map((value) => h("option", { value })),
      );
    const count =
      found.total > found.files.length
        ? t(
            "The first {} of {} files. The others are read too.",
            number(found.files.length),
            number(found.total),
          )
        : t("Files found: {}", number(found.total));
    fill(files, h("p.hint", {}, count), h("div.pins", {}, found.files.map(tick)));
  }
  let typing;
  pattern.addEventListener("input", () => (clearTimeout(typing), (typing = setTimeout(look, 250))));
  const picker = h("input", { type: "file", multiple: true, hidden: true });
  picker.onchange = async () => {
    for (const file of [...picker.files]) await sendFile(route`/uploads/${file.name}`, file);
    [picker.value, pattern.value] = ["", "uploaded"];
    pattern.dispatchEvent(new Event("input", { bubbles: true }));
  };
  return {
    look,
    read: () => ({ pattern: chosen(), left_out: [...leftOut] }),
    elements: [
      field(t("Folder or pattern"), pattern, t("Leave it empty for the whole folder.")),
      folders,
      files,
      h(
        "div.actions",
        {},
        button(t("Add files from elsewhere"), () => picker.click()),
        picker,
      ),
    ],
  };
}

async function allExtractions(root, signal) {
  const files = fileChooser();
  const fields = h("textarea", {
    name: "fields",
    rows: 4,
    required: true,
    placeholder: t("supplier, date, total"),
  });
  async function submit() {
    const names = fields.value.split(/[\n,;，；、]/).filter((name) => name.trim());
    const batch = await api.post("/batches/extractions", { ...files.read(), fields: names });
    ["extract", "extract/left-out"].forEach(drop);
    openBatch(batch);
  }
  const choosing = form(
    submit,
    files.elements,
    field(t("Fields, one a line"), fields),
    h("div.actions", {}, h("button.primary", {}, t("Start"))),
  );
  const sheet = h(
    "div.sheet",
    {},
    heading(t("Extract"), t("The same fields from many files, as one table.")),
    drafted("extract", choosing),
    await batchList("extract", signal, t("Nothing has been extracted yet.")),
  );
  fill(root, sheet);
  files.look();
}

function extracted(batch, tasks, look) {
  function cellOf(task, name) {
    const cell = task.extracted?.cells[name];
    if (!cell) return h("span");
    const content = [String(cell.value ?? ""), cell.mark && h("span.hint", {}, MARKS[cell.mark])];
    const element = button(content, () => openCell(batch, task, name, look), "cell");
    element.dataset.mark = cell.mark;
    return keyed(`${task.conversation_id}/${name}`, element);
  }
  const rows = tasks.map((task) => [
    h(
      "div",
      {},
      h("p.unbroken", {}, task.question),
      task.status !== "success" && statusOf(batch, task),
      [task.error, ...(task.extracted?.notes ?? [])].filter(Boolean).map(remark),
    ),
    ...batch.fields.map((name) => cellOf(task, name)),
  ]);
  return [
    h("p.hint", {}, t("Click a cell to see where it came from, or to correct it.")),
    table([t("File"), ...batch.fields], rows),
  ];
}

async function openCell(batch, task, name, look) {
  const cell = task.extracted.cells[name];
  const source = { path: task.question, page: cell.page, line: cell.line, excerpt: cell.words };
  const key = `cell/${batch.id}/${task.conversation_id}/${name}`;
  const input = h("input", { name: "value", value: cell.value ?? "", autofocus: true });
  const refusal = h("div.stack"); // a toast would lie behind the dialog
  async function save() {
    try {
      await api.put(route`/batches/${batch.id}/cell`, {
        task: task.conversation_id,
        field: name,
        value: input.value,
      });
    } catch (error) {
      return fill(refusal, problem(error.message));
    }
    drop(key);
    element.close();
    await look();
  }
  const hint = { number: t("A number, such as 1234.5"), date: t("A date, such as 2025-03-01") }[cell.kind];
  const correcting = form(
    save,
    field(name, input, hint),
    refusal,
    h("div.actions", {}, h("button.primary", {}, t("Save")), unsavedMark()),
  );
  const element = dialog(
    placeOf(source),
    cell.mark && caution(MARKS[cell.mark]),
    drafted(key, correcting),
    await passageOf(source, null, cell.words),
  );
  showMarked(element);
}
