import { api, route } from "../api.js";
import { checkbox, field, form, h, redraw, select } from "../dom.js";
import { drafted, drop, unsavedMark } from "../drafts.js";
import { confirmed, heading, remark, removableFile, toast } from "../parts/notices.js";
import { refreshStatus } from "../shell.js";
import { baseName, size, t } from "../words.js";

const OTHER = "\u2026";
const named = (names) => names.map((name) => [name, name]);
const group = (title, ...children) => h("fieldset", {}, h("legend", {}, title), children);

// A list to choose from, whose last entry lets the user write something else.
function choiceOrText(name, label, choices, value, control, hint) {
  const isListed = choices.some(([choice]) => choice === (value ?? ""));
  const list = select({ name }, [...choices, [OTHER, t("Another…")]], isListed ? (value ?? "") : OTHER);
  Object.assign(control, { name: `${name} text`, value: isListed ? "" : value, ariaLabel: label });
  list.onchange = () => (control.hidden = list.value !== OTHER);
  list.onchange();
  return {
    element: h("div.field", {}, field(label, list), control, hint && h("span.hint", {}, hint)),
    read: () => (control.hidden ? list.value : control.value.trim()) || null,
  };
}

function memoryGroup(saved, memories) {
  const titles = new Map([
    ...saved.load_ids.map((id) => [id, id]),
    ...memories.map(({ id, title }) => [id, title]),
  ]);
  const pins = [...titles].map(([value, title]) =>
    checkbox(title, { name: "pin", value, checked: saved.load_ids.includes(value) }),
  );
  const saving = [
    ["conversation", t("For this folder")],
    ["global", t("For every folder")],
    ["none", t("Not at all")],
  ];
  return group(
    t("Memory"),
    checkbox(t("Load the memories that bear on a question"), { name: "recall", checked: saved.recall }),
    checkbox(t("Always load all global memories"), { name: "load_global", checked: saved.load_global }),
    pins.length > 0 &&
      h(
        "details",
        { open: saved.load_ids.length > 0 },
        h("summary", {}, t("Always load these")),
        h("div.pins", {}, pins),
      ),
    field(t("Save conversations"), select({ name: "save_memory" }, saving, saved.save_memory)),
  );
}

function uploadChip({ path, size: bytes }) {
  const name = baseName(path);
  async function remove() {
    const loss = t(
      "The answers and extracted rows that rest on it go too, with your corrections. The questions stay.",
    );
    if (!(await confirmed(t("Delete {}?", name), loss, t("Delete")))) return;
    await api.delete(route`/uploads/${name}`);
    chip.remove();
  }
  const chip = removableFile(name, `${name} · ${size(bytes)}`, remove);
  return chip;
}

function merged(before, after, current) {
  const changes = Object.entries(after).map(([name, value]) => {
    if (!Array.isArray(value)) return [name, value === before[name] ? current[name] : value];
    const added = value.filter((each) => !before[name].includes(each));
    const kept = current[name].filter((each) => value.includes(each) || !before[name].includes(each));
    return [name, [...new Set([...kept, ...added])]];
  });
  return { ...current, ...Object.fromEntries(changes) };
}

export async function settings(root, _, signal) {
  const paths = ["/settings", "/settings/choices", "/tools", "/status", "/uploads"];
  const [saved, choices, tools, status, uploads] = await Promise.all(paths.map(api.get));
  const { memories } = status.has_memory ? await api.get("/memories?limit=300") : {};
  const usual = ["", t("Default")];
  const models = [
    usual,
    ...named(choices.models),
    ...choices.downloadable_models.map((name) => [name, t("{} (to be downloaded)", name)]),
  ];
  const model = choiceOrText(
    "model",
    t("Model"),
    models,
    saved.model,
    h("input"),
    t("mock needs no model: it calls tools by rule, for trying things out."),
  );
  const prompt = choiceOrText(
    "system_prompt",
    t("System prompt"),
    [usual, ...named(choices.system_prompts)],
    saved.system_prompt,
    h("textarea", { rows: 4 }),
  );
  const switches = tools
    .filter((tool) => tool.can_switch_off)
    .map(({ name }) =>
      checkbox(name, { name: "tool", value: name, checked: !saved.tools_off.includes(name) }),
    );

  // Only what was changed here is sent over what the server has now, since another tab may have saved too.
  async function save(form) {
    const given = new FormData(form);
    const shown = {
      model: model.read(),
      profile: given.get("profile") || null,
      style: given.get("style"),
      system_prompt: prompt.read(),
      instructions: given.get("instructions").trim() || null,
      tools_off: [...form.querySelectorAll("[name=tool]:not(:checked)")].map((each) => each.value),
      max_steps: Number(given.get("max_steps")),
      ...(memories && {
        recall: given.has("recall"),
        load_global: given.has("load_global"),
        load_ids: given.getAll("pin"),
        save_memory: given.get("save_memory"),
      }),
    };
    await api.put("/settings", merged(saved, shown, await api.get("/settings")));
    drop("settings");
    await Promise.all([refreshStatus(), settings(root, "", signal)]);
    toast(t("Saved"));
  }

  const sheet = h(
    "div.sheet",
    {},
    heading(t("Settings"), t("They are kept for this folder, and hold from the next question on.")),
    form(
      save,
      group(
        t("Model"),
        model.element,
        status.model.notices.map(remark),
        h(
          "div.columns",
          {},
          field(
            t("Profile"),
            select(
              { name: "profile" },
              [["", t("As suits the model")], ...named(choices.profiles)],
              saved.profile,
            ),
          ),
          field(t("Style"), select({ name: "style" }, named(choices.styles), saved.style)),
          field(
            t("Step limit"),
            h("input", { name: "max_steps", type: "number", min: 1, required: true, value: saved.max_steps }),
          ),
        ),
      ),
      group(
        t("Prompt"),
        prompt.element,
        field(
          t("Added instructions"),
          h("textarea", { name: "instructions", rows: 2, value: saved.instructions }),
        ),
      ),
      group(t("Tools"), h("div.columns", {}, switches)),
      memories && memoryGroup(saved, memories),
      uploads.length > 0 &&
        group(t("Files that were dropped in"), h("div.actions", {}, uploads.map(uploadChip))),
      h("div.actions.sticky", {}, h("button.primary", {}, t("Save")), unsavedMark()),
    ),
  );
  redraw(root, drafted("settings", sheet));
  async function catchUp() {
    const isStale = sheet.isConnected && JSON.stringify(await api.get("/settings")) !== JSON.stringify(saved);
    if (isStale && sheet.isConnected) await settings(root, "", signal);
  }
  addEventListener("focus", () => catchUp().catch(() => {}), { signal }); // the banner tells why
}
