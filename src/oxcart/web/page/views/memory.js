import { api, route, watch } from "../api.js";
import { block, button, checkbox, field, fill, form, h } from "../dom.js";
import { drafted, drop, hasDraft, store, stored, unsavedMark } from "../drafts.js";
import { backTo, caution, confirmed, dialog, empty, heading, toast } from "../parts/notices.js";
import { moment, t } from "../words.js";

const PAGE = 100;
const scopeOf = (isGlobal) => h("span.badge", {}, isGlobal ? t("Everywhere") : t("This folder"));

export const memory = (root, id, signal) => (id ? oneMemory(root, id, signal) : allMemories(root, signal));

async function allMemories(root, signal) {
  const list = h("div.stack");
  let [typing, limit] = [null, PAGE];
  const search = h("input", {
    "type": "search",
    "placeholder": t("Search memory"),
    "aria-label": t("Search memory"),
  });
  search.value = sessionStorage.memoryQuery ?? "";
  search.oninput = () => {
    [sessionStorage.memoryQuery, limit] = [search.value, PAGE];
    clearTimeout(typing);
    typing = setTimeout(look, 200);
  };
  function draw({ memories, total }) {
    const none = search.value
      ? t("No memory matches.")
      : t("Nothing is remembered yet. Tell Oxcart to remember something.");
    fill(
      list,
      memories.length ? memories.map(card) : empty(none),
      total > limit && button(t("Show more"), () => ((limit += PAGE), look())),
    );
  }
  const path = () => route`/memories?query=${search.value}&limit=${limit}`;
  const look = await watch(path, signal, () => false, draw);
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

async function oneMemory(root, id, signal) {
  const path = route`/memories/${id}`;
  const draw = (found) =>
    fill(
      root,
      editorOf(found, path, () => look()),
    );
  const look = await watch(
    () => path,
    signal,
    () => false,
    draw,
  );
}

function editorOf({ memory, history }, path, look) {
  const rows = Math.min(24, Math.max(6, memory.text.split("\n").length + 2));
  const editor = h("textarea", {
    rows,
    "name": "text",
    "required": true,
    "value": memory.text,
    "aria-label": t("Text"),
  });
  const newer = h(
    "div.stack",
    {},
    caution(t("This memory has changed since you began your edit. It now says:")),
    block(memory.text),
  );
  // A draft belongs to the version that it began from.
  function checkTheVersion() {
    if (!hasDraft(path)) store(`version${path}`, memory.updated_at);
    newer.hidden = stored(`version${path}`) === memory.updated_at;
  }
  async function save() {
    const kept = t("It is kept among the earlier versions.");
    if (!newer.hidden && !(await confirmed(t("Replace the newer text with yours?"), kept, t("Replace"))))
      return;
    try {
      await api.put(path, { text: editor.value, updated_at: memory.updated_at });
    } catch (error) {
      if (error.status === 409) return look(); // which shows the newer text
      throw error;
    }
    drop(path);
    await look();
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
    heading(
      memory.title || t("Memory"),
      `${memory.id} · ${moment(memory.updated_at)}`,
      scopeOf(!memory.workspace),
    ),
    form(
      save,
      newer,
      editor,
      h(
        "div.actions",
        {},
        h("button.primary", {}, t("Save")),
        button(t("Forget"), forget, "danger"),
        unsavedMark(),
      ),
    ),
    versions.length > 0 && [h("h2", {}, t("Earlier versions")), versions],
  );
  drafted(path, sheet).addEventListener("input", checkTheVersion);
  checkTheVersion();
  return sheet;
}
