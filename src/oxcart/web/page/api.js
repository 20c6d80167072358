import { t } from "./words.js";

// A whole number too large for JavaScript, such as an id in a table, keeps its digits as text.
const parse = (text) =>
  JSON.parse(text, (_, value, context) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) ? (context?.source ?? value) : value,
  );

// A path from a template, with what is put into it encoded.
export const route = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

async function request(method, path, body) {
  const isRaw = body === undefined || body instanceof Blob;
  const unreachable = () => {
    throw new Error(t("The server cannot be reached. Is oxcart serve still running?"));
  };
  const response = await fetch(`/api${path}`, {
    method,
    body: isRaw ? body : JSON.stringify(body),
    headers: { "Content-Type": isRaw ? "application/octet-stream" : "application/json" },
  }).catch(unreachable);
  const text = await response.text().catch(unreachable);
  if (response.ok) return text ? parse(text) : null;
  const said = text.startsWith("{") ? parse(text).error.message : response.statusText;
  const message = response.status === 401 ? t("Open the link that oxcart serve printed.") : said;
  throw Object.assign(new Error(message), { status: response.status });
}

export const api = {
  get: (path) => request("GET", path),
  post: (path, body) => request("POST", path, body),
  put: (path, body) => request("PUT", path, body),
  delete: (path) => request("DELETE", path),
};

// Each connection tells the run from its start, so `restart` comes first. The browser reconnects by itself.
export function follow(runId, signal, { restart, add }) {
  if (signal.aborted) return;
  const source = new EventSource(route`/api/runs/${runId}/events`);
  signal.addEventListener("abort", () => source.close());
  source.onopen = restart;
  source.onmessage = ({ data }) => {
    const event = parse(data);
    if (event.type === "end") source.close();
    add(event);
  };
  source.onerror = () => {
    if (source.readyState === EventSource.CLOSED) add({ type: "end", status: "interrupted" });
    else add({ type: "progress", label: t("Waiting for the server") });
  };
}
