// How event types are grouped and coloured.

export const FINDINGS = [
  "antibot_detected",
  "login_failed",
  "login_success",
  "mfa_prompt",
  "agent_loop",
  "error",
  "page_crashed",
  "divergence",
];

export const GROUPS = {
  "All events": [],
  Findings: FINDINGS,
  Actions: ["click", "type", "action"],
  Page: ["nav", "dialog", "http_error", "console_error", "page_error"],
  Model: ["llm_request", "llm_response"],
  Tools: ["tool_call", "tool_result"],
  Stops: ["breakpoint_hit", "edit", "page_input", "resumed"],
};

export const BREAKABLE = [
  ...["Findings", "Actions", "Page", "Model", "Tools"].flatMap((name) => GROUPS[name]),
  ...["action_end", "step_start", "frame_start", "frame_end", "debug_message", "workspace_commit"],
];

export const FAILURE_TYPES = [
  "antibot_blocked",
  "login_failed",
  "mfa_required",
  "agent_loop",
  "budget_exhausted",
  "timeout",
  "invalid_action",
  "logic_failure",
  "crashed",
  "aborted",
];

const TONES = new Map(
  Object.entries({
    bad: [...FINDINGS, "http_error", "console_error", "page_error"],
    warn: ["mfa_prompt", "agent_loop", "dialog", "breakpoint_hit", "edit"],
    good: ["login_success", "workspace_commit"],
    action: GROUPS.Actions,
    model: GROUPS.Model,
    tool: GROUPS.Tools,
    faint: ["action_end", "step_end", "frame_end", "dom_dump", "resumed", "session_info"],
  }).flatMap(([tone, types]) => types.map((type) => [type, tone])),
);

export function toneOf({ event_type: type, data }) {
  if (type === "session_end") return data.status === "success" ? "good" : "bad";
  return data.error ? "bad" : (TONES.get(type) ?? "plain");
}

export function statusOf(run) {
  if (run.stopped) return { label: "stopped", tone: "warn" };
  const tone = { success: "good", failed: "bad", running: "action" }[run.status] ?? "plain";
  return { label: run.status, tone };
}
