// Elements are only ever built here, from text nodes. Nothing is parsed as HTML.

export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (name === "value" && tag === "textarea") element.value = value;
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

// As `fill`, for a view that is drawn anew as its data changes. An element with a `data-key` stays open and focused.
export function redraw(element, ...children) {
  const focused = document.activeElement.closest("[data-key]")?.dataset.key;
  const scrolled = element.scrollTop;
  const opened = new Set([...element.querySelectorAll("[data-key][open]")].map((each) => each.dataset.key));
  for (const each of fill(element, children).querySelectorAll("[data-key]")) {
    if (opened.has(each.dataset.key)) each.open = true;
    if (each.dataset.key === focused) (each.querySelector("summary") ?? each).focus({ preventScroll: true });
  }
  element.scrollTop = scrolled;
}

export const keyed = (key, element) => ((element.dataset.key = key), element);

const ICONS = {
  chat: "M4 5h16v11H10l-4 4v-4H4z",
  runs: "M3 12h4l3-7 4 14 3-7h4",
  tool: "M8 8l-4 4 4 4M16 8l4 4-4 4M13.5 6l-3 12",
  memory: "M7 4h10v16l-5-4-5 4z",
  batches: "M12 4l9 4.5-9 4.5-9-4.5zM3 12.5l9 4.5 9-4.5M3 16.5l9 4.5 9-4.5",
  settings: "M4 7h9M17 7h3M4 17h3M11 17h9M15 4.5v5M9 14.5v5",
  plus: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  menu: "M4 7h16M4 12h16M4 17h16",
  send: "M12 19V5M6 11l6-6 6 6",
  stop: "M7 7h10v10H7z",
  file: "M7 3h7l4 4v14H7zM14 3v4h4",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  search: "M11 5a6 6 0 100 12 6 6 0 000-12zM15.5 15.5L20 20",
  check: "M5 12.5l4.5 4.5L19 7.5",
  warning: "M12 4l9 16H3zM12 10v4M12 17v.1",
  again: "M5 12a7 7 0 107-7H7M10 2L7 5l3 3",
  note: "M5 7h14M5 12h14M5 17h8",
  model: "M12 4l2 6 6 2-6 2-2 6-2-6-6-2 6-2z",
  back: "M14 6l-6 6 6 6",
  theme: "M19 14.5A7.5 7.5 0 019.5 5 7.5 7.5 0 1019 14.5z",
  table: "M4 5h16v14H4zM4 10h16M10 5v14",
  edit: "M5 19l1-4L16 5l3 3L9 18z",
  trash: "M5 7h14M10 7V4h4v3M7 7l1 13h8l1-13",
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", ICONS[name]);
  return fill(svg, path);
}

// One click has one effect: the handler is not called again until what it began is over.
function singly(handler) {
  let isBusy = false;
  return async (...values) => {
    if (isBusy) return;
    isBusy = true;
    try {
      await handler(...values);
    } finally {
      isBusy = false;
    }
  };
}

// The second click of a double click may land on a button that the first has brought there.
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("button, a[download]")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

const SETTLING_MS = 500;

// For a button that appears where another was just pressed, by mouse, touch or key.
export function settling(control) {
  control.disabled = true;
  setTimeout(() => (control.disabled = false), SETTLING_MS);
  return control;
}

export const button = (label, onclick, kind = "plain") =>
  h(`button.${kind}`, { type: "button", onclick: singly(onclick) }, label);

export function iconButton(name, label, onclick) {
  return Object.assign(button(icon(name), onclick, "round"), { title: label, ariaLabel: label });
}

// It can scroll, so the keyboard must be able to reach it.
export const block = (text) => h("pre", { tabindex: 0 }, text);

export const field = (label, control, hint) =>
  h("label.field", {}, h("span.label", {}, label), control, hint && h("span.hint", {}, hint));

export const checkbox = (label, attributes) =>
  h("label.check", {}, h("input", { type: "checkbox", ...attributes }), h("span", {}, label));

export const select = (attributes, choices, chosen) =>
  h(
    "select",
    attributes,
    choices.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );

export function form(submit, ...children) {
  const once = singly(submit);
  return h("form", { onsubmit: (event) => (event.preventDefault(), once(event.target)) }, children);
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
