// What was typed and not yet sent. It outlasts a stray click, a change of view and a reload.

import { button, h } from "./dom.js";
import { t } from "./words.js";

export const stored = (key, otherwise) => JSON.parse(sessionStorage[`draft/${key}`] ?? "null") ?? otherwise;

export function store(key, value) {
  try {
    sessionStorage[`draft/${key}`] = JSON.stringify(value);
  } catch {
    drop(key); // it is too large, and an older draft must not come back in its place
  }
}

export const drop = (key) => sessionStorage.removeItem(`draft/${key}`);

export const hasDraft = (key) => Object.keys(stored(key, {})).length > 0;

const isTick = (control) => control.type === "checkbox";
const idOf = (control) => (isTick(control) ? `${control.name}=${control.value}` : control.name);
const valueOf = (control) => (isTick(control) ? control.checked : control.value);

function put(control, value) {
  control[isTick(control) ? "checked" : "value"] = value;
  control.onchange?.();
}

// For a form that edits something saved, where a draft would pass for that. `drafted` shows and hides it.
export function unsavedMark() {
  const discard = () => mark.dispatchEvent(new Event("discard", { bubbles: true }));
  const mark = h("span.actions.unsaved", {}, t("Unsaved changes"), button(t("Discard"), discard));
  return mark;
}

// Only the fields that differ from how they were drawn are kept, so the others stay as the server has them.
// `drop` ends it.
export function drafted(key, element) {
  const controls = [...element.querySelectorAll("[name]")];
  const [bases, values] = [controls.map(valueOf), stored(key, {})];
  function keep() {
    const changed = controls.filter((control, at) => valueOf(control) !== bases[at]);
    store(key, Object.fromEntries(changed.map((control) => [idOf(control), valueOf(control)])));
    element.querySelector(".unsaved")?.toggleAttribute("hidden", !changed.length);
  }
  for (const control of controls)
    if (Object.hasOwn(values, idOf(control))) put(control, values[idOf(control)]);
  keep();
  element.addEventListener("input", keep);
  element.addEventListener("discard", () => {
    controls.forEach((control, at) => put(control, bases[at]));
    element.dispatchEvent(new Event("input"));
  });
  return element;
}
