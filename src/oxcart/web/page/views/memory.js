import { api, route } from "../api.js";
import { block, button, checkbox, field, fill, form, h } from "../dom.js";
import { drafted, drop } from "../drafts.js";
import { backTo, confirmed, dialog, empty, heading, toast } from "../parts/notices.js";
import { moment, t } from "../words.js";

const PAGE = 100;
const scopeOf = (isGlobal) => h("span.badge", {}, isGlobal ? t("Everywhere") : t("This folder"));

export const memory = (root, id) => (id ? oneMemory(root, id) : allMemories(root));

async function allMemories(root) {
  const list = h("div.stack");
  let typing;
  const search = h("input", {
    "type": "search",
    "placeholder": t("Search memory"),
    "aria-label": t("Search memory"),
  });
  search.value = sessionStorage.memoryQuery ?? "";
  search.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(find, 200);
  };
  async function find(limit = PAGE) {
    const query = (sessionStorage.memoryQuery = search.value);
    const { memories, total } = await api.get(route`/memories?query=${query}&limit=${limit}`);
    if (query !== search.value) return;
    const none = query
      ? t("No memory matches.")
      : t("Nothing is remembered yet. Tell Oxcart to remember something.");
    fill(
      list,
      memories.length ? memories.map(card) : empty(none),
      total > limit && button(t("Show more"), () => find(limit + PAGE)),
    );
  }
  await find();
  const add = button(t("Add"), addMemory, "primary");
  fill(
    root,
    h(
      "div.sheet",
      {},
      heading(t("Memory"), t("What Oxcart has been told, and earlier conversations."), add),
      search,
      list,
    ),
  );
}

const card = ({ id, title, snippet, is_global, updated_at }) =>
  h(
    "a.card",
    { href: route`#/memory/${id}` },
    h("b.clamped", {}, title),
    snippet !== title && h("p.clamped", {}, snippet),
    h("p.hint", {}, scopeOf(is_global), " ", moment(updated_at)),
  );

function addMemory() {
  async function save({ elements }) {
    const { id } = await api.post("/memories", {
      text: elements.text.value,
      is_global: elements.everywhere.checked,
    });
    drop("memory");
    element.close();
    location.hash = route`#/memory/${id}`;
  }
  const adding = form(
    save,
    field(t("Text"), h("textarea", { name: "text", rows: 6, required: true, autofocus: true })),
    checkbox(t("It holds in every folder"), { name: "everywhere" }),
    h("div.actions", {}, h("button.primary", {}, t("Save"))),
  );
  const element = dialog(t("Add a memory"), drafted("memory", adding));
}

async function oneMemory(root, id) {
  const path = route`/memories/${id}`;
  const { memory, history } = await api.get(path);
  const rows = Math.min(24, Math.max(6, memory.text.split("\n").length + 2));
  const editor = h("textarea", {
    rows,
    "name": "text",
    "required": true,
    "value": memory.text,
    "aria-label": t("Text"),
  });
  async function save() {
    await api.put(path, { text: editor.value, updated_at: memory.updated_at });
    drop(path);
    await oneMemory(root, id);
    toast(t("Saved"));
  }
  async function forget() {
    if (!(await confirmed(t("Forget this for good?"), t("Its earlier versions go too."), t("Forget"))))
      return;
    await api.delete(path);
    drop(path);
    location.hash = "#/memory";
  }
  const versions = history.toReversed().map(({ text, updated_at }) =>
    h(
      "details",
      {},
      h("summary", {}, moment(updated_at)),
      block(text),
      button(t("Put it in the editor"), () => {
        editor.value = text;
        editor.dispatchEvent(new Event("input", { bubbles: true }));
      }),
    ),
  );
  const sheet = h(
    "div.sheet",
    {},
    backTo("memory", t("All memories")),
    heading(memory.title || t("Memory"), `${id} · ${moment(memory.updated_at)}`, scopeOf(!memory.workspace)),
    form(
      save,
      editor,
      h("div.actions", {}, h("button.primary", {}, t("Save")), button(t("Forget"), forget, "danger")),
    ),
    versions.length > 0 && [h("h2", {}, t("Earlier versions")), versions],
  );
  fill(root, drafted(path, sheet));
}
