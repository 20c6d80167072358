// English is the key. `{}` stands for the next value.

import chinese from "./chinese.js";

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

const LABELS = {
  "Reading files": t("Reading files"),
  "Reading sections": t("Reading sections"),
  "Joining the points": t("Joining the points"),
  "Waiting its turn": t("Waiting its turn"),
  "Waiting for the model": t("Waiting for the model"),
  "Looking through the folder": t("Looking through the folder"),
  "Reading the instructions (once)": t("Reading the instructions (once)"),
  "Reading": t("Reading"),
};
const ABOUT_A_MODEL = [
  [/^Loading (.+)/, (name) => t("Loading {}", name)],
  [/^Looking up (.+) on (.+)/, (name, hub) => t("Looking up {} on {}", name, hub)],
  [/^Downloading (.+)/, (file) => t("Downloading {}", file)],
  [/^Checking (.+)/, (file) => t("Checking {}", file)],
  [/^Converting to (.+)/, (kind) => t("Converting to {}", kind)],
];

export function progressLabel({ label, done, total, unit }) {
  if (label === "Reading" && unit === "tokens" && done === total) return t("Writing");
  const [pattern, say] = ABOUT_A_MODEL.find(([pattern]) => pattern.test(label)) ?? [];
  return LABELS[label] ?? say?.(...label.match(pattern).slice(1)) ?? label;
}
