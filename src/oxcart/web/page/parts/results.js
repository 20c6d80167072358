// A tool's arguments and result, with its tables and files.

import { api, download, route } from "../api.js";
import { block, button, h, icon } from "../dom.js";
import { baseName, number, t } from "../words.js";
import { caution, remark, toast } from "./notices.js";

const SHORT_CELL = 24;

export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

export const argumentList = (args) =>
  h(
    "dl.arguments",
    {},
    Object.entries(args).map(([name, value]) => [h("dt", {}, name), h("dd", {}, block(asText(value)))]),
  );

export const briefly = (args) => Object.values(args).map(asText).join(", ");

const isNumber = (cell) => cell == null || (/^(number|string)$/.test(typeof cell) && !isNaN(cell));

export function table(columns, rows) {
  const kinds = columns.map((_, at) =>
    rows.length && rows.every((row) => isNumber(row[at])) ? ".number" : "",
  );
  const content = (cell) => (cell instanceof Node ? cell : cell == null ? "" : asText(cell));
  const row = (tag, cells) =>
    h(
      "tr",
      {},
      cells.map((cell, at) => h(tag + (kinds[at] ?? ""), {}, content(cell))),
    );
  const body = rows.map((cells) => row("td", cells));
  return h(
    "div.table",
    { tabindex: 0 },
    h("table", {}, h("thead", {}, row("th", columns)), h("tbody", {}, body)),
  );
}

// A short value, such as a date, is not broken over lines. A long one keeps its own line breaks.
const dataCell = (cell) =>
  isNumber(cell)
    ? cell
    : h(asText(cell).length > SHORT_CELL ? "div.long-cell" : "div.short-cell", {}, asText(cell));

export const partOfTable = ({ columns, rows, num_rows }) => [
  table(
    columns,
    rows.map((row) => row.map(dataCell)),
  ),
  num_rows > rows.length &&
    h("p.hint", {}, t("The first {} of {} rows", number(rows.length), number(num_rows))),
];

export function tableIn({ output }) {
  const { columns, preview, num_rows } = output ?? {};
  if (!Array.isArray(columns)) return null;
  const rows = Array.isArray(preview)
    ? preview.map((row) => columns.map((name) => row?.[name]))
    : output.rows;
  return Array.isArray(rows) && rows.every(Array.isArray) ? { columns, rows, num_rows } : null;
}

export const behindTitle = (title, body) => h("details", {}, h("summary", {}, title), body);

// For a step: just what the model was given.
export const resultAsGiven = ({ text, whole_text }) => [
  block(text),
  whole_text &&
    behindTitle(
      t("The whole result, which the model was not given ({} characters)", number(whole_text.length)),
      block(whole_text),
    ),
];

export function resultView(result) {
  const found = tableIn(result);
  if (!found) return block(result.text);
  return [
    partOfTable(found),
    actionsOnRows(found),
    result.notes.map(remark),
    behindTitle(t("As the model is given it"), block(result.text)),
  ];
}

// As a spreadsheet takes it when pasted, with no cell that it would run as a formula.
function copyTable({ columns, rows }) {
  const cell = (value) => {
    const text = value == null ? "" : asText(value);
    const guarded = /^\s*[=+@＝-]/.test(text) && isNaN(text.replaceAll(",", "")) ? `'${text}` : text;
    return /["\t\n]/.test(guarded) ? `"${guarded.replaceAll('"', '""')}"` : guarded;
  };
  const text = [columns, ...rows].map((row) => row.map(cell).join("\t")).join("\n");
  return navigator.clipboard.writeText(text).then(() => toast(t("Rows copied: {}", number(rows.length))));
}

export const downloadLink = (path, label, title, body) =>
  h(
    "a.chip",
    {
      href: `/api${path}`,
      download: true,
      title,
      onclick: (event) => (event.preventDefault(), download(path, body)),
    },
    icon("download"),
    h("span", {}, label),
  );

// `path` ends where a parameter may follow.
export const tableLinks = (path, body) => [
  downloadLink(`${path}format=csv`, "CSV", t("Download as CSV"), body),
  downloadLink(`${path}format=xlsx`, "Excel", t("Download as an Excel workbook"), body),
];

const tableActions = (read, ...more) =>
  h(
    "div.actions.of-table",
    {},
    button(t("Copy the table"), async () => copyTable(await read()), "chip"),
    more,
  );

// For just these rows.
export const actionsOnRows = ({ columns, rows, num_rows }) =>
  tableActions(
    () => ({ columns, rows }),
    tableLinks("/table?", { columns, rows }),
    num_rows > rows.length && h("span.hint", {}, t("Only the rows that are shown")),
  );

// For all the rows that a run's call gave, of which the page may have only the first.
export const actionsOnCall = (runId, callId) =>
  tableActions(
    () => api.get(route`/runs/${runId}/rows?call=${callId}`),
    tableLinks(route`/runs/${runId}/table?call=${callId}&`),
  );

// A run's file may lie in another output folder than this server's.
const fileRoute = (path, runId) => route`/files?path=${path}` + (runId ? route`&run=${runId}` : "");

export const fileLink = (path, runId) => downloadLink(fileRoute(path, runId), baseName(path), path);

function picture(path, runId) {
  const missing = () => caution(t("{} cannot be shown. It may have been moved or deleted.", baseName(path)));
  return h("img.chart-file", {
    src: `/api${fileRoute(path, runId)}`,
    alt: baseName(path),
    onerror: ({ target }) => target.replaceWith(missing()),
  });
}

export const pictures = (paths, runId) =>
  paths.filter((path) => /\.(png|svg)$/i.test(path)).map((path) => picture(path, runId));
