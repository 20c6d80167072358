// A run's answer with its doubts, its table and all that it rests on, wherever it is shown.

import { route } from "../api.js";
import { button, h, icon } from "../dom.js";
import { number, said, t } from "../words.js";
import { remark } from "./notices.js";
import { briefly, fileLink, partOfTable, pictures, tableActions, tableIn } from "./results.js";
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

// The last query's rows are shown once: in the answer if it has a table, and otherwise under it.
function withTables(prose, runId, events) {
  const last = events.findLast((each) => each.type === "tool_finished")?.result;
  const found = last && !last.error && Array.isArray(last.output?.rows) && tableIn(last);
  const path = found && route`/runs/${runId}/table?call=${last.call.id}&`;
  const isWhole = found && found.num_rows === found.rows.length;
  const tables = [...prose.querySelectorAll("table")];
  for (const each of prose.querySelectorAll(".of-table")) each.remove();
  for (const table of tables) {
    const isTheResult = found && table === tables[0] && table.rows[0].cells.length === found.columns.length;
    const asShown = () => [...table.rows].map((row) => [...row.cells].map((cell) => cell.textContent));
    const rows = isTheResult && isWhole ? () => [found.columns, ...found.rows] : asShown;
    table.after(tableActions(rows, isTheResult && path));
  }
  if (tables.length || !(found?.rows?.length > 1) || last.files.length) return null;
  return [partOfTable(found), tableActions(() => [found.columns, ...found.rows], path)];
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
