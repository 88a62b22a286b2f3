// Analyses and their ratings, kept as entries of the branch in hermes-pulse's shapes and in Pulse's own store.
import { randomUUID } from "node:crypto";
import type { ExtensionAPI, ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { requestFor, revisionOf } from "./branch.ts";
import { log, reasonOf, runPulse } from "./program.ts";

export const DEEP_TIMEOUT_MS = 600_000;
const IN_WORDS = { useful: "useful", "not-useful": "not useful", yes: "solved", no: "not solved" };
const QUESTIONS = { useful: ["useful", "not-useful"], solved: ["yes", "no"] };

export type Verdict = keyof typeof IN_WORDS;

interface Result {
  status: "ok" | "insufficient_data";
  score: number;
  task_type: string;
}

interface Analysis {
  schemaVersion: 1;
  analysisId: string;
  sessionId: string;
  branchLeafId: string | null;
  sourceEntryId: string;
  timestamp: string;
  result: Result;
  trigger: "command" | "automatic";
}

interface Feedback {
  schemaVersion: 1;
  /** The `sourceEntryId` of the analysis. */
  analysisEntryId: string;
  kind: Verdict;
  timestamp: string;
}

export interface Choices {
  deep?: boolean;
  taskType?: string;
}

interface Occasion {
  /** The user asked to see it, so it becomes the session that a bare `pulse rate` rates. */
  asked?: boolean;
  signal?: AbortSignal;
}

export class Analyses {
  /** The analysis that Pulse's store holds for this session. It keeps one, whatever the branch. */
  private stored: string | undefined;

  constructor(private readonly pi: ExtensionAPI) {}

  /** This session's analyses on the active branch, oldest first. A fork's copies belong to another session. */
  onBranch(ctx: ExtensionContext): Analysis[] {
    const sessionId = ctx.sessionManager.getSessionId();
    return entriesOf<Analysis>(ctx, "pulse:analysis").filter((each) => each.sessionId === sessionId && each.result);
  }

  async record(ctx: ExtensionContext, trigger: Analysis["trigger"], choices: Choices = {}) {
    const branch = ctx.sessionManager.getBranch();
    const sourceEntryId = revisionOf(branch);
    if (!sourceEntryId) throw new Error("there is nothing to analyse yet");
    const answer = await this.analyse(ctx, branch, choices, { asked: trigger === "command" });
    const now = ctx.sessionManager.getBranch();
    const last = this.onBranch(ctx).at(-1);
    if (last?.sourceEntryId === sourceEntryId && outcomeOf(last.result) === outcomeOf(answer.result)) {
      this.stored = last.analysisId;
    } else if (now.some((entry) => entry.id === sourceEntryId)) {
      // Otherwise the user has moved to another branch meanwhile, which must not get this one's analysis.
      this.stored = randomUUID();
      this.pi.appendEntry<Analysis>("pulse:analysis", {
        schemaVersion: 1,
        analysisId: this.stored,
        sessionId: ctx.sessionManager.getSessionId(),
        branchLeafId: branch.at(-1)?.id ?? null,
        sourceEntryId,
        timestamp: new Date().toISOString(),
        result: answer.result,
        trigger,
      });
    }
    return answer;
  }

  /** An analysis for the agent's own eyes, which adds no entry. */
  preview(ctx: ExtensionContext, signal?: AbortSignal) {
    return this.analyse(ctx, ctx.sessionManager.getBranch(), {}, { signal });
  }

  /** The ratings that stand on the active branch. */
  ratings(ctx: ExtensionContext): Partial<Record<keyof typeof QUESTIONS, Verdict>> {
    const rated = new Set(this.onBranch(ctx).map((analysis) => analysis.sourceEntryId));
    const given = entriesOf<Feedback>(ctx, "pulse:feedback").filter((each) => rated.has(each.analysisEntryId));
    const answerTo = (verdicts: string[]) => given.findLast((each) => verdicts.includes(each.kind))?.kind;
    return { useful: answerTo(QUESTIONS.useful), solved: answerTo(QUESTIONS.solved) };
  }

  async rate(ctx: ExtensionContext, verdict: Verdict): Promise<string> {
    const analysis = this.onBranch(ctx).at(-1);
    if (!analysis) return "This branch has no analysis to rate. Run /pulse first.";
    if (analysis.result.status !== "ok") return "This branch was too short to score, so it has no analysis to rate.";
    const question = QUESTIONS.useful.includes(verdict) ? "useful" : "solved";
    const what = question === "useful" ? "this analysis" : "this session";
    const earlier = this.ratings(ctx)[question];
    if (earlier) {
      // Pulse's store may have missed it the first time, and ignores it if not.
      if (earlier === verdict) await this.teach(ctx, analysis, verdict).catch((error) => log("rating", error));
      const rule = earlier === verdict ? "It counts once." : "A rating cannot be changed.";
      return `You already rated ${what} as ${IN_WORDS[earlier]}. ${rule}`;
    }
    // The entry comes first, so that the rating is kept even if `pulse` cannot run.
    this.pi.appendEntry<Feedback>("pulse:feedback", {
      schemaVersion: 1,
      analysisEntryId: analysis.sourceEntryId,
      kind: verdict,
      timestamp: new Date().toISOString(),
    });
    const learning = await this.teach(ctx, analysis, verdict).catch(
      (error) => ` It is kept on this branch, but Pulse cannot learn from it until you repeat it: ${reasonOf(error)}`,
    );
    return `Rated ${what} as ${IN_WORDS[verdict]}.${learning}`;
  }

  private async teach(ctx: ExtensionContext, analysis: Analysis, verdict: Verdict): Promise<string> {
    if (this.stored !== analysis.analysisId) {
      const branch = ctx.sessionManager.getBranch();
      const analysed = branch.slice(0, branch.findIndex((entry) => entry.id === analysis.sourceEntryId) + 1);
      await this.analyse(ctx, analysed, { taskType: analysis.result.task_type });
      this.stored = analysis.analysisId;
    }
    const args = ["rate", verdict, `--session=${analysis.sessionId}`, "--harness=pi", "--json"];
    const { status, votes } = JSON.parse((await runPulse(args, { cwd: ctx.cwd, mayRefuse: true })).output);
    if (status !== "recorded") return " Pulse learns from a session once, and this one had been rated before.";
    return votes.length ? ` Counted for: ${votes.join(", ")}.` : "";
  }

  private async analyse(ctx: ExtensionContext, branch: SessionEntry[], choices: Choices, occasion: Occasion = {}) {
    const { asked, signal } = occasion;
    const args = ["analyze", asked ? "--remember" : "--background", "--card"];
    if (choices.deep) args.push("--deep");
    if (choices.taskType) args.push(`--task-type=${choices.taskType}`);
    this.stored = undefined;
    const input = { ...requestFor(ctx, branch), running: !ctx.isIdle() };
    const timeoutMs = choices.deep ? DEEP_TIMEOUT_MS : undefined;
    const { output, notices } = await runPulse(args, { cwd: ctx.cwd, input, timeoutMs, signal });
    const { card, ...result } = JSON.parse(output) as Result & { card: string };
    return { card, result, notices };
  }
}

/** Equal for two analyses of the same messages that came out the same. */
function outcomeOf(result: Result): string {
  return JSON.stringify({ ...result, branch_leaf_id: null });
}

function entriesOf<Data extends { schemaVersion: 1 }>(ctx: ExtensionContext, customType: string): Data[] {
  return ctx.sessionManager
    .getBranch()
    .flatMap((entry) => (entry.type === "custom" && entry.customType === customType ? [entry.data as Data] : []))
    .filter((data) => data?.schemaVersion === 1);
}
