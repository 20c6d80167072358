// What was typed and not yet sent. It outlasts a stray click, a change of view and a reload.

export const stored = (key, otherwise) => JSON.parse(sessionStorage[`draft/${key}`] ?? "null") ?? otherwise;

export function store(key, value) {
  try {
    sessionStorage[`draft/${key}`] = JSON.stringify(value);
  } catch {
    drop(key); // it is too large, and an older draft must not come back in its place
  }
}

export const drop = (key) => sessionStorage.removeItem(`draft/${key}`);

const isTick = (control) => control.type === "checkbox";
const idOf = (control) => (isTick(control) ? `${control.name}=${control.value}` : control.name);

// Only the fields that were touched are kept, so the others stay as the server has them. `drop` ends it.
export function drafted(key, element) {
  const values = stored(key, {});
  for (const control of element.querySelectorAll("[name]")) {
    if (!Object.hasOwn(values, idOf(control))) continue;
    control[isTick(control) ? "checked" : "value"] = values[idOf(control)];
    control.onchange?.();
  }
  element.addEventListener("input", ({ target }) => {
    const value = isTick(target) ? target.checked : target.value;
    if (target.name) store(key, { ...stored(key, {}), [idOf(target)]: value });
  });
  return element;
}
