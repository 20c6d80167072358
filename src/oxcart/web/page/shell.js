// What surrounds every view: the sidebar, and the state of the model.

import { api, route } from "./api.js";
import { button, fill, h, icon, iconButton, keyed, pause, redraw } from "./dom.js";
import { announce, announcer, confirmed, problem, progressLine, remark } from "./parts/notices.js";
import { baseName, language, said, t } from "./words.js";

const conversations = h("ul.conversations");
const banner = h("div.banner");
const modelName = h("a.model", { href: "#/settings" });
const folderName = h("span.folder");
const shown = {};

export let status = null;
export let headings = [];

// Drawing what has not changed would take the focus away.
function ifChanged(name, value, draw) {
  const key = JSON.stringify(value);
  if (shown[name] !== key) draw();
  shown[name] = key;
}

export async function refreshConversations() {
  headings = await api.get("/conversations").catch(() => headings); // the banner tells of a server that is away
  ifChanged("conversations", headings, () => redraw(conversations, headings.map(conversationItem)));
  markCurrent();
}

function conversationItem({ name, title, is_busy, needs_approval }) {
  const href = route`#/chat/${name}`;
  async function remove() {
    if (!(await confirmed(t("Delete this conversation and its runs?"), title, t("Delete")))) return;
    await api.delete(route`/conversations/${name}`);
    if (location.hash === href) location.hash = "#/chat";
    await refreshConversations();
  }
  const action = is_busy ? h("span.spinner") : iconButton("trash", t("Delete “{}”", title), remove);
  const mark = needs_approval && h("span.badge", { "data-status": "needs_approval" }, t("Needs approval"));
  return h("li", {}, keyed(href, h("a", { href, title }, title)), mark, action);
}

function markCurrent() {
  for (const link of conversations.querySelectorAll("a"))
    link.ariaCurrent = link.hash === location.hash || null;
}

export async function refreshStatus() {
  const wasBusy = status?.running || status?.queued;
  try {
    status = await api.get("/status");
  } catch (error) {
    modelName.querySelector(".dot")?.classList.add("failed");
    return ifChanged("model", error.message, () => fill(banner, problem(error.message)));
  }
  const { state, name, progress, notices, error } = status.model;
  folderName.title = status.workspace;
  fill(folderName, baseName(status.workspace));
  ifChanged("state", state, () => {
    if (state === "loading") announce(t("Waiting for the model"));
    if (state === "ready" && shown.state) announce(t("The model is ready"));
  });
  ifChanged("model", status.model, () => {
    modelName.title = said(notices.join("\n"));
    fill(modelName, h(`span.dot.${state}`), h("span", {}, name || t("Model")));
    fill(
      banner,
      state === "loading" && progressLine(progress ?? { label: "Waiting for the model" }),
      state === "loading" && notices.map(remark),
      error && problem(error, h("a", { href: "#/settings" }, t("Settings"))),
    );
  });
  if (wasBusy) await refreshConversations();
}

async function watchStatus() {
  for (let tick = 0; ; tick++) {
    if (!status || (!document.hidden && (status.model.state === "loading" || tick % 6 === 0)))
      await refreshStatus();
    await pause(500);
  }
}

function switchTheme() {
  const isDark =
    (localStorage.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  document.documentElement.dataset.theme = localStorage.theme = isDark ? "light" : "dark";
}

function switchLanguage() {
  localStorage.language = language === "zh" ? "en" : "zh";
  location.reload();
}

export function buildShell(views) {
  document.documentElement.lang = language === "zh" ? "zh-CN" : "en";
  document.documentElement.dataset.theme = localStorage.theme ?? "";
  const main = h("main", { tabindex: -1 });
  const links = Object.entries(views).map(([name, view]) =>
    h("a", { href: `#/${name}` }, icon(view.icon), view.label),
  );
  const menu = iconButton("menu", t("Menu"), () => setMenu(true));
  function setMenu(isOpen) {
    document.body.classList.toggle("menu-open", isOpen);
    menu.ariaExpanded = isOpen;
    stage.inert = isOpen;
    if (isOpen) links[0].focus();
  }
  const closeMenu = () => (setMenu(false), menu.focus());
  const sidebar = h(
    "aside",
    {
      onclick: (event) => event.target.closest("a") && setMenu(false),
      onkeydown: (event) => event.key === "Escape" && closeMenu(),
    },
    h(
      "div.brand",
      {},
      h("img", { src: "/page/icon.svg", alt: "" }),
      h("div", {}, h("b", {}, "Oxcart"), folderName),
    ),
    h("nav", {}, links),
    h(
      "div.side-heading",
      {},
      t("Conversations"),
      h(
        "a.round",
        { "href": "#/chat", "title": t("New conversation"), "aria-label": t("New conversation") },
        icon("plus"),
      ),
    ),
    conversations,
    h(
      "footer",
      {},
      modelName,
      button(language === "zh" ? "English" : "中文", switchLanguage, "quiet"),
      iconButton("theme", t("Light or dark"), switchTheme),
    ),
  );
  const title = h("b");
  const stage = h("div.stage", {}, h("header.bar", {}, menu, title), banner, main);
  fill(
    document.body,
    button(t("Skip to the content"), () => main.focus(), "skip"),
    sidebar,
    h("div.scrim", { onclick: closeMenu }),
    stage,
    announcer,
  );
  setMenu(false);
  matchMedia("(max-width: 760px)").onchange = () => setMenu(false);
  addEventListener("focus", refreshConversations);
  watchStatus();
  return {
    show(name, root) {
      for (const link of links) link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
      document.title = `${fill(title, views[name].label).textContent} · Oxcart`;
      fill(main, root);
      if (document.activeElement === document.body) main.focus();
      refreshConversations();
    },
  };
}
