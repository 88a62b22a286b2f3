// The /pulse command.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type Analyses, type Choices, DEEP_TIMEOUT_MS, type Verdict } from "./analyses.ts";
import { reasonOf, runPulse } from "./program.ts";

const TASK_TYPES = ["brainstorm", "writing", "coding", "research", "service", "chat"];
const VERDICTS = new Map<string, Verdict>([
  ["useful", "useful"],
  ["+", "useful"],
  ["not-useful", "not-useful"],
  ["-", "not-useful"],
  ["yes", "yes"],
  ["no", "no"],
]);
const HOW_TO_RATE = "Was this useful? /pulse + or /pulse -    Problem solved? /pulse yes or /pulse no";
const USAGE = `/pulse                     Score this branch
/pulse ID                  Score another session
/pulse deep                Also ask the judge model
/pulse TYPE                Score as ${TASK_TYPES.join(", ")}
/pulse useful, not-useful  Rate the analysis (or + and -)
/pulse yes, no             Say whether your problem was solved
/pulse trends, models      The latest scores; the models compared`;

export function tell(ctx: ExtensionContext, text: string, level: "info" | "warning" | "error" = "info"): void {
  if (ctx.hasUI) ctx.ui.notify(text, level);
  else console.error(text);
}

export function registerCommand(pi: ExtensionAPI, analyses: Analyses): void {
  /** Set by `/pulse ID`: a rating is for that session until this one moves on or is analysed. */
  let otherSession: string | undefined;
  const forget = () => void (otherSession = undefined);
  pi.on("agent_start", forget);
  pi.on("session_start", forget);
  pi.on("session_tree", forget);

  async function answer(words: string[], ctx: ExtensionContext): Promise<string> {
    const only = words.length === 1 ? words[0]!.toLowerCase() : "";
    const verdict = VERDICTS.get(only);
    if (verdict && otherSession) return printed(["rate", verdict, `--session=${otherSession}`], ctx);
    if (verdict) return analyses.rate(ctx, verdict);
    if (only === "trends" || only === "models") return history(only, ctx);
    const { choices, rest } = parse(words);
    if (only === "help" || rest.length > 1 || rest[0]?.startsWith("-")) return USAGE;
    forget();
    if (rest[0] && !ctx.sessionManager.getSessionId().startsWith(rest[0])) return scoreOther(rest[0], choices, ctx);
    const { card, result, notices } = await analyses.record(ctx, "command", choices).catch(async (error) => {
      if (!choices.deep) throw error;
      const plain = await analyses.record(ctx, "command", { ...choices, deep: false });
      return { ...plain, notices: `Scored without the judge: ${reasonOf(error)}` };
    });
    return [card, notices, result.status === "ok" && HOW_TO_RATE].filter(Boolean).join("\n\n");
  }

  async function scoreOther(id: string, { deep, taskType }: Choices, ctx: ExtensionContext): Promise<string> {
    const flags = [...(deep ? ["--deep"] : []), ...(taskType ? [`--task-type=${taskType}`] : [])];
    const card = await printed([`--session=${id}`, ...flags], ctx, deep ? DEEP_TIMEOUT_MS : undefined);
    otherSession = id;
    return card;
  }

  async function history(table: string, ctx: ExtensionContext): Promise<string> {
    const { useful, solved } = analyses.ratings(ctx);
    const input = {
      session_id: ctx.sessionManager.getSessionId(),
      analyses: analyses.onBranch(ctx).slice(-20),
      useful: useful && useful === "useful",
      solved: solved && solved === "yes",
    };
    return (await runPulse(["pi", "history", table], { cwd: ctx.cwd, input })).output;
  }

  pi.registerCommand("pulse", {
    description: "Score this session, rate the analysis, or show trends (/pulse help)",
    getArgumentCompletions: (prefix) =>
      [...VERDICTS.keys(), "trends", "models", "deep", ...TASK_TYPES, "help"]
        .filter((word) => prefix && word !== prefix && word.startsWith(prefix))
        .map((word) => ({ value: word, label: word })),
    handler: async (args, ctx) => {
      try {
        tell(ctx, await answer(args.split(/\s+/).filter(Boolean), ctx));
      } catch (error) {
        tell(ctx, `Pulse: ${reasonOf(error)}`, "error");
      }
    },
  });
}

async function printed(args: string[], ctx: ExtensionContext, timeoutMs?: number): Promise<string> {
  const { output, notices } = await runPulse(args, { cwd: ctx.cwd, timeoutMs });
  return [output, notices].filter(Boolean).join("\n\n");
}

function parse(words: string[]): { choices: Choices; rest: string[] } {
  const choices: Choices = {};
  const rest = [];
  for (const word of words) {
    const plain = word.toLowerCase().replace(/^--(task-type=?)?/, "");
    if (plain === "deep") choices.deep = true;
    else if (TASK_TYPES.includes(plain)) choices.taskType = plain;
    else if (plain) rest.push(word);
  }
  return { choices, rest };
}
