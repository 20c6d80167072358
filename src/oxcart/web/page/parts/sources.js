// What an answer cites: a link or a quote, which opens the file at those words.

import { api, route } from "../api.js";
import { block, button, h, icon } from "../dom.js";
import { status } from "../shell.js";
import { t } from "../words.js";
import { caution, dialog } from "./notices.js";
import { partOfTable } from "./results.js";

const LONGEST_QUOTE = 400;

export function placeOf({ path, sheet, page, line, end_line }) {
  const lines = end_line > line ? t("lines {}–{}", line, end_line) : t("line {}", line);
  return [path, sheet, page && t("page {}", page), line && lines].filter(Boolean).join(" · ");
}

const pieces = (text, granularity) => [...new Intl.Segmenter(undefined, { granularity }).segment(text)];
const wordsIn = (text) =>
  new Set(pieces(text.toLowerCase(), "word").flatMap((each) => (each.isWordLike ? each.segment : [])));

// Of all the sources' sentences, the one that has most of the answer. Rare words count for more.
export function quoteIn(sources, answer) {
  const sentences = sources
    .filter((source) => !source.memory_id)
    .flatMap((source) =>
      pieces(source.excerpt, "sentence").map(({ segment }) => ({
        source,
        text: segment.trim(),
        words: wordsIn(segment),
        score: 0,
      })),
    );
  for (const word of wordsIn(answer)) {
    const having = sentences.filter(({ words }) => words.has(word));
    for (const each of having) each.score += word.length / having.length;
  }
  const [best] = sentences.sort((a, b) => b.score - a.score);
  return best?.score > 0 && best.text.length <= LONGEST_QUOTE ? best : null;
}

// `read` has the run's `folder`, and the `versions` of its files.
export function sourceLink(source, read = {}, quote = "") {
  if (source.memory_id) {
    const label = h("span", {}, source.excerpt || source.memory_id);
    return h("a.chip", { href: route`#/memory/${source.memory_id}` }, icon("memory"), label);
  }
  async function open() {
    // The same name in this folder would be another file.
    const isElsewhere = read.folder && read.folder !== status?.workspace;
    const content = isElsewhere
      ? [
          h("p.hint", {}, t("This file is in another folder: {}", read.folder)),
          source.excerpt && block(source.excerpt),
        ]
      : await passageOf(source, read.versions?.[source.path], quote);
    showMarked(dialog(placeOf(source), content));
  }
  const place = [icon("file"), h("span", {}, placeOf(source))];
  return quote
    ? button([h("q", {}, quote), h("span.hint", {}, place)], open, "quote")
    : button(place, open, "chip");
}

export const showMarked = (element) =>
  (element.querySelector(".passage mark") ?? element.querySelector(".cited"))?.scrollIntoView({
    block: "center",
  });

function marked(text, words) {
  const at = words ? text.indexOf(words) : -1;
  return at < 0 ? text : [text.slice(0, at), h("mark", {}, words), text.slice(at + words.length)];
}

export async function passageOf(source, version, words) {
  const path = version ? route`/passage?version=${version}` : "/passage";
  const passage = await api.post(path, source).catch((error) => ({ lines: [], error: error.message }));
  const lines = passage.lines.map(({ text, number, is_cited }) =>
    h(
      is_cited ? "div.cited" : "div",
      {},
      h("span.line-number", {}, number),
      h("span", {}, marked(text, is_cited && words)),
    ),
  );
  const hasChanged = passage.has_changed ?? passage.lacks_words;
  const isUnmarked = !passage.table && !passage.lines.some((line) => line.is_cited);
  return [
    passage.error && caution(passage.error),
    hasChanged && caution(t("This file has changed since it was read.")),
    source.excerpt &&
      (hasChanged || isUnmarked) && [h("p.hint", {}, t("The model was shown this:")), block(source.excerpt)],
    passage.table && partOfTable(passage.table),
    lines.length > 0 && h("div.passage", { tabindex: 0 }, lines),
    lines.length > 0 && !passage.is_whole && h("p.hint", {}, t("The file has more lines than these.")),
  ];
}
