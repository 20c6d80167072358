import { pause } from "./dom.js";
import { t } from "./words.js";

// A whole number too large for JavaScript, such as an id in a table, keeps its digits as text.
const parse = (text) =>
  JSON.parse(text, (_, value, context) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) ? (context?.source ?? value) : value,
  );

// A path from a template, with what is put into it encoded.
export const route = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

function unreachable() {
  throw new Error(t("The server cannot be reached. Is oxcart serve still running?"));
}

// The server names a field as the API does, and the user knows it by its label.
function withLabel({ message, param }) {
  const control = param && [...document.getElementsByName(param)].at(-1);
  const label = control?.closest(".field")?.querySelector(".label").textContent;
  return label ? message.replace(param, () => `“${label}”`) : message;
}

async function answered(method, path, body) {
  const isRaw = body === undefined || body instanceof Blob;
  const response = await fetch(`/api${path}`, {
    method,
    body: isRaw ? body : JSON.stringify(body),
    headers: { "Content-Type": isRaw ? "application/octet-stream" : "application/json" },
  }).catch(unreachable);
  if (response.ok) return response;
  const text = await response.text().catch(unreachable);
  const said = text.startsWith("{")
    ? withLabel(parse(text).error)
    : t("The server could not do that. Its terminal tells why.");
  const message = response.status === 401 ? t("Open the link that oxcart serve printed.") : said;
  throw Object.assign(new Error(message), { status: response.status });
}

async function request(method, path, body) {
  const text = await (await answered(method, path, body)).text().catch(unreachable);
  return text ? parse(text) : null;
}

// Fetched here, since a browser says nothing when a download is refused.
export async function download(path, body) {
  const response = await answered(body ? "POST" : "GET", path, body);
  const [, encoded, plain] = response.headers.get("Content-Disposition").match(/utf-8''(.+)|"(.+)"/);
  const href = URL.createObjectURL(await response.blob().catch(unreachable));
  Object.assign(document.createElement("a"), {
    href,
    download: plain ?? decodeURIComponent(encoded),
  }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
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

const POLL_MS = 700;

// Draws what `path()` gives, and again whenever that changes: while `isLive`, and when the tab gets the focus.
// It gives a function that looks again at once.
export async function watch(path, signal, isLive, draw) {
  let [before, asked, isPolling, isMoving] = [null, 0, false, false];
  async function look() {
    const [own, where] = [++asked, path()];
    const found = await api.get(where);
    if (own !== asked || signal.aborted) return;
    const now = JSON.stringify([where, found]);
    isMoving = isLive(found);
    if (now !== before) ((before = now), await draw(found));
    if (!isPolling) poll();
  }
  // A server that is away is told of by the banner.
  const quietly = () => look().catch((error) => (isMoving &&= !error.status));
  async function poll() {
    isPolling = true;
    while (isMoving && !signal.aborted) await pause(POLL_MS).then(quietly);
    isPolling = false;
  }
  await look();
  addEventListener("focus", quietly, { signal });
  return look;
}
