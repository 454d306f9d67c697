// The run's title, its controls, and the banner of a stop.

import { statusOf } from "./catalogue.js";
import { $, fill, h, icon, toast } from "./dom.js";
import { count, duration, fileName, words } from "./format.js";
import { inputSent } from "./live.js";
import { leaveStop, showStop, tellRun } from "./session.js";
import { set, state, watch } from "./store.js";
import { saveEdits } from "./variables.js";

const CONTROLS = [
  ["resume", "Resume", "play", "F8"],
  ["pause", "Pause", "pause", "F8"],
  ["step_over", "Step over", "over", "F10"],
  ["step_into", "Step into", "into", "F11"],
  ["step_out", "Step out", "out", "Shift+F11"],
  ["stop", "Stop", "stop", "ends the run"],
];
const buttons = new Map();
let sending = false;

export async function control(how) {
  if (sending || !state.run?.live || buttons.get(how).disabled) return;
  sending = true;
  try {
    if (!state.stop) {
      await tellRun(how);
      if (how === "pause") toast("The run will pause at its next call.", "plain");
      return;
    }
    if (how !== "stop") await saveEdits(state.stop);
    await inputSent();
    await leaveStop(how);
  } finally {
    sending = false;
  }
}

function renderTitle() {
  const { run } = state;
  $("run-header").hidden = !run;
  document.title = [run?.stopped && "⏸", run?.task, run?.task && "·", "browser-debugger"]
    .filter(Boolean)
    .join(" ");
  if (!run) return;
  const { label, tone } = statusOf(run);
  const facts = [
    run.session_id,
    run.model,
    count(state.total, "event"),
    run.status !== "running" && duration(run.duration_ms),
    run.reason,
  ];
  const line = facts.filter(Boolean).join("  ·  ");
  fill(
    $("run-title"),
    h(
      "div",
      h("h1.title", run.task || run.session_id),
      h(`span.pill.${tone}`, { id: "run-status" }, label),
      run.failure_type && h("span.pill.plain", words(run.failure_type)),
    ),
    h("p.muted", { title: line }, line),
  );
}

function renderControls() {
  const { run, stop } = state;
  $("controls").hidden = !run?.live;
  for (const [how, button] of buttons) {
    button.disabled = how === "pause" ? Boolean(stop) : how !== "stop" && !stop;
    if (how === "pause" || how === "resume") button.hidden = button.disabled;
  }
}

function renderBanner() {
  const { stop, thawed } = state;
  $("stop-banner").hidden = !stop;
  if (!stop) return;
  const { event_type: type, data, seq } = stop.event;
  const onclick = () => {
    set({ detail: "debug", view: state.view === "compare" ? "timeline" : state.view });
    showStop();
  };
  fill(
    $("stop-banner"),
    icon("pause"),
    h("span", "Stopped at ", h("b.mono", type, typeof data.tool === "string" && `:${data.tool}`)),
    stop.where && h("span.where.mono", { title: stop.where }, fileName(stop.where)),
    stop.browser && h("span.where", thawed ? "page running" : stop.browser),
    state.selected?.seq !== seq && h("button.link", { onclick }, "Go to the stop"),
  );
}

export function startHeader() {
  for (const [how, label, symbol, hint] of CONTROLS) {
    const style = { resume: ".primary", stop: ".danger" }[how] ?? "";
    const props = { title: `${label} (${hint})`, ariaLabel: label, onclick: () => control(how) };
    buttons.set(how, h(`button${style}`, props, icon(symbol), h("span", label)));
  }
  fill($("controls"), [...buttons.values()]);
  watch(["run", "total"], renderTitle);
  watch(["run", "stop"], renderControls);
  watch(["stop", "selected", "thawed"], renderBanner);
}
