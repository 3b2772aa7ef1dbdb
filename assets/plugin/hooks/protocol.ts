// Generated from src/companion/bridge. Do not edit.

export type AgentId = string;

export type AgentInfo = { id: AgentId, description: string, status: string, };

export type Answer = unknown;

export type AnswerTo<E extends HostEvent> = E["type"] extends keyof Answers ? Answers[E["type"]] : Heard;

export type Answers = { briefing: Heard, step: StepAnswer, clearance: ClearanceAnswer, said: Heard, stream: StreamAnswer, describe: DescriptionAnswer, tool_call: ToolCallAnswer, writing: Heard, shell_edits: ShellEditsAnswer, permission: PermissionAnswer, question: QuestionAnswer, compact: CompactAnswer, read_check: ReadCheckAnswer, eval_offer: DescriptionAnswer, cell: CellAnswer, cell_poll: CellAnswer, spawning: SpawningAnswer, decide: DecideAnswer, command: CommandAnswer, };

export type Batch = { events: Array<Numbered>, asked_until?: number, };

export type CallId = string;

export type CallResult = { "type": "ok" }
  | { "type": "queued" }
  | { "type": "failed", cause: string, usage?: Usage, }
  | { "type": "output", text: string, notes: Array<string>, }
  | { "type": "sandbox", is_on: boolean, }
  | { "type": "exited", code: number | null, }
  | { "type": "agents", agents: Array<AgentInfo>, }
  | { "type": "text", text: string, usage: Usage, model: string | null, };

export type CellAnswer = { text: string | null, deny: string | null, context: Array<string>, calls: Array<CellCall>, };

export type CellCall = { ticket: Ticket, tool: string, input: unknown, };

export type CellId = string;

export type CellPollRequest = { id: CellId, };

export type CellRequest = { id: CellId, code: string, title?: string, reset: boolean, typed: boolean, };

export type ClearanceAnswer = { ask_again: boolean, stop: string | null, };

export type ClearanceRequest = { agent_id?: AgentId, model: string, };

export type Command = { name: string, description: string, hint: string, };

export type CommandAnswer = { text: string | null, open_pane: boolean, };

export type CommandRequest = { name: string, args: string, };

export type CompactAnswer = { deny: string | null, tokens: [number, number] | null, text: string | null, replacements: Array<Replacement>, };

export type CompactRequest = { automatic: boolean, instructions: string, messages: Array<Message>, };

export type DecideAnswer = { text: string | null, deny: string | null, };

export type DecideRequest = { query: string, };

export type DescriptionAnswer = { text: string | null, };

export type Gauges = { context_tokens?: number, context_window?: number, compacts_at?: number, cost_usd?: number, cache_expires?: number, quotas: Array<Quota>, };

export type Heard = Record<symbol, never>;

export type HostCall = { "op": "message", agent_id: AgentId, text: string, }
  | { "op": "submit", text: string, now: boolean, }
  | { "op": "start_agent", call_id: CallId, prompt: string, description: string, agent_type: string, model: string | null, }
  | { "op": "stop_agent", agent_id: AgentId, }
  | { "op": "abort", turn_id: TurnId, }
  | { "op": "note", agent_id: AgentId | null, text: string, }
  | { "op": "list_agents" }
  | { "op": "find_sandbox" }
  | { "op": "run_in_sandbox", argv: Array<string>, cwd: string, }
  | { "op": "stop_in_sandbox" }
  | { "op": "command", name: string, args: string, }
  | { "op": "complete", model: string, prompt: string, effort: Level | null, system: string | null, max_tokens: number, within_ms: number, }
  | { "op": "fork", prompt: string, effort: Level | null, };

export type HostEvent = { "type": "hello", cwd: string, interactive: boolean, version: string, model: string, turn_id?: TurnId, prompt_id?: string, memory?: string, successor: boolean, managed: boolean, }
  | { "type": "lost", count: number, cause: string, }
  | { "type": "missed", event: Missed, }
  | { "type": "session_started" }
  | { "type": "submitted", text: string, origin: string, }
  | { "type": "prompt", prompt_id?: string, text: string, mode?: string, }
  | { "type": "turn_started", turn_id: TurnId, text: string, prompt_id?: string, row_id?: string, }
  | { "type": "turn_ended", turn_id: TurnId, agent_id?: AgentId, reason: string, answer: string, duration_ms: number, }
  | { "type": "briefing" }
  | { "type": "step" } & StepRequest
  | { "type": "clearance" } & ClearanceRequest
  | { "type": "step_begun", agent_id?: AgentId, }
  | { "type": "step_done", agent_id?: AgentId, usage?: Usage, }
  | { "type": "said" } & SaidRequest
  | { "type": "stream" } & StreamRequest
  | { "type": "stream_cut", agent_id?: AgentId, call_id: CallId, }
  | { "type": "cut_failed", agent_id?: AgentId, cause: string, }
  | { "type": "describe" }
  | { "type": "tool_call" } & ToolCallRequest
  | { "type": "writing" } & WritingRequest
  | { "type": "written" } & Written
  | { "type": "sandbox_output", text: string, }
  | { "type": "pushed", cwd: string, }
  | { "type": "task_ended", task_id: AgentId, was_stopped: boolean, }
  | { "type": "shell_edits" } & ShellEditsRequest
  | { "type": "tool_done", call_id: CallId, agent_id?: AgentId, tool: string, read_only: boolean, denied: boolean, error?: string, left_running?: AgentId, }
  | { "type": "permission" } & PermissionRequest
  | { "type": "question" } & QuestionRequest
  | { "type": "compact" } & CompactRequest
  | { "type": "read_check" } & ReadCheckRequest
  | { "type": "eval_offer" }
  | { "type": "cell" } & CellRequest
  | { "type": "cell_poll" } & CellPollRequest
  | { "type": "cell_aborted", id: CellId, }
  | { "type": "spawning" } & SpawningRequest
  | { "type": "decide" } & DecideRequest
  | { "type": "agent_started", agent_id: AgentId, call_id: CallId, description: string, agent_type: string, model: string, }
  | { "type": "agent_not_started", call_id: CallId, }
  | { "type": "measured", model: string, cwd?: string, gauges: Gauges, }
  | { "type": "command" } & CommandRequest
  | { "type": "command_row", text: string, }
  | { "type": "control", key: string, value?: string, }
  | { "type": "done", ticket: Ticket, result: CallResult, };

export type Level = "low" | "medium" | "high" | "xhigh" | "max";

export type Message = { role: string, text: string, calls: Array<MessageCall>, results: Array<MessageResult>, has_image: boolean, };

export type MessageCall = { id: CallId, tool: string, input_length: number, };

export type MessageResult = { id: CallId, text: string, };

export type Missed = { "type": "tool_call" } & ToolCallRequest
  | { "type": "shell_edits" } & ShellEditsRequest
  | { "type": "said" } & SaidRequest;

export type Mode = "default" | "acceptEdits" | "auto" | "bypassPermissions";

export type Numbered = { number: number, session_id: string, event: HostEvent, };

export type Part = { "type": "text", text: string, color: string | null, dim: boolean, }
  | { "type": "button", key: string, label: string, }
  | { "type": "field", key: string, placeholder: string, };

export type PermissionAnswer = { allow: boolean, mode: Mode | null, deny: string | null, };

export type PermissionRequest = { agent_id?: AgentId, tool: string, input: unknown, };

export type Push = { "type": "ready", socket: string, token: string, pid: number, commands: Array<Command>, }
  | { "type": "call", ticket: Ticket, key: string | null, call: HostCall, }
  | { "type": "notice", text: string, }
  | { "type": "draw", surfaces: Surfaces, }
  | { "type": "remember", memory: string, };

export type QuestionAnswer = { answers: { [key in string]: string } | null, };

export type QuestionRequest = { call_id: CallId, agent_id?: AgentId, input: unknown, };

export type Quota = { kind: string, percent_used: number, resets_at?: string, };

export type ReadCheckAnswer = { allow: boolean, };

export type ReadCheckRequest = { path: string, };

export type Refusal = { error: string, };

export type Replacement = { message: number, result_id: CallId, text: string, };

export type Response = { "type": "answer", answer: Answer, }
  | { "type": "pending", ticket: Ticket, within_ms: number, };

export type SaidRequest = { agent_id?: AgentId, text: string, thoughts: Array<Thought>, };

export type ShellEditsAnswer = { context: Array<string>, };

export type ShellEditsRequest = { call_id: CallId, agent_id?: AgentId, command: string, diff: unknown, };

export type SpawningAnswer = { deny: string | null, model: string | null, };

export type SpawningRequest = { call_id: CallId, fork: boolean, };

export type StepAnswer = { effort: Level | null, model: string | null, };

export type StepRequest = { turn_id: TurnId, agent_id?: AgentId, model: string, effort?: string, cap?: string, summaries?: boolean, };

export type StreamAnswer = { "type": "unwatched" }
  | { "type": "clear", withheld: number, }
  | { "type": "cut", withheld: number, note: string, file: string, };

export type StreamRequest = { agent_id?: AgentId, source: string, is_call: boolean, text: string, is_first: boolean, is_last: boolean, };

export type Surfaces = { status: string | null, band: Array<Array<Part>>, pane: Array<Array<Part>>, wants_prose: boolean, cuts_prose: boolean, cuts_calls: boolean, wants_shell_edits: boolean, wants_permissions: boolean, spares_writes: boolean, spares_calls: boolean, spared_tools: Array<string>, holds_steps: boolean | null, };

export type Thought = { text: string, signature: string, };

export type Ticket = number;

export type ToolCallAnswer = { deny: string | null, context: Array<string>, without: Array<string>, };

export type ToolCallRequest = { call_id: CallId, agent_id?: AgentId, tool: string, input: unknown, };

export type TurnId = string;

export type Usage = { input: number, output: number, cache_write: number, cache_read: number, };

export type WritingRequest = { call_id: CallId, agent_id?: AgentId, cwd?: string, path?: string, overwrites: boolean, command?: string, };

export type Written = { call_id: CallId, agent_id?: AgentId, was_awaited: boolean, denied: boolean, failed: boolean, only_read: boolean, task_id?: AgentId, ran_ms?: number, original?: string, };
