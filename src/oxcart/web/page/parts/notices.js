// Ways of telling the user something.

import { button, field, fill, form, h, icon, iconButton } from "../dom.js";
import { STATUSES, number, progressLabel, said, size, t } from "../words.js";

export const problem = (text, ...actions) =>
  h("div.notice.bad", { role: "alert" }, icon("warning"), h("p", {}, said(text)), actions);

export const caution = (text, ...actions) =>
  h("div.notice", {}, icon("warning"), h("p", {}, said(text)), actions);

export const remark = (text) => h("p.hint", {}, said(text));

export const badge = (status) => h("span.badge", { "data-status": status }, STATUSES[status] ?? status);

export const empty = (text) => h("p.empty", {}, text);

export const heading = (title, about, ...more) =>
  h("header.heading", {}, h("div", {}, h("h1", {}, title), about && h("p.hint", {}, about)), more);

export const backTo = (view, label) => h("a.back", { href: `#/${view}` }, icon("back"), label);

export const figures = (pairs) =>
  h(
    "dl.figures",
    {},
    pairs.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );

export function progressLine(progress) {
  const { done, total, unit, seconds_left } = progress;
  const amount = unit === "bytes" ? size : number;
  const label = progressLabel(progress);
  return h(
    "div.progress",
    {},
    h("span.spinner"),
    label,
    done < total && [
      h("progress", { "value": done, "max": total, "aria-label": label }),
      h("span.hint", {}, `${amount(done)} / ${amount(total)}`),
      seconds_left > 0 && h("span.hint", {}, t("about {} min left", Math.ceil(seconds_left / 60))),
    ],
  );
}

// For screen readers: only what is worth interrupting for, and so no draft and no count.
export const announcer = h("div.unseen", { role: "status" });
export const announce = (text) => fill(announcer, text);

export const removableFile = (name, label, remove) =>
  h("span.chip", {}, icon("file"), h("span", {}, label), iconButton("close", t("Remove {}", name), remove));

export function toast(text, kind = "good") {
  document.querySelector(".toast")?.remove();
  const element = h(`div.toast.${kind}`, { role: "alert" }, h("p", {}, said(text)));
  element.append(iconButton("close", t("Close"), () => element.remove()));
  document.body.append(element);
  setTimeout(() => element.remove(), kind === "good" ? 2500 : 12_000);
}

export function dialog(title, ...children) {
  const element = h(
    "dialog",
    {
      "aria-label": title,
      "onclose": () => element.remove(),
      // A click beside a form is more often a slip than a wish to close it.
      "onmousedown": ({ target, detail }) =>
        target === element && detail < 2 && !element.querySelector("form") && element.close(),
    },
    h(
      "header",
      {},
      h("h2", {}, title),
      iconButton("close", t("Close"), () => element.close()),
    ),
    h("div.content", {}, children),
  );
  document.body.append(element);
  element.showModal();
  return element;
}

export function confirmed(question, detail, yes) {
  const element = dialog(
    question,
    h("p", {}, detail),
    h(
      "div.actions",
      {},
      button(yes, () => element.close("yes"), "danger"),
      button(t("Cancel"), () => element.close()),
    ),
  );
  element.classList.add("small");
  return new Promise((resolve) =>
    element.addEventListener("close", () => resolve(element.returnValue === "yes")),
  );
}

// Asks for a new name, and gives it to `save`.
export function renaming(title, name, save) {
  const input = h("input", { value: name, required: true, maxlength: 200, autofocus: true });
  const done = () => save(input.value).then(() => element.close());
  const actions = h("div.actions", {}, h("button.primary", {}, t("Save")));
  const element = dialog(title, form(done, field(t("Name"), input), actions));
  element.classList.add("small");
  input.select();
}
