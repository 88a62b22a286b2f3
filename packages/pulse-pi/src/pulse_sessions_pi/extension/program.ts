// Runs the `pulse` program. `pi.exec` will not do, as it cannot feed stdin.
import { spawn } from "node:child_process";
import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const TIMEOUT_MS = 30_000;
const MAX_OUTPUT_CHARACTERS = 64 << 20;
const MAX_LOG_BYTES = 256 << 10;
const ASK_FOR_WHOLE = /^whole\r?\n/;

/** What `pulse pi install` wrote beside this file. After `pi install` there is none. */
function installed(): { command?: string[]; nudge?: boolean } {
  try {
    return JSON.parse(readFileSync(join(dirname(fileURLToPath(import.meta.url)), "pulse-install.json"), "utf8")) ?? {};
  } catch {
    return {};
  }
}

const config = installed();

export function switchedOn(variable: string): boolean | undefined {
  const value = process.env[variable]?.trim();
  return value ? /^(1|true|yes|on)$/i.test(value) : undefined;
}

export const nudging = switchedOn("PULSE_NUDGE") ?? config.nudge === true;

export interface Run {
  cwd: string;
  input?: unknown;
  /** The whole request, sent only if the program asks for it. */
  whole?: () => unknown;
  timeoutMs?: number;
  signal?: AbortSignal;
  /** Exit code 1 with a result on stdout is an answer too. */
  mayRefuse?: boolean;
}

export function runPulse(args: string[], run: Run): Promise<{ output: string; notices: string }> {
  const chosen = process.env.PULSE_EXECUTABLE;
  const [program = "pulse", ...first] = chosen ? [chosen] : (config.command ?? []);
  const timeoutMs = run.timeoutMs ?? TIMEOUT_MS;
  return new Promise((resolve, reject) => {
    const child = spawn(program, [...first, ...args], { cwd: run.cwd, signal: run.signal, windowsHide: true });
    let output = "";
    let notices = "";
    let whole = run.whole;
    const fail = (reason: string) => {
      clearTimeout(timer);
      child.kill("SIGKILL");
      for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
      reject(new Error(reason));
    };
    const timer = setTimeout(() => fail(`pulse gave no answer in ${timeoutMs / 1000} s`), timeoutMs);
    child.on("error", (error: NodeJS.ErrnoException) => {
      const hint = "Run `pulse pi install`, or set PULSE_EXECUTABLE to the pulse program";
      fail(error.code === "ENOENT" ? `cannot find ${program}. ${hint}` : error.message);
    });
    child.stdin.on("error", () => {}); // A program that exits early is reported by its exit code.
    child.stderr.setEncoding("utf8").on("data", (text: string) => (notices = (notices + text).slice(-4000)));
    child.stdout.setEncoding("utf8").on("data", (text: string) => {
      output += text;
      if (output.length > MAX_OUTPUT_CHARACTERS) fail("pulse printed too much");
      if (!whole || !ASK_FOR_WHOLE.test(output)) return;
      output = output.replace(ASK_FOR_WHOLE, "");
      try {
        child.stdin.end(`${JSON.stringify(whole())}\n`);
      } catch (error) {
        fail(reasonOf(error)); // Thrown from an event handler, it would end Pi.
      }
      whole = undefined;
    });
    child.on("close", (code) => {
      clearTimeout(timer);
      notices = notices.replace(/^pulse: /gm, "").trim();
      if (code === 0 || (code === 1 && run.mayRefuse && output)) resolve({ output: output.trimEnd(), notices });
      else reject(new Error(notices || `pulse exited with code ${code}`));
    });
    if (run.input !== undefined) child.stdin.write(`${JSON.stringify(run.input)}\n`);
    if (!whole) child.stdin.end();
  });
}

export function reasonOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Writes to the core's `live.log` directly, since the fault may be that `pulse` does not run. */
export function log(what: string, error: unknown): void {
  try {
    const file = join(dataFolder(), "live.log");
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    if (existsSync(file) && statSync(file).size > MAX_LOG_BYTES) renameSync(file, `${file}.1`);
    const reason = reasonOf(error).replace(/[\s\p{Cc}]+/gu, " ").slice(-500);
    appendFileSync(file, `${new Date().toISOString()} pi ${what}: ${reason}\n`, { mode: 0o600 });
  } catch {
    // There is nowhere left to say it.
  }
}

function dataFolder(): string {
  const { PULSE_HOME, LOCALAPPDATA, XDG_DATA_HOME } = process.env;
  const usual = join(homedir(), process.platform === "darwin" ? "Library/Application Support" : ".local/share");
  const base = process.platform === "win32" ? LOCALAPPDATA : XDG_DATA_HOME;
  return PULSE_HOME || join(base || usual, "pulse-sessions");
}
