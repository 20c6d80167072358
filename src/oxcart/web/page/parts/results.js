// A tool's arguments and result, with its tables, files and sources.

import { api, route } from "../api.js";
import { block, h, icon } from "../dom.js";
import { status } from "../shell.js";
import { baseName, number, t } from "../words.js";
import { caution, dialog } from "./notices.js";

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

const partOfTable = ({ columns, rows, num_rows }) => [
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

export function resultView(result) {
  const found = tableIn(result);
  if (!found) return block(result.whole_text || result.text);
  return [partOfTable(found), result.notes.map((note) => h("p.hint", {}, note))];
}

export const fileLink = (path, label = baseName(path)) =>
  h(
    "a.chip",
    { href: route`/api/files?path=${path}`, download: true, title: path },
    icon("download"),
    h("span", {}, label),
  );

export const pictures = (paths) =>
  paths
    .filter((path) => /\.(png|svg)$/i.test(path))
    .map((path) => h("img.chart-file", { src: route`/api/files?path=${path}`, alt: baseName(path) }));

function placeOf({ path, sheet, page, line, end_line }) {
  const lines = end_line > line ? t("lines {}–{}", line, end_line) : t("line {}", line);
  return [path, sheet, page && t("page {}", page), line && lines].filter(Boolean).join(" · ");
}

export function sourceLink(source, folder) {
  if (source.memory_id) {
    const label = h("span", {}, source.excerpt || source.memory_id);
    return h("a.chip", { href: route`#/memory/${source.memory_id}` }, icon("memory"), label);
  }
  // The same name in this folder would be another file.
  const onclick = () =>
    folder && folder !== status?.workspace ? openExcerpt(source, folder) : openPassage(source);
  return h("button.chip", { type: "button", onclick }, icon("file"), h("span", {}, placeOf(source)));
}

const openExcerpt = (source, folder) =>
  dialog(
    placeOf(source),
    h("p.hint", {}, t("This file is in another folder: {}", folder)),
    source.excerpt && block(source.excerpt),
  );

async function openPassage(source) {
  const passage = await api.post("/passage", source).catch((error) => ({ lines: [], error: error.message }));
  const isGone = source.excerpt && !passage.table && !passage.lines.some((line) => line.is_cited);
  const lines = passage.lines.map(({ text, number, is_cited }) =>
    h(is_cited ? "div.cited" : "div", {}, h("span.line-number", {}, number), h("span", {}, text)),
  );
  const element = dialog(
    placeOf(source),
    passage.error && caution(passage.error),
    isGone && [
      h("p.hint", {}, t("The model was shown this, which is not found in the file now:")),
      block(source.excerpt),
    ],
    passage.table && partOfTable(passage.table),
    lines.length > 0 && h("div.passage", { tabindex: 0 }, lines),
    lines.length > 0 && !passage.is_whole && h("p.hint", {}, t("The file has more lines than these.")),
  );
  element.querySelector(".cited")?.scrollIntoView({ block: "center" });
}
