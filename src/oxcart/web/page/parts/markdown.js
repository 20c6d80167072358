// The server parses Markdown into pieces, and only these tags come of them.

import { api } from "../api.js";
import { fill, h } from "../dom.js";
import { t } from "../words.js";

const TAGS = new Set(
  "p br hr em strong s code pre blockquote ul ol li table thead tbody tr th td".split(" "),
);
const DEEPEST = 60;

function elementFor({ text: tag, href, number, align }) {
  if (href) return h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" });
  if (/^h\d$/.test(tag)) return h(tag < "h3" ? "h3" : "h4");
  return h(TAGS.has(tag) ? tag : "span", { value: number, style: align && { textAlign: align } });
}

function built(pieces) {
  const open = [document.createDocumentFragment()];
  for (const piece of pieces) {
    const parent = open[Math.min(DEEPEST, open.length - 1)];
    if (piece.kind === "close") open.pop();
    else if (piece.kind === "open") open.push(parent.appendChild(elementFor(piece)));
    else if (piece.kind === "text") parent.append(piece.text ?? "");
    else parent.append(h("mark", { title: t("No file or tool backs this figure") }, piece.text));
  }
  return open[0];
}

// Gives a function that builds the text's elements, as often as it is called.
export const parsed = (text, unverified = []) =>
  api.post("/markdown", { text, unverified }).then(
    (pieces) => () => built(pieces),
    () => () => h("p.plain-text", {}, text),
  );

// Text that may grow faster than it can be parsed: one request at a time, for the latest.
export class Prose {
  element = h("div.prose");
  #wanted = null;
  #drawing = null;

  show(text, unverified = []) {
    this.#wanted = { text, unverified };
    if (!text) fill(this.element);
    else this.#drawing ??= this.#draw().finally(() => (this.#drawing = null));
    return this.#drawing;
  }

  async #draw() {
    for (let drawn; drawn !== this.#wanted && this.#wanted.text;) {
      drawn = this.#wanted;
      const build = await parsed(drawn.text, drawn.unverified);
      if (this.#wanted.text) fill(this.element, build());
    }
  }
}
