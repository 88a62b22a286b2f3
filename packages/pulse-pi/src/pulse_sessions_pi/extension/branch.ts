// Turns the active branch into a request for `pulse analyze`. `entries.py` follows the same rules for files.
import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";

const TAIL_CHARACTERS = 512 << 10;
const TAIL_MESSAGES = 400;
const SCRIPT_OUTPUT = "\nOutput:\n";

interface Message {
  id: string;
  parent_id: string | null;
  timestamp: string;
  role: "user" | "assistant" | "tool" | "other";
  content: string;
  event?: "interrupt" | "provider_error" | "compaction";
  tool_calls?: { id: string; name: string; arguments: unknown }[];
  tool_call_id?: string;
  tool_name?: string;
  tool_error?: boolean;
  outcome?: "ok";
}

/** The last entry of the conversation. The leaf will not do, as each entry that Pulse adds moves it. */
export function revisionOf(branch: SessionEntry[]): string | undefined {
  const spoken = ["user", "assistant", "toolResult"];
  return branch.findLast((entry) => entry.type === "message" && spoken.includes(entry.message.role))?.id;
}

export function requestFor(ctx: ExtensionContext, branch: SessionEntry[]) {
  const replies = branch.flatMap((e) => (e.type === "message" && e.message.role === "assistant" ? [e.message] : []));
  const usual = commonest(replies, (reply) => reply.model);
  return {
    schema_version: 1,
    harness: "pi",
    session_id: ctx.sessionManager.getSessionId(),
    session_file: ctx.sessionManager.getSessionFile(),
    branch_leaf_id: branch.at(-1)?.id ?? null,
    provider: usual?.provider ?? ctx.model?.provider,
    model: usual?.model ?? ctx.model?.id,
    cwd: ctx.cwd,
    cost_usd: replies.reduce((sum, reply) => sum + (reply.usage?.cost?.total ?? 0), 0) || null,
    messages: branch.flatMap(messagesOf),
  };
}

/** The end of the branch, so that a live check costs the same however long the session is. */
export function tailOf(branch: SessionEntry[]): SessionEntry[] {
  let start = branch.length;
  for (let size = 0; start > 0 && size < TAIL_CHARACTERS && branch.length - start < TAIL_MESSAGES; ) {
    size += JSON.stringify(messagesOf(branch[--start]!)).length;
  }
  return branch.slice(start);
}

function messagesOf(entry: SessionEntry): Message[] {
  const base = { id: entry.id, parent_id: entry.parentId, timestamp: entry.timestamp };
  const note = (content: string, event?: Message["event"]): Message => ({ ...base, role: "other", content, event });
  if (entry.type === "compaction") return [note(entry.summary, "compaction")];
  if (entry.type === "custom_message") return [note(textOf(entry.content))];
  if (entry.type !== "message") return [];
  const message = entry.message;
  if (message.role === "user") return [{ ...base, role: "user", content: typedWords(textOf(message.content)) }];
  if (message.role === "toolResult") {
    const result = (id: string, name: string, content: string, failed: boolean): Message => {
      const verdict = failed ? { tool_error: true } : { tool_error: false, outcome: "ok" as const };
      return { ...base, role: "tool", content, tool_call_id: id, tool_name: name, ...verdict };
    };
    const text = textOf(message.content);
    const own = result(message.toolCallId, message.toolName, text, message.isError);
    const nested = message.nestedCalls?.calls ?? [];
    if (!nested.length) return [own];
    // The calls that the tool made itself come first. Pi keeps their errors but not their output.
    const tool_calls = nested.map((c) => ({ id: c.id, name: c.name, arguments: c.arguments ?? { unrecorded: c.id } }));
    const output = nested.length === 1 ? text.split(SCRIPT_OUTPUT).slice(1).join(SCRIPT_OUTPUT) : "";
    const finished = nested.filter((call) => call.status !== "unfinished");
    const results = finished.map((call) => result(call.id, call.name, call.error || output, call.status === "error"));
    return [{ ...base, role: "assistant", content: "", tool_calls }, ...results, own];
  }
  if (message.role !== "assistant") return [];
  const content = textOf(message.content);
  const tool_calls = (Array.isArray(message.content) ? message.content : []).flatMap((block) =>
    block.type === "toolCall" ? [{ id: block.id, name: block.name, arguments: block.arguments }] : [],
  );
  const messages: Message[] = content || tool_calls.length ? [{ ...base, role: "assistant", content, tool_calls }] : [];
  if (message.stopReason === "aborted") messages.push(note("The user interrupted the turn.", "interrupt"));
  if (message.stopReason === "error") {
    messages.push(note(message.errorMessage || "The model call failed.", "provider_error"));
  }
  return messages;
}

function textOf(content: string | readonly { type: string; text?: string }[] | undefined): string {
  if (typeof content === "string") return content;
  return (content ?? []).flatMap((block) => (block.type === "text" && block.text ? [block.text] : [])).join("\n");
}

/** Pi pastes a skill before the person's words. */
function typedWords(text: string): string {
  const skill = /^<skill name="([^"]{0,100})/.exec(text)?.[1];
  if (skill === undefined || !text.includes("</skill>")) return text;
  return text.split("</skill>").at(-1)!.trim() || `/skill:${skill}`;
}

function commonest<Item>(items: Item[], keyOf: (item: Item) => string): Item | undefined {
  return [...Map.groupBy(items, keyOf).values()].sort((a, b) => b.length - a.length)[0]?.[0];
}
