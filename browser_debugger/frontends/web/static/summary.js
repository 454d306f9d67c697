// An event in one line. Calls show what was said, which the server's shorter summary leaves out.

import { asText, signature } from "./format.js";

const MAX_LENGTH = 300;

export const listOf = (value) => (Array.isArray(value) ? value : []);
const flat = (value) => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));

/** The text of a message, in the form of any of the SDKs. */
export function contentOf(message) {
  const content = message?.content ?? message?.output ?? message;
  if (!Array.isArray(content)) return content;
  const text = (part) => part?.text ?? part?.content ?? (part?.type ? `[${part.type}]` : part);
  return content.map((part) => asText(text(part))).join("\n");
}

export const plansOf = (data) =>
  listOf(data.tool_calls).map((call) => signature(call?.tool, call?.args));

function asked({ messages, params }) {
  const last = Object.values(messages ?? {}).at(-1);
  return flat(contentOf(last) ?? params?.prompt ?? params?.input);
}

const LINES = new Map(
  Object.entries({
    llm_request: asked,
    llm_response: (data) =>
      flat(data.error || data.text || plansOf(data).join(", ") || data.response),
    tool_call: (data) => signature(data.tool, data.args),
    tool_result: (data) => `${data.tool} → ${flat(data.error ?? data.result ?? null)}`,
    edit: (data) => `${data.field}: ${flat(data.before)} → ${flat(data.after)}`,
    workspace_commit: (data) => flat(data.summary),
    step_start: (data) => flat(data.name),
    dom_dump: (data) => flat(data.dir).split("/").pop(),
  }),
);

export function summaryOf({ event_type: type, data, summary }) {
  const values = () => {
    const { page, on, agents, args, ...rest } = data;
    return [...Object.values(rest), ...Object.values(args ?? {})].map(flat).join(" ");
  };
  return (LINES.get(type)?.(data) || (summary ?? values())).slice(0, MAX_LENGTH);
}
