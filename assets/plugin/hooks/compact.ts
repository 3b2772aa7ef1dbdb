// Turns a conversation into what the companion needs to compact it, and applies its answer.

import type { SessionCompactResult, SessionMessage } from "claude-code";
import type { CompactAnswer, Message } from "./protocol.ts";

export function outline(message: SessionMessage): Message {
  const results = message.toolResults ?? [];
  return {
    role: message.role,
    text: message.text,
    calls: message.toolUses.map((use) => ({
      id: use.tool_use_id,
      tool: use.tool,
      input_length: JSON.stringify(use.input).length,
    })),
    results: results.map((result) => ({ id: result.tool_use_id, text: result.text })),
    has_image: results.some((result) =>
      /"type":"(image|document|pdf)"|"isImage":true/.test(JSON.stringify(result.result) ?? ""),
    ),
  };
}

/** Nothing when the answer leaves it to Claude Code. A message that keeps its handle stays exactly as it was. */
export function apply(answer: CompactAnswer, messages: readonly SessionMessage[]): SessionCompactResult | undefined {
  if (answer.deny !== null) return { skip: answer.deny };
  if (answer.tokens === null) return undefined;
  const [tokensBefore, tokensAfter] = answer.tokens;
  if (answer.text !== null)
    return { messages: [{ role: "user", text: answer.text, toolUses: [] }], tokensBefore, tokensAfter };
  const shaken = messages.map((message, index): SessionMessage => {
    const own = answer.replacements.filter((replacement) => replacement.message === index);
    if (own.length === 0) return message;
    const toolResults = (message.toolResults ?? []).map(({ tool_use_id, text, isError }) => ({
      tool_use_id,
      isError,
      text: own.find((replacement) => replacement.result_id === tool_use_id)?.text ?? text,
    }));
    return { role: message.role, text: message.text, toolUses: [], toolResults };
  });
  // Thinking is bound to all that came before it, and the service refuses it behind a result that was rewritten.
  return { messages: shaken.filter((message) => !isThinking(message)), tokensBefore, tokensAfter };
}

/** Each block of a response is a message of its own here, and a thinking block shows nothing of itself. */
function isThinking(message: SessionMessage): boolean {
  return message.role === "assistant" && message.text === "" && message.toolUses.length === 0;
}
