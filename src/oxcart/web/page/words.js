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

// The most specific first. A `{}` stays within its sentence, so that sentences are taken one by one.
const TEMPLATES = Object.entries(language === "zh" ? fromTheServer : {})
  .sort(([a], [b]) => b.replaceAll("{}", "").length - a.replaceAll("{}", "").length)
  .map(([english, chinese]) => {
    const parts = english.split("{}").map((part) => part.replace(/[.*+?^$()|[\]\\]/g, "\\$&"));
    const end = /[.?]$/.test(english) ? "(?: |$)" : "$";
    return [
      new RegExp(`^${parts.join("((?:(?!\\. [A-Z]).)*?)")}${end}`),
      chinese,
      /^[A-Z].*[^.?]$/.test(english),
    ];
  });
const LONGEST_TRANSLATED = 1500;

function inChinese(text, { isWhole = false } = {}) {
  for (const [pattern, chinese, isALabel] of text && text.length < LONGEST_TRANSLATED ? TEMPLATES : []) {
    const [found, ...values] = text.match(pattern) ?? [];
    if (!found || (isWhole && (isALabel || found !== text))) continue;
    const parts = values.map((value) => (value === text ? value : inChinese(value, { isWhole: true })));
    let next = 0;
    return (
      chinese.replace(/\{(\d?)\}/g, (_, at) => parts[at || next++]) + inChinese(text.slice(found.length))
    );
  }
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
