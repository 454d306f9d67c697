// Keeps the address in step with the view, so that any view is a link.

import { debounced } from "./dom.js";
import { openRun } from "./session.js";
import { set, state, watch } from "./store.js";

const VIEWS = ["timeline", "conversation", "workspace", "compare"];

export function linkTo(runId, seq) {
  const query = new URLSearchParams({ trace_id: runId, ...(seq && { event: seq }) });
  return `${location.origin}/?${query}`;
}

export function visit(runId, seq) {
  history.pushState(null, "", linkTo(runId, seq));
  if (state.view === "compare") set({ view: "timeline" });
  openRun(runId, seq);
}

function read() {
  const query = new URLSearchParams(location.search);
  openRun(query.get("trace_id"), Number(query.get("event")) || null);
  const view = VIEWS.find((name) => name === query.get("view")) ?? "timeline";
  set({ view, other: query.get("other") });
}

function write() {
  if (!state.run) return;
  const url = new URL(linkTo(state.runId, state.selected?.seq));
  if (state.view !== "timeline") url.searchParams.set("view", state.view);
  if (state.view === "compare" && state.other) url.searchParams.set("other", state.other);
  history.replaceState(null, "", url);
}

export function startLocation() {
  const url = new URL(location.href);
  url.searchParams.delete("token");
  history.replaceState(null, "", url);
  addEventListener("popstate", read);
  watch(["selected", "view", "other"], debounced(write, 100));
  read();
}
