// Ways to jump about the timeline: steps, marks beside the scroll bar, and the screenshot strip.

import { filePath } from "./api.js";
import { FINDINGS, toneOf } from "./catalogue.js";
import { $, fill, h, option } from "./dom.js";
import { dumpAt, momentOf } from "./dumps.js";
import { select, selectSeq } from "./session.js";
import { state, watch } from "./store.js";

const MARK_SLOTS = 150;

const steps = () => state.landmarks.filter((event) => event.event_type === "step_start");

export function jump(direction) {
  const here = state.selected?.seq ?? 0;
  const beyond = state.landmarks.filter(
    (event) => FINDINGS.includes(event.event_type) && (event.seq - here) * direction > 0,
  );
  if (beyond.length) select(beyond.at(direction > 0 ? 0 : -1));
}

function renderSteps() {
  $("steps").hidden = !steps().length;
  const options = steps().map(({ seq, step, data }) => option(seq, `${step}. ${data.name ?? ""}`));
  fill($("steps"), option("", "Go to step"), options);
}

function renderMarks() {
  // Marks that would overlap are drawn as one, a finding before a stop.
  const marks = new Map();
  for (const event of state.landmarks.filter((each) => each.event_type !== "step_start")) {
    const slot = Math.floor((MARK_SLOTS * event.position) / state.total);
    if (!FINDINGS.includes(marks.get(slot)?.event_type)) marks.set(slot, event);
  }
  const tick = (event) => {
    const title = `${event.seq} ${event.event_type}`;
    const element = h(`i.${toneOf(event)}`, { title, onclick: () => select(event) });
    element.style.top = `${(100 * event.position) / state.total}%`;
    return element;
  };
  fill($("marks"), [...marks.values()].map(tick));
}

function thumbnail(dump) {
  const seq = momentOf(dump);
  const src = filePath(state.runId, dump.data.dir, "screenshot.png");
  const cause = state.landmarks.find((event) => event.seq === seq);
  return h(
    `button.thumbnail.${cause ? toneOf(cause) : "plain"}`,
    { ariaLabel: `The page at event ${seq}`, onclick: () => selectSeq(seq) },
    h("img", { loading: "lazy", alt: "", src }),
    h("span", cause ? `${seq} ${cause.event_type}` : `event ${seq}`),
  );
}

function renderStrip(changed) {
  const strip = $("strip");
  strip.hidden = !state.dumps.length;
  if (changed.includes("runId")) fill(strip);
  strip.append(...state.dumps.slice(strip.children.length).map(thumbnail));
  const index = state.dumps.indexOf(dumpAt(state.selected));
  strip.querySelector("[aria-current]")?.removeAttribute("aria-current");
  strip.children[index]?.setAttribute("aria-current", "true");
  strip.children[index]?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

export function startLandmarks() {
  $("steps").onchange = ({ target }) => {
    if (target.value) selectSeq(target.value);
    target.value = "";
  };
  watch(["landmarks"], renderSteps);
  watch(["landmarks", "total"], renderMarks);
  watch(["runId", "dumps", "selected"], renderStrip);
}
