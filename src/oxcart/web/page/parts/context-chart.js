// A bar for each model call: the tokens that were cached, read and written, and those compacted away before it.

import { h } from "../dom.js";
import { number, t } from "../words.js";

const KINDS = { cached: t("Cached"), read: t("Read"), written: t("Written"), compacted: t("Compacted") };

function callsIn(events) {
  const calls = [];
  let compacted = 0;
  for (const { type, usage, tokens_before, tokens_after } of events) {
    if (type === "context_compacted") compacted += Math.max(0, tokens_before - tokens_after);
    if (type !== "model_replied" || !usage.prompt_tokens) continue;
    const { prompt_tokens, cached_tokens: cached, completion_tokens: written } = usage;
    calls.push({ cached, read: prompt_tokens - cached, written, compacted });
    compacted = 0;
  }
  return calls;
}

export function contextChart(events) {
  const calls = callsIn(events);
  if (!calls.length) return h("p.hint", {}, t("No tokens were counted in this run."));
  const most = Math.max(...calls.map((call) => call.cached + call.read + call.written + call.compacted));
  const legend = Object.entries(KINDS).map(([kind, name]) => h("span", {}, h(`i.${kind}`), name));
  const rows = calls.map((call, at) => {
    const parts = Object.entries(call).filter(([, tokens]) => tokens > 0);
    const said = parts.map(([kind, tokens]) => `${KINDS[kind]} ${number(tokens)}`).join(" · ");
    const bars = parts.map(([kind, tokens]) =>
      h(`i.${kind}`, { style: { width: `${(100 * tokens) / most}%` } }),
    );
    return h("li", {}, h("span", {}, at + 1), h("div.bars", {}, bars), h("span.hint", {}, said));
  });
  return h("figure.chart", {}, h("figcaption", {}, legend), h("ol", {}, rows));
}
