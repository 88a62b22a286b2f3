// What runs unasked: live warnings, nudges and automatic analysis. A fault here is logged and never shown.
import type { BoundaryResult, BoundaryState, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Analyses } from "./analyses.ts";
import { requestFor, revisionOf, tailOf } from "./branch.ts";
import { tell } from "./command.ts";
import { log, nudging, runPulse, switchedOn } from "./program.ts";

const TIMEOUT_MS = 1000 * (Number(process.env.PULSE_LIVE_TIMEOUT) || 5);
// One of these that worked cannot be part of a loop or of thrashing, so the agent need not wait for a check.
const LOOKING = new Set(["read", "grep", "find", "ls", "pulse_analyze"]);

export function registerHooks(pi: ExtensionAPI, analyses: Analyses): void {
  let checked: string | undefined;

  /** Shows the user's line, and gives the agent's note if there is one. */
  async function check(ctx: ExtensionContext, moment: "mid_turn" | "turn_end", nudge: boolean): Promise<string | null> {
    const branch = ctx.sessionManager.getBranch();
    if (moment === "turn_end") {
      if (checked === revisionOf(branch)) return null;
      checked = revisionOf(branch);
    }
    const tail = tailOf(branch);
    const partial = tail.length < branch.length;
    const { output } = await runPulse(["pi", "live", moment, ...(nudge ? ["--nudge"] : [])], {
      cwd: ctx.cwd,
      input: { ...requestFor(ctx, tail), partial },
      whole: partial ? () => requestFor(ctx, branch) : undefined,
      timeoutMs: TIMEOUT_MS,
    });
    const alert: { line: string | null; nudge: string | null } = JSON.parse(output);
    if (alert.line) tell(ctx, alert.line, "warning");
    return alert.nudge;
  }

  async function nudgeAt(event: BoundaryState, ctx: ExtensionContext, moment: "mid_turn" | "turn_end") {
    const content = event.outcome === "completed" && (await quietly(moment, () => check(ctx, moment, true)));
    if (!content) return undefined;
    const note = { type: "custom_message", customType: "pulse:nudge", content, display: true } as const;
    return { entries: [...event.entries, note], continue: true } satisfies BoundaryResult;
  }

  async function analyseIfNew(ctx: ExtensionContext): Promise<void> {
    // Only a success leaves an entry, so a failed analysis is tried again when the agent next settles.
    const revision = revisionOf(ctx.sessionManager.getBranch());
    if (!revision || analyses.onBranch(ctx).some((analysis) => analysis.sourceEntryId === revision)) return;
    const { result } = await analyses.record(ctx, "automatic");
    if (result.status === "ok") ctx.ui.setStatus("pulse", `Pulse ${result.score}`);
  }

  if (nudging) {
    pi.on("turn_end", (event, ctx) => {
      const matters = event.toolResults.some((result) => result.isError || !LOOKING.has(result.toolName));
      return matters ? nudgeAt(event, ctx, "mid_turn") : undefined;
    });
    pi.on("agent_before_settle", (event, ctx) => nudgeAt(event, ctx, "turn_end"));
  }
  pi.on("agent_settled", async (_event, ctx) => {
    const work = Promise.all([
      quietly("turn_end", () => check(ctx, "turn_end", false)),
      switchedOn("PULSE_AUTO_ANALYZE") && quietly("automatic analysis", () => analyseIfNew(ctx)),
    ]);
    if (ctx.mode !== "tui") await work; // A person should not wait, but a script may exit as soon as Pi settles.
  });
  pi.on("session_tree", (_event, ctx) => ctx.ui.setStatus("pulse", undefined));
}

async function quietly<Value>(what: string, work: () => Promise<Value>): Promise<Value | undefined> {
  try {
    return await work();
  } catch (error) {
    log(what, error);
    return undefined;
  }
}
