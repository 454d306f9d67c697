// The breakpoints of the open run if it is live, or else those that the server gives to all runs.

import { get, post, remove, search, turns } from "./api.js";
import { BREAKABLE } from "./catalogue.js";
import { $, empty, fill, h, icon, option } from "./dom.js";
import { state, watch } from "./store.js";

const PATH = "/debugger/breakpoints";
const form = $("breakpoint-form");
const loading = turns();
let points = [];

const scope = () => (state.run?.live ? { run: state.runId } : {});
const allOff = () => points.length > 0 && points.every((point) => !point.enabled);
const change = (request) => request.finally(load);

function row({ id, event, name, enabled }) {
  const onchange = ({ target }) =>
    change(post(PATH, { event, name, enabled: target.checked, ...scope() }));
  const onclick = () => change(remove(PATH, { id, ...scope() }));
  const box = h("input", { type: "checkbox", checked: enabled, ariaLabel: id, onchange });
  return h(
    "div.breakpoint",
    h("label.check.mono", box, event, name && h("span.pill.tool", name)),
    h("button.quiet", { ariaLabel: `Remove ${id}`, title: "Remove", onclick }, icon("close")),
  );
}

async function load() {
  const current = loading();
  if (state.detail !== "breakpoints") return;
  const loaded = await get(PATH, scope());
  if (!current()) return;
  points = loaded;
  const whose = scope().run ? "This run" : "All runs, now and later";
  fill(
    $("breakpoint-list"),
    h("h3", whose),
    points.length ? points.map(row) : empty("dot", "No breakpoints", "Add one by its event type."),
  );
  fill($("all-breakpoints"), allOff() ? "Enable all" : "Disable all");
  $("all-breakpoints").disabled = !points.length;
}

async function suggestNames() {
  const { events } = state.run ? await search(state.runId, ["tool_call", "frame_start"]) : {};
  const names = new Set(events?.map(({ data }) => String(data.tool ?? data.name)));
  fill(
    $("known-names"),
    [...names].map((name) => option(name)),
  );
}

async function add(submit) {
  submit.preventDefault();
  const [event, name] = ["event", "name"].map((key) => form.elements[key].value.trim());
  await change(post(PATH, { event, name: name || null, ...scope() }));
  form.reset();
}

export function startBreakpoints() {
  $("event-types").append(...BREAKABLE.map((type) => option(type)));
  form.onsubmit = add;
  form.elements.name.onfocus = suggestNames;
  $("all-breakpoints").onclick = () =>
    change(post(`${PATH}/enabled`, { enabled: allOff(), ...scope() }));
  let whose;
  watch(["detail", "run", "stop"], (changed) => {
    if (changed.join() !== "run" || whose !== scope().run) load();
    whose = scope().run;
  });
}
