// Tells the companion the session's model, folder and gauges, and where its context is compacted.

import type { SessionUsage } from "claude-code";
import type { Host } from "./host.ts";
import type { Gauges, HostEvent } from "./protocol.ts";

export class Meter {
  private readonly host: Host;
  private readonly tell: (event: HostEvent) => void;
  /** Where this model's context is compacted. Asking takes time, so that is done once, and again after a command. */
  private compaction: { model: string; at?: number } | undefined;

  constructor(host: Host, tell: (event: HostEvent) => void) {
    this.host = host;
    this.tell = tell;
  }

  async measure(): Promise<void> {
    const [model, usage, cwd] = await Promise.all([this.host.model(), this.host.usage(), this.host.root()]);
    const known = this.compaction?.model === model ? this.compaction : undefined;
    this.tell({ type: "measured", model, cwd, gauges: gaugesOf(usage, known?.at) });
    const tokens = usage.context.tokens ?? 0;
    // A context that has passed the point shows that it has moved.
    const hasMoved = known?.at !== undefined && tokens > known.at;
    if (tokens > 0 && (known === undefined || hasMoved)) void this.findCompactionPoint(model);
  }

  async turnStarted(): Promise<void> {
    if (this.compaction === undefined) await this.findCompactionPoint(await this.host.model());
  }

  forgetCompactionPoint(): void {
    this.compaction = undefined;
  }

  private async findCompactionPoint(model: string): Promise<void> {
    this.compaction = { model };
    const usage = await this.host.usage({ breakdown: "summary" }).catch(() => undefined);
    if (usage === undefined) return;
    const at = usage.context.breakdown?.autoCompactThreshold ?? usage.context.breakdown?.rawMaxTokens;
    this.compaction = { model, at };
    this.tell({ type: "measured", model, gauges: gaugesOf(usage, at) });
  }
}

function gaugesOf(usage: SessionUsage, compactsAt: number | undefined): Gauges {
  return {
    compacts_at: compactsAt,
    context_tokens: usage.context.tokens,
    context_window: usage.context.window,
    cost_usd: usage.cost?.usd,
    cache_expires: usage.promptCache?.expiresAt && Math.round(usage.promptCache.expiresAt),
    quotas: usage.rateLimits.map((it) => ({ kind: it.kind, percent_used: it.percentUsed, resets_at: it.resetsAt })),
  };
}
