// Changes to the agent's working folder, each beside the call that made it.

import { get, runPath, search, turns } from "./api.js";
import { $, empty, fill, h } from "./dom.js";
import { asText, count } from "./format.js";
import { patch } from "./patch.js";
import { selectSeq } from "./session.js";
import { state, watch } from "./store.js";
import { summaryOf } from "./summary.js";

const loading = turns();
const whole = (seq) => get(`${runPath(state.runId)}/events/${seq}`);

export function commitCard(commit) {
  const { summary, call, diff, side_files: cut, commit: id } = commit.data;
  const [cause, body] = [h("span"), h("div")];
  const card = h(
    "article.card.commit",
    h("header", h("b.commit-title", asText(summary)), h("span.muted.mono", asText(id).slice(0, 7))),
    cause,
    body,
  );
  // A long history is drawn as it scrolls into sight.
  const sight = new IntersectionObserver(async (entries) => {
    if (!entries.at(-1).isIntersecting) return;
    sight.disconnect();
    fill(body, patch(cut ? (await whole(commit.seq)).data.diff : diff));
    if (!Number.isInteger(call) || call < 1) return;
    const made = await whole(call);
    const label = `After event ${call}: ${summaryOf(made)}`;
    fill(cause, h("button.link.cause", { onclick: () => selectSeq(call) }, label));
  });
  sight.observe(card);
  return card;
}

async function render(changed) {
  const [current, panel] = [loading(), $("workspace")];
  if (changed.includes("runId")) fill(panel);
  if (state.view !== "workspace" || !state.total) return;
  const { events, total } = await search(state.runId, ["workspace_commit"]);
  if (!current()) return;
  if (!total) {
    const how = [h("code", "Debugger(workspace_path=…)"), " records what an agent does to files."];
    return fill(panel, empty("file", "No workspace changes", how));
  }
  for (const note of panel.querySelectorAll(":scope > :not(.commit)")) note.remove();
  panel.append(...events.slice(panel.children.length).map(commitCard));
  const rest = total - events.length;
  if (rest) panel.append(h("p.muted", `The timeline has ${count(rest, "more change")}.`));
}

export function startWorkspace() {
  watch(["runId", "view", "total"], render);
}
