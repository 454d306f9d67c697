// A Python prompt in the stopped frame.

import { framePath, post } from "./api.js";
import { $, empty, fill, h } from "./dom.js";
import { refresh } from "./session.js";
import { state, watch } from "./store.js";

const [log, input] = [$("console-log"), $("console-input")];
const history = [];
let recalled = 0;

function print(entry) {
  log.querySelector(".empty")?.remove();
  log.append(entry);
  log.scrollTop = log.scrollHeight;
}

async function run(line) {
  recalled = history.push(line);
  print(h("pre.typed", line));
  try {
    const { output } = await post(`${framePath(state.stop.id)}/console`, { line });
    if (output) print(h("pre", output.trimEnd()));
  } catch (error) {
    print(h("pre.problem", error.message));
  }
  refresh();
}

function onKey(key) {
  const step = { ArrowUp: -1, ArrowDown: 1 }[key.key];
  if (key.key === "Enter" && !key.shiftKey && !key.isComposing) {
    key.preventDefault();
    if (!state.stop || !input.value.trim()) return;
    run(input.value);
    input.value = "";
  } else if (step && (!input.value || input.value === history[recalled])) {
    key.preventDefault();
    recalled = Math.max(0, Math.min(history.length, recalled + step));
    input.value = history[recalled] ?? "";
  }
}

function clear() {
  const hint = [
    "At a stop, it runs in the script's own frame. ",
    h("code", "?"),
    " lists commands.",
  ];
  fill(log, empty("prompt", "Python console", hint));
}

export function startConsole() {
  input.onkeydown = onKey;
  watch(["runId"], clear);
  watch(["stop"], () => {
    // Not disabled, which would drop the focus between two steps.
    input.readOnly = !state.stop;
    input.placeholder = state.stop ? "page.title()" : "The run is not stopped";
  });
}
