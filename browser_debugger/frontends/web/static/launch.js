// The dialog that starts a demo or a script.

import { get, post } from "./api.js";
import { $, fill, h, option } from "./dom.js";
import { visit } from "./location.js";

const OFFERED = {
  login_failed: true,
  mfa_prompt: true,
  antibot_detected: true,
  error: true,
  tool_call: false,
  llm_request: false,
};
const form = $("launch-form");
let targets = [];

/** Words, as a shell splits them: quotes keep spaces. */
function split(line) {
  const found = line.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  return found.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}

function describe() {
  fill($("launch-about"), targets[form.elements.target.value]?.about);
}

export async function openLaunch() {
  const { demos, scripts } = await get("/launchable");
  targets = [
    ...demos.map(({ name, description }) => ({ kind: "demo", name, about: description })),
    ...scripts.map((name) => ({ kind: "script", name })),
  ];
  const menu = form.elements.target;
  const before = menu.selectedOptions[0]?.text;
  const group = (kind, label) => {
    const options = targets.flatMap((each, i) => (each.kind === kind ? option(i, each.name) : []));
    return options.length > 0 && h("optgroup", { label }, options);
  };
  fill(menu, group("demo", "Demos"), group("script", "Scripts"));
  menu.value = Math.max(
    0,
    targets.findIndex((each) => each.name === before),
  );
  describe();
  fill($("launch-error"));
  $("launch").showModal();
}

async function start(submit) {
  submit.preventDefault();
  const given = new FormData(form);
  const { kind, name } = targets[given.get("target")];
  const more = given.get("more").match(/[^,\s]+/g) ?? [];
  submit.submitter.disabled = true;
  try {
    const started = await post("/runs", {
      [kind]: name,
      args: split(given.get("args")),
      break_on: [...given.getAll("event"), ...more],
      snapshots: given.get("snapshots") || null,
      step: given.has("step"),
    });
    $("launch").close();
    visit(started.session_id);
  } catch (error) {
    fill($("launch-error"), error.message);
  } finally {
    submit.submitter.disabled = false;
  }
}

export function startLaunch() {
  for (const [value, checked] of Object.entries(OFFERED)) {
    const box = h("input", { type: "checkbox", name: "event", value, checked });
    $("launch-events").append(h("label.check.mono", box, value));
  }
  form.elements.target.onchange = describe;
  form.onsubmit = start;
  $("new-run").onclick = openLaunch;
}
