// The run as an exchange between the agent, its model and its tools.

import { search, turns } from "./api.js";
import { FINDINGS, toneOf } from "./catalogue.js";
import { $, empty, fill, h } from "./dom.js";
import { summariser } from "./event.js";
import { asText, block, count, duration, number, signature } from "./format.js";
import { select } from "./session.js";
import { state, watch } from "./store.js";
import { contentOf, listOf, plansOf, summaryOf } from "./summary.js";
import { commitCard } from "./workspace.js";

const TALK = ["llm_request", "llm_response", "tool_call", "tool_result"];
const ASIDES = [...FINDINGS, "debug_message", "edit", "step_start", "workspace_commit"];
const PREVIEW = 600;
const BATCH = 500;
const loading = turns();
const panel = $("conversation");
let drawn = 0;
let limit = BATCH;

function request({ messages, params, continues }) {
  // The model's own turns were shown when it gave them.
  const echoed = (message) => message?.role === "assistant" || message?.type === "function_call";
  const fresh = listOf(messages).filter((message) => !(continues && echoed(message)));
  const said = (role, value) => h("div.said", h("span.role", role), block(value, PREVIEW));
  const plain = ["system", "instructions", "prompt", "input"].filter((key) => params?.[key]);
  return [
    continues?.messages > 0 &&
      h("p.muted", `After ${count(continues.messages, "earlier message")}`),
    plain.map((key) => said(key, params[key])),
    fresh.map((message) => said(asText(message?.role ?? "input"), contentOf(message))),
    typeof messages === "string" && block(messages, PREVIEW),
  ];
}

function response(data) {
  const said = data.text || data.response;
  const plan = (call) => h("div.said", h("span.role", "plans"), h("code", call.slice(0, PREVIEW)));
  return [said && block(said, PREVIEW), plansOf(data).map(plan)];
}

function partsOf({ event_type: type, data }) {
  const agent = asText(listOf(data.agents).at(-1) ?? "Agent");
  const other = asText(data.tool ?? data.model ?? "Model");
  if (type === "llm_request") return ["sent", agent, other, request(data)];
  if (type === "tool_call") {
    return ["sent", agent, other, h("code", signature(other, data.args).slice(0, PREVIEW))];
  }
  if (data.error) return ["received", other, agent, block(data.error, PREVIEW)];
  const body = type === "llm_response" ? response(data) : block(data.result, PREVIEW);
  return ["received", other, agent, body];
}

function bubble(event) {
  const [side, from, to, body] = partsOf(event);
  const { tokens, duration_ms: took } = event.data;
  const used = tokens?.input !== undefined && `${tokens.input} + ${tokens.output} tokens`;
  const gist = h("p.gist");
  return h(
    `article.bubble.${side}.${toneOf(event)}`,
    h(
      "header",
      h("b", from),
      h("span.muted", `→ ${to}`),
      h("span.spacer"),
      h("span.muted", [used, duration(took)].filter(Boolean).join(" · ")),
      summariser(event, gist),
    ),
    gist,
    body,
  );
}

function entry(event) {
  const type = event.event_type;
  if (type === "workspace_commit") return commitCard(event);
  const element = TALK.includes(type)
    ? bubble(event)
    : h(`div.aside.${toneOf(event)}`, h("b.mono", type), h("span", summaryOf(event)));
  element.dataset.seq = event.seq;
  element.onclick = () => select(event);
  return element;
}

function showSelection() {
  panel.querySelector("[aria-current]")?.removeAttribute("aria-current");
  const element = panel.querySelector(`[data-seq="${Number(state.selected?.seq)}"]`);
  element?.setAttribute("aria-current", "true");
  element?.scrollIntoView({ block: "nearest" });
}

function showMore() {
  limit += BATCH;
  render([]);
}

async function render(changed) {
  const current = loading();
  if (changed.includes("runId")) {
    [drawn, limit] = [0, BATCH];
    fill(panel);
  }
  if (state.view !== "conversation" || !state.total) return;
  const { events, total } = await search(state.runId, [...TALK, ...ASIDES], { limit });
  if (!current()) return;
  if (!events.some((event) => TALK.includes(event.event_type))) {
    const how = ["Calls to the openai and anthropic SDKs and to ", h("code", "@xray"), " tools"];
    return fill(panel, empty("chat", "No model or tool calls", how, " appear here."));
  }
  for (const note of panel.querySelectorAll(":scope > :is(.empty, button)")) note.remove();
  panel.append(...events.slice(drawn).map(entry));
  const rest = total - events.length;
  if (rest) panel.append(h("button", { onclick: showMore }, `Show more (${number(rest)} left)`));
  if ((drawn < events.length && changed.length) || changed.includes("view")) showSelection();
  drawn = events.length;
}

export function startConversation() {
  watch(["runId", "view", "total"], render);
  watch(["selected"], showSelection);
}
