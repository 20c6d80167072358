// An address is #/VIEW or #/VIEW/ID. A view fills an element, and ends its work when `signal` is aborted.

import { fill, h } from "./dom.js";
import { problem, toast } from "./parts/notices.js";
import { buildShell } from "./shell.js";
import { batches } from "./views/batches.js";
import { chat } from "./views/chat.js";
import { extract } from "./views/extract.js";
import { memory } from "./views/memory.js";
import { runs } from "./views/runs.js";
import { settings } from "./views/settings.js";
import { tools } from "./views/tools.js";
import { t } from "./words.js";

const VIEWS = {
  chat: { show: chat, label: t("Chat"), icon: "chat" },
  extract: { show: extract, label: t("Extract"), icon: "table" },
  runs: { show: runs, label: t("Runs"), icon: "runs" },
  tools: { show: tools, label: t("Tools"), icon: "tool" },
  memory: { show: memory, label: t("Memory"), icon: "memory" },
  batches: { show: batches, label: t("Batches"), icon: "batches" },
  settings: { show: settings, label: t("Settings"), icon: "settings" },
};

const shell = buildShell(VIEWS);
const places = new Map(); // how far each address was scrolled, for the way back
let leaving = new AbortController();

async function navigate() {
  leaving.abort();
  leaving = new AbortController();
  const address = location.hash;
  const [, given, id = ""] = address.split("/");
  const name = Object.hasOwn(VIEWS, given) ? given : "chat";
  const root = h(`div.view.${name}`);
  shell.show(name, root);
  try {
    await VIEWS[name].show(root, decodeURIComponent(id), leaving.signal);
    root.scrollTop = places.get(address) ?? 0;
    root.onscroll = () => root.isConnected && places.set(address, root.scrollTop);
  } catch (error) {
    fill(root, h("div.sheet", {}, problem(error.message)));
  }
}

addEventListener("hashchange", navigate);
addEventListener("unhandledrejection", (event) => toast(event.reason.message, "bad"));
navigate();
