// Lets claude-mods-tui choose the effort of each message in OpenCode. It only asks the binary, and after any error the
// request stays as it was.

import type { Hooks, PluginInput } from "@opencode-ai/plugin";

const BINARY: string = "claude-mods-tui";
const PATIENCE_MS = 2000;
/** The options by which a config sets an effort of its own. */
const EFFORT_OPTIONS = ["reasoningEffort", "effort", "thinking", "thinkingConfig", "reasoning"];

type Options = Record<string, unknown>;
type Question = { session_id: string; prompt: string; cwd: string; conversation?: unknown; explicit?: string };
type Answer = { variant: string | null; model: string | null; conversation: unknown };
type Message = { id: string; question: Question; answer?: Promise<Answer | undefined> };

async function ask(question: Question & { variants?: string[] }): Promise<Answer | undefined> {
  try {
    const stdin = new Blob([JSON.stringify(question)]);
    const child = Bun.spawn([BINARY, "opencode-hook"], {
      stdin,
      stderr: "ignore",
      timeout: PATIENCE_MS,
      killSignal: "SIGKILL",
    });
    // The answer comes in one piece, and before the binary writes its log, which may be slow.
    const piece = await Promise.race([child.stdout.getReader().read(), Bun.sleep(PATIENCE_MS)]);
    return piece ? JSON.parse(new TextDecoder().decode(piece.value)) : undefined;
  } catch {
    return undefined;
  }
}

function merged(base: unknown, over: unknown): unknown {
  const isTable = (value: unknown): value is Options => value?.constructor === Object;
  if (!isTable(base) || !isTable(over)) return over;
  return {
    ...base,
    ...Object.fromEntries(Object.entries(over).map(([key, value]) => [key, merged(base[key], value)])),
  };
}

async function server({ directory }: PluginInput): Promise<Hooks> {
  /** By session. */
  const latest = new Map<string, Message>();
  /** The effort that the config gives each agent. */
  const configured = new Map<string, string | undefined>();
  return {
    "chat.message": async ({ sessionID, variant }, { message, parts }) => {
      const prompt = parts.flatMap((part) => (part.type === "text" && !part.synthetic ? [part.text] : [])).join("\n");
      const picked = [variant, (message.model as { variant?: string }).variant].find(
        (name) => name && name !== "default",
      );
      const explicit = picked ?? configured.get(message.agent);
      const conversation = (await latest.get(sessionID)?.answer)?.conversation;
      const question = { session_id: sessionID, prompt, cwd: directory, conversation, explicit };
      latest.set(sessionID, { id: message.id, question });
      const [providerID, ...model] = (await ask(question))?.model?.split("/") ?? [];
      if (providerID && model.length > 0) message.model = { providerID, modelID: model.join("/") };
    },
    "chat.params": async ({ sessionID, agent, message, model }, output) => {
      const known = latest.get(sessionID);
      // A title or a summary is another agent's request about the same message.
      if (known?.id !== message.id || agent !== message.agent) return;
      const variants = (model as { variants?: Record<string, Options> }).variants ?? {};
      const explicit = known.question.explicit ?? effortIn(model.options);
      known.answer ??= ask({ ...known.question, explicit, variants: Object.keys(variants) });
      const variant = variants[(await known.answer)?.variant ?? ""];
      if (variant) Object.assign(output.options, merged(output.options, variant));
    },
    config: async (config) => {
      for (const [name, agent] of Object.entries(config.agent ?? {})) {
        configured.set(name, effortIn({ ...agent, ...(agent?.options as Options) }));
      }
    },
  };
}

function effortIn(options: Options | undefined): string | undefined {
  const value = EFFORT_OPTIONS.map((name) => options?.[name]).find((value) => value !== undefined);
  return value === undefined || typeof value === "string" ? value : "custom";
}

export default { id: "claude-mods", server };
