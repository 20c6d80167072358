// A run's answer with its doubts, its table and all that it rests on, wherever it is shown.

import { button, h, icon } from "../dom.js";
import { number, said, t } from "../words.js";
import { remark } from "./notices.js";
import {
  actionsOnCall,
  actionsOnRows,
  behindTitle,
  briefly,
  fileLink,
  partOfTable,
  pictures,
  tableIn,
} from "./results.js";
import { quoteIn, sourceLink } from "./sources.js";

const SHORT_RESULT = 40; // a longer one reads better in its step
const KEPT_OF_A_LIST = 6;
const BASES = {
  "computation": t("A computation"),
  "quotation": t("The files' own words"),
  "tool": t("A tool's result"),
  "memory": t("A memory"),
  "conversation": t("This conversation"),
  "general knowledge": t("The model's general knowledge"),
};

// A long list would push the answer out of sight.
export function folded(list, { keepsTheLast = false } = {}) {
  const items = [...list.children];
  if (items.length <= 2 * KEPT_OF_A_LIST) return list;
  const surplus = keepsTheLast ? items.slice(0, -KEPT_OF_A_LIST) : items.slice(KEPT_OF_A_LIST);
  for (const item of surplus) item.hidden = true;
  function unfold() {
    for (const item of surplus) item.hidden = false;
    list.tabIndex = -1;
    list.focus({ preventScroll: true });
    more.remove();
  }
  const more = button(t("Show all {}", number(items.length)), unfold, "quiet.unfold");
  if (keepsTheLast) list.prepend(more);
  else list.append(more);
  return list;
}

const section = (title, items) =>
  items.length > 0 && h("div.backing", {}, h("span.label", {}, title), folded(h("div", {}, items)));

export const doubtsIn = (doubts) =>
  doubts.length > 0 &&
  h(
    "div.notice.doubts",
    {},
    icon("warning"),
    h(
      "div",
      {},
      h("b", {}, t("May be wrong")),
      doubts.map((doubt) => h("p", {}, said(doubt))),
    ),
  );

function asShown(table) {
  const [columns, ...rows] = [...table.rows].map((row) => [...row.cells].map((cell) => cell.textContent));
  const typed = (text) => (isFinite(text) && String(Number(text)) === text ? Number(text) : text);
  return { columns, rows: rows.map((row) => row.map(typed)) };
}

// Whether it has all of the result's rows, or its first ones with the count of all under them.
function isTableOf({ columns, num_rows }, table) {
  const shown = table.rows.length - 1;
  const isCut =
    shown < num_rows && table.nextElementSibling?.textContent.includes(num_rows.toLocaleString("en"));
  return table.rows[0].cells.length === columns.length && (shown === num_rows || isCut);
}

// The last query's rows are shown once: in the answer if it has them, and otherwise under it.
// A table that a model wrote may have any rows, so it is copied as it is shown.
function withTables(prose, runId, events) {
  const last = events.findLast((each) => each.type === "tool_finished")?.result;
  const found = last && !last.error && Array.isArray(last.output?.rows) && tableIn(last);
  const isByCode = events.findLast((each) => each.type === "model_replied")?.usage.model_calls === 0;
  for (const each of prose.querySelectorAll(".of-table")) each.remove();
  const tables = [...prose.querySelectorAll("table")];
  const own = found && isByCode && tables[0] && isTableOf(found, tables[0]) && tables[0];
  for (const table of tables)
    table.after(table === own ? actionsOnCall(runId, last.call.id) : actionsOnRows(asShown(table)));
  if (own || !(found?.rows?.length > 1) || last.files.length) return null;
  const result = [partOfTable(found), actionsOnCall(runId, last.call.id)];
  if (!tables.length) return result;
  const title = t("The query's own result ({} rows)", number(found.num_rows));
  return found.num_rows >= tables[0].rows.length && behindTitle(title, h("div.stack", {}, result));
}

function sourcesOf({ answer, basis, sources }, events) {
  const read = {
    folder: events[0]?.workspace,
    versions: Object.assign({}, ...events.map((each) => each.versions)),
  };
  const quote = basis === "quotation" && quoteIn(sources, answer);
  return (answer ? sources : []).map((each) =>
    sourceLink(each, read, each === quote?.source ? quote.text : ""),
  );
}

// `prose` is the element in which the answer has been drawn.
export function backingOf(result, events, prose) {
  const { doubts = result.unverified, run_id } = result; // a stored run may have only those
  const isShort = (text) => text.length <= SHORT_RESULT && !text.includes("|");
  const working = result.working.map(({ args, result }) =>
    h("code.working", {}, args.sql ?? briefly(args), isShort(result) && ` → ${result}`),
  );
  return [
    doubtsIn(doubts),
    result.answer && withTables(prose, run_id, events),
    pictures(result.files, run_id),
    section(t("Rests on"), result.basis in BASES ? [h("span", {}, BASES[result.basis])] : []),
    section(
      t("Files"),
      result.files.map((path) => fileLink(path, run_id)),
    ),
    section(t("Sources"), sourcesOf(result, events)),
    section(t("Working"), working),
    section(t("Notes"), result.notes.map(remark)),
  ];
}
