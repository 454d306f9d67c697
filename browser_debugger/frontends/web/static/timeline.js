// The run's events, all of them or those that a search finds.

import { search, turns } from "./api.js";
import { FINDINGS, GROUPS, toneOf } from "./catalogue.js";
import { $, debounced, empty, fill, h, option } from "./dom.js";
import { count, duration, elapsed, number } from "./format.js";
import { EventPages } from "./pages.js";
import { select } from "./session.js";
import { state, watch } from "./store.js";
import { summaryOf } from "./summary.js";
import { VirtualList } from "./virtual.js";

const READ_AHEAD = 100;
const list = new VirtualList($("events"), row);
const searching = turns();
let pages = null;
let found = null;
let fetching = false;
// A run's last events arrive together with its outcome, and are followed too.
let following = false;

const length = () => found?.length ?? state.total;
const eventAt = (index) => (found ? found[index] : pages?.at(index));

function indexOf(event) {
  if (!event) return -1;
  if (found) return found.findIndex((each) => each.seq === event.seq);
  return event.position ?? event.seq - 1;
}

function row(index) {
  const event = eventAt(index);
  if (!event) {
    fetchVisible();
    return null;
  }
  const { event_type: type, data } = event;
  const summary = summaryOf(event);
  const step = type === "step_start";
  const element = h(
    `div.row.${toneOf(event)}`,
    { role: "option", id: `event-${event.seq}`, onclick: () => select(event) },
    h("span.seq", event.seq),
    h("span.type", { title: type }, step ? `Step ${event.step}` : type),
    h("span.summary", { title: summary }, summary),
    h("span.took", data.duration_ms >= 1 && duration(data.duration_ms)),
    h("time", elapsed(event.ts, state.run?.started)),
  );
  element.classList.toggle("step", step);
  element.classList.toggle("finding", FINDINGS.includes(type));
  mark(element, index);
  return element;
}

function mark(element, index) {
  const seq = eventAt(index)?.seq;
  element.ariaSelected = seq === state.selected?.seq;
  element.classList.toggle("held", seq === state.stop?.event.seq);
}

/** One request at a time, so that dragging the scroll bar fetches only where it lands. */
async function fetchVisible() {
  if (fetching || found || !pages || !state.total) return;
  const [source, [start, end]] = [pages, list.range];
  const wanted = [start, end - 1, Math.min(end + READ_AHEAD, state.total) - 1];
  const missing = wanted.find((index) => index >= 0 && !source.at(index));
  if (missing === undefined) return;
  fetching = true;
  const event = await source.load(missing).catch(() => null);
  fetching = false;
  if (!event && source === pages) return setTimeout(() => list.paint(), 500);
  list.paint();
  fetchVisible();
}

function resize() {
  const follow = state.run?.status === "running" || following;
  const stick = follow && !state.stop && !found && list.atEnd;
  following = state.run?.status === "running";
  list.resize(length());
  if (stick && length()) list.reveal(length() - 1);
  list.paint();
  $("marks").style.maxHeight = $("events").firstChild.style.height;
  $("no-events").hidden = length() > 0 || !state.run;
  fill($("no-events"), empty("list", found ? "No event matches" : "No events yet"));
  $("marks").hidden = Boolean(found);
}

async function find(restart = true) {
  const current = searching();
  const [q, types] = [$("search").value.trim(), GROUPS[$("kinds").value]];
  const answer = q || types.length ? await search(state.runId, types, { q }) : null;
  if (!current()) return;
  found = answer?.events ?? null;
  const part = answer?.total > found?.length ? `first ${number(found.length)} of ` : "";
  fill($("found"), answer && part + count(answer.total, "match", "matches"));
  list.clear();
  resize();
  if (restart) list.reveal(Math.max(0, indexOf(state.selected)));
}

function reset() {
  searching();
  pages = state.runId && new EventPages(state.runId);
  [found, following] = [null, false];
  $("search").value = "";
  $("kinds").selectedIndex = 0;
  fill($("found"));
  list.clear();
  list.resize(0);
  // The first page does not wait for the run's length.
  pages?.load(0).catch(() => {});
}

function showSelection() {
  list.each(mark);
  const index = indexOf(state.selected);
  if (index < 0) return;
  $("events").setAttribute("aria-activedescendant", `event-${state.selected.seq}`);
  list.reveal(index);
}

export async function move(by) {
  const index = Math.max(0, Math.min(length() - 1, indexOf(state.selected) + by));
  const event = length() > 0 && (found ? found[index] : await pages.load(index));
  if (event) select(event);
}

export function startTimeline() {
  $("kinds").append(...Object.keys(GROUPS).map((name) => option(name)));
  $("kinds").onchange = () => find();
  $("search").oninput = debounced(find, 150);
  $("search").onkeydown = (key) => {
    if (key.key === "Enter") move(key.shiftKey ? -1 : 1);
  };
  $("events").addEventListener("scroll", fetchVisible, { passive: true });
  watch(["runId"], reset);
  watch(["total"], () => (found ? find(false) : resize()));
  watch(["selected", "view"], showSelection);
  watch(["stop"], () => list.each(mark));
}
