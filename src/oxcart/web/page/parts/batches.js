// What batches of questions and extractions share: their list, and the frame around one's rows.

import { api, route, watch } from "../api.js";
import { button, h, iconButton, keyed, redraw } from "../dom.js";
import { language, number, t } from "../words.js";
import {
  backTo,
  badge,
  caution,
  confirmed,
  empty,
  heading,
  problem,
  progressLine,
  renaming,
} from "./notices.js";
import { table, tableLinks } from "./results.js";

const PAGE = 200;
const isLive = (batch) => batch.state === "queued" || batch.state === "running";
const viewOf = (batch) => (batch.fields.length ? "extract" : "batches");
const bar = ({ done, total }) =>
  h(
    "span.progress.unbroken",
    {},
    h("progress", { "value": done, "max": total, "aria-label": t("Done") }),
    `${number(done)} / ${number(total)}`,
  );

export const addressOf = (batch) => route`#/${viewOf(batch)}/${batch.id}`;
export const openBatch = (batch) => (location.hash = addressOf(batch));

export async function batchList(view, signal, none) {
  const list = h("div");
  function draw(all) {
    const rows = all
      .filter((each) => viewOf(each) === view)
      .map((each) => [
        h("div", {}, keyed(each.id, h("a", { href: addressOf(each) }, each.name)), h("p.hint", {}, each.id)),
        badge(each.state),
        bar(each),
      ]);
    redraw(list, rows.length ? table([t("Name"), t("Status"), t("Done")], rows) : empty(none));
  }
  await watch(
    () => "/batches",
    signal,
    (all) => all.some(isLive),
    draw,
  );
  return list;
}

// `rowsOf(batch, tasks, look)` draws its rows.
export async function oneBatch(root, id, signal, backLabel, rowsOf) {
  const path = route`/batches/${id}`;
  let limit = PAGE;
  const act = (verb) => api.post(`${path}/${verb}`).finally(look);
  const rename = ({ name }) => renaming(t("Rename"), name, (name) => api.put(path, { name }).then(look));
  async function remove(batch) {
    if (!(await confirmed(t("Delete this, with its runs and results?"), batch.name, t("Delete")))) return;
    await api.delete(path);
    location.hash = `#/${viewOf(batch)}`;
  }
  async function draw({ batch, tasks }) {
    const rows = await rowsOf(batch, tasks, () => look());
    redraw(
      root,
      h(
        "div.sheet",
        {},
        backTo(viewOf(batch), backLabel),
        heading(
          [
            batch.name,
            keyed(
              "rename",
              iconButton("edit", t("Rename"), () => rename(batch)),
            ),
          ],
          id,
          badge(batch.state),
        ),
        batch.error && problem(batch.error),
        batch.warnings.map((warning) => caution(warning)),
        h(
          "div.actions",
          {},
          bar(batch),
          isLive(batch) &&
            keyed(
              "stop",
              button(t("Stop"), () => act("stop")),
            ),
          batch.can_go_on && button(t("Resume"), () => act("resume"), "primary"),
          tableLinks(`${path}/table?language=${language}&`),
          !isLive(batch) && button(t("Delete"), () => remove(batch), "danger"),
        ),
        isLive(batch) && h("div.under-way", {}, batch.progress && progressLine(batch.progress)),
        rows,
        tasks.length < batch.total &&
          keyed(
            "more",
            button(t("Show more"), () => ((limit += PAGE), look())),
          ),
      ),
    );
  }
  const look = await watch(
    () => `${path}?limit=${limit}`,
    signal,
    ({ batch }) => isLive(batch),
    draw,
  );
}

export function statusOf(batch, task) {
  if (batch.under_way.includes(task.conversation_id)) return badge("running");
  return badge(task.is_left && isLive(batch) && !task.error ? "queued" : task.status);
}
