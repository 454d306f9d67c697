// Two runs side by side.

import { get, runPath, turns } from "./api.js";
import { statusOf, toneOf } from "./catalogue.js";
import { $, empty, fill, h, option } from "./dom.js";
import { asText, count, when } from "./format.js";
import { visit } from "./location.js";
import { set, state, watch } from "./store.js";
import { summaryOf } from "./summary.js";

const BATCH = 300;
const CLIPPED = 400;
const loading = turns();
let diff = null;

function side(row, name) {
  const item = row[name];
  if (!item) return h("div.side.absent");
  const run = name === "a" ? state.runId : state.other;
  const change = (each) =>
    h(
      "div.change",
      h("span.muted", each.field),
      h("mark", asText(each[name]).slice(0, CLIPPED) || "(empty)"),
    );
  return h(
    `div.side.${name}`,
    h(
      `button.line.${toneOf(item)}`,
      { title: "Open this event", onclick: () => visit(run, item.seq) },
      h("span.seq", item.seq),
      h("span.type", item.event_type),
      h("span.summary", summaryOf(item)),
    ),
    row.changes.slice(0, 20).map(change),
  );
}

function rows(list, from = 0) {
  const pair = (row) => h(`div.pair.${row.status}`, side(row, "a"), side(row, "b"));
  const rest = list.length - from - BATCH;
  const onclick = () => more.replaceWith(...rows(list, from + BATCH));
  const more = h("button.link", { onclick }, `Show more (${count(rest, "row")} left)`);
  return [...list.slice(from, from + BATCH).map(pair), ...(rest > 0 ? [more] : [])];
}

function verdict() {
  if (diff.same) return h("div.verdict.good", h("b", "The runs are the same."));
  const { changed, only_a: here, only_b: there } = diff.counts;
  return h(
    "div.verdict.warn",
    h("b", `${changed} changed, ${here} only on the left, ${there} only on the right.`),
    diff.drift && ` Likely cause: ${diff.drift.message}.`,
  );
}

function show() {
  if (!diff) return;
  const only = $("only-differences").checked;
  const title = (about, id) => h("div.side", h("b", about.task ?? ""), h("span.muted", ` ${id}`));
  fill(
    $("comparison"),
    verdict(),
    h("div.pair.titles", title(diff.a, state.runId), title(diff.b, state.other)),
    rows(only ? diff.rows.filter((row) => row.status !== "same") : diff.rows),
  );
}

async function load() {
  const current = loading();
  diff = null;
  if (state.view !== "compare") return;
  const note = (...text) => fill($("comparison"), empty("columns", ...text));
  if (!state.other)
    return note("Pick a run to compare with", "The first real difference shows here.");
  note("Comparing…");
  try {
    const answer = await get(`${runPath(state.runId)}/diff/${encodeURIComponent(state.other)}`);
    if (!current()) return;
    diff = answer;
    $("only-differences").checked ||= diff.first >= BATCH;
    show();
  } catch (error) {
    if (current()) note("These runs cannot be compared", error.message);
  }
}

function renderChoices() {
  if (state.view !== "compare" || document.activeElement === $("other-run")) return;
  const others = (state.runs ?? []).filter((run) => run.session_id !== state.runId);
  const label = (run) =>
    [run.task, statusOf(run).label, when(run.started), run.session_id].filter(Boolean).join(" · ");
  const choices = others.map((run) => option(run.session_id, label(run)));
  fill($("other-run"), option("", "Choose a run"), choices);
  $("other-run").value = state.other ?? "";
}

export function startCompare() {
  $("other-run").onchange = ({ target }) => set({ other: target.value || null });
  $("only-differences").onchange = show;
  watch(["runs", "runId", "view", "other"], renderChoices);
  watch(["runId", "view", "other"], load);
}
