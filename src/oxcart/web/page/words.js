// English is the key. `{}` stands for the next value.

import chinese from "./chinese.js";
import fromTheServer from "./chinese-messages.js";

export const language = localStorage.language ?? (navigator.language.startsWith("zh") ? "zh" : "en");

export const t = (english, ...values) =>
  ((language === "zh" && chinese[english]) || english).replaceAll("{}", () => values.shift());

export const number = (value) => value.toLocaleString(language);

export function duration(ms) {
  if (ms < 1000) return t("{} ms", Math.round(ms));
  return ms < 120_000 ? t("{} s", (ms / 1000).toFixed(1)) : t("{} min", (ms / 60_000).toFixed(1));
}

export function size(bytes) {
  const step = Math.min(3, Math.floor(Math.log10(bytes || 1) / 3));
  return `${number(Number((bytes / 1000 ** step).toFixed(1)))} ${["B", "kB", "MB", "GB"][step]}`;
}

export function moment(iso) {
  const date = new Date(iso);
  return isNaN(date) ? "" : date.toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });
}

export const baseName = (path) => path.split(/[\\/]/).at(-1) || path;

export const STATUSES = {
  success: t("Answered"),
  queued: t("Queued"),
  running: t("Running"),
  finished: t("Finished"),
  stopped: t("Stopped"),
  cancelled: t("Stopped"),
  unfinished: t("Not run"),
  overtaken: t("Not run"),
  interrupted: t("Interrupted"),
  failed: t("Failed"),
  error: t("Failed"),
  file_not_found: t("File not found"),
  unreadable: t("Damaged"),
  needs_approval: t("Needs approval"),
  max_steps: t("Step limit reached"),
  answer_cut_off: t("Answer cut off"),
  unreadable_reply: t("Unreadable replies"),
  repeated_calls: t("Repeated calls"),
  invalid_output: t("Wrong type of answer"),
  context_overflow: t("Context overflow"),
  engine_error: t("The model failed"),
};

const IN_A_SENTENCE = "((?:(?!\\. [A-Z]).)*?)"; // so that sentences are taken one by one

// The most specific first.
const TEMPLATES = Object.entries(language === "zh" ? fromTheServer : {})
  .sort(([a], [b]) => b.replaceAll("{}", "").length - a.replaceAll("{}", "").length)
  .map(([english, chinese]) => {
    const parts = english.split("{}").map((part) => part.replace(/[.*+?^$()|[\]\\]/g, "\\$&"));
    const end = /[.?]$/.test(english) ? "(?: |$)" : "$";
    return [new RegExp(`^${parts.join(IN_A_SENTENCE)}${end}`), chinese, /^[A-Z].*[^.?]$/.test(english)];
  });
const LONGEST_TRANSLATED = 1500;

// A file and a place in it, as in "a.csv, row 2", alone or before what is said of it.
const PLACE = new RegExp(
  `^${IN_A_SENTENCE}(\\.\\w{2,5})((?:, (?:sheet [^,:]+|(?:page|lines?|row|task) [\\d-]+))*)(?:: (.+))?$`,
);
const UNITS = {
  sheet: (name) => t("sheet {}", name),
  page: (at) => t("page {}", at),
  line: (at) => t("line {}", at),
  row: (at) => t("row {}", at),
  task: (at) => t("task {}", at),
};

function inChinese(text, { isWhole = false } = {}) {
  if (!text || language !== "zh") return text;
  const isShort = text.length < LONGEST_TRANSLATED;
  for (const [pattern, chinese, isALabel] of isShort ? TEMPLATES : []) {
    const [found, ...values] = text.match(pattern) ?? [];
    if (!found || (isWhole && (isALabel || found !== text))) continue;
    const parts = values.map((value) => (value === text ? value : inChinese(value, { isWhole: true })));
    let next = 0;
    return (
      chinese.replace(/\{(\d?)\}/g, (_, at) => parts[at || next++]) + inChinese(text.slice(found.length))
    );
  }
  const [, stem, suffix, within, about] = (isShort && text.match(PLACE)) || [];
  if (stem) {
    const place = within.replace(/, (\w+?)s? ([^,]+)/g, (_, unit, at) => ` ${UNITS[unit](at)}`);
    return stem + suffix + place + (about ? `：${inChinese(about)}` : "");
  }
  const [, unit, at] = text.match(/^(line|row|task) (\d+)$/) ?? [];
  if (unit && isWhole) return UNITS[unit](at);
  const [, sentence, rest] = (!isWhole && text.match(/^(.+?\. )([A-Z].*)/)) || [];
  return sentence ? sentence + inChinese(rest) : text;
}

// What the server said, which is in English, in the page's language and without status codes.
export const said = (text) =>
  String(text)
    .replace(/ \(HTTP \d+\)/g, "")
    .replace(/\bError (\d+|event) from /g, "An error came from ")
    .split("\n")
    .map((line) => inChinese(line))
    .join("\n");

export const progressLabel = ({ label, done, total, unit }) =>
  label === "Reading" && unit === "tokens" && done === total ? t("Writing") : said(label);
