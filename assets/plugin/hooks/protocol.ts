// Generated from src/bridge/protocol.rs. Do not edit.

export type AgentInfo = { id: string, description: string, status: string, };

export type Answer = { text: string | null, deny: string | null, allow: boolean, context: Array<string>, without: Array<string>, model: string | null, effort: Level | null, open_pane: boolean, tokens: [number, number] | null, replacements: Array<Replacement>, calls: Array<CellCall>, };

export type Batch = { events: Array<Numbered>, asked_until?: number, };

export type CallResult = { "type": "ok" }
  | { "type": "queued" }
  | { "type": "failed", cause: string, usage?: Usage, }
  | { "type": "output", text: string, notes: Array<string>, }
  | { "type": "agents", agents: Array<AgentInfo>, }
  | { "type": "text", text: string, usage: Usage, model: string | null, };

export type CellCall = { ticket: number, tool: string, input: unknown, };

export type Command = { name: string, description: string, hint: string, };

export type Gauges = { context_tokens?: number, context_window?: number, compacts_at?: number, cost_usd?: number, cache_expires?: number, quotas: Array<Quota>, };

export type HostCall = { "op": "message", agent_id: string, text: string, }
  | { "op": "submit", text: string, now: boolean, }
  | { "op": "stop_agent", agent_id: string, }
  | { "op": "abort", turn_id: string, }
  | { "op": "note", agent_id: string | null, text: string, }
  | { "op": "list_agents" }
  | { "op": "command", name: string, args: string, }
  | { "op": "complete", model: string, prompt: string, system: string | null, max_tokens: number, within_ms: number, }
  | { "op": "fork", prompt: string, effort: Level | null, };

export type HostEvent = { "type": "hello", cwd: string, interactive: boolean, version: string, model: string, turn_id?: string, prompt_id?: string, memory?: string, successor: boolean, managed: boolean, }
  | { "type": "lost", count: number, cause: string, }
  | { "type": "session_started" }
  | { "type": "submitted", text: string, origin: string, }
  | { "type": "prompt", prompt_id?: string, text: string, }
  | { "type": "turn_started", turn_id: string, text: string, prompt_id?: string, row_id?: string, }
  | { "type": "turn_ended", turn_id: string, agent_id?: string, reason: string, answer: string, duration_ms: number, }
  | { "type": "step", turn_id: string, agent_id?: string, model: string, effort?: string, cap?: string, }
  | { "type": "step_done", agent_id?: string, usage?: Usage, }
  | { "type": "said", agent_id?: string, text: string, thinking: string, }
  | { "type": "describe" }
  | { "type": "tool_call", call_id: string, agent_id?: string, tool: string, input: unknown, }
  | { "type": "tool_done", call_id: string, agent_id?: string, tool: string, read_only: boolean, denied: boolean, error?: string, left_running?: string, }
  | { "type": "permission", agent_id?: string, tool: string, input: unknown, }
  | { "type": "compact", automatic: boolean, instructions: string, messages: Array<Message>, }
  | { "type": "read_check", path: string, }
  | { "type": "eval_offer" }
  | { "type": "cell", id: string, code: string, title?: string, reset: boolean, typed: boolean, }
  | { "type": "cell_poll", id: string, }
  | { "type": "cell_aborted", id: string, }
  | { "type": "spawning", call_id: string, fork: boolean, }
  | { "type": "decide", query: string, }
  | { "type": "agent_started", agent_id: string, call_id: string, description: string, agent_type: string, model: string, }
  | { "type": "measured", model: string, cwd?: string, gauges: Gauges, }
  | { "type": "command", name: string, args: string, }
  | { "type": "control", key: string, value?: string, }
  | { "type": "done", ticket: number, result: CallResult, };

export type Level = "low" | "medium" | "high" | "xhigh" | "max";

export type Message = { role: string, text: string, calls: Array<MessageCall>, results: Array<MessageResult>, has_image: boolean, };

export type MessageCall = { id: string, tool: string, input_length: number, };

export type MessageResult = { id: string, text: string, };

export type Numbered = { number: number, session_id: string, event: HostEvent, };

export type Part = { "type": "text", text: string, color: string | null, dim: boolean, }
  | { "type": "button", key: string, label: string, }
  | { "type": "field", key: string, placeholder: string, };

export type Push = { "type": "ready", socket: string, token: string, pid: number, commands: Array<Command>, }
  | { "type": "call", ticket: number, key: string | null, call: HostCall, }
  | { "type": "notice", text: string, }
  | { "type": "draw", surfaces: Surfaces, }
  | { "type": "remember", memory: string, };

export type Quota = { kind: string, percent_used: number, resets_at?: string, };

export type Refusal = { error: string, };

export type Replacement = { message: number, result_id: string, text: string, };

export type Response = { "type": "answer", answer: Answer, }
  | { "type": "pending", ticket: number, within_ms: number, };

export type Surfaces = { status: string | null, band: Array<Array<Part>>, pane: Array<Array<Part>>, wants_prose: boolean, wants_permissions: boolean, spares_calls: boolean, spared_tools: Array<string>, };

export type Usage = { input: number, output: number, cache_write: number, cache_read: number, };
