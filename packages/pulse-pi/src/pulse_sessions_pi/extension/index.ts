// Pulse inside Pi. It reads the active branch through Pi's API and leaves all judging to the `pulse` program.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { Analyses } from "./analyses.ts";
import { registerCommand } from "./command.ts";
import { registerHooks } from "./hooks.ts";

export default function (pi: ExtensionAPI): void {
  const analyses = new Analyses(pi);
  registerCommand(pi, analyses);
  registerHooks(pi, analyses);
  pi.registerTool({
    name: "pulse_analyze",
    label: "Pulse",
    description: "Score this session so far and list its problems, each with evidence and advice. Runs locally.",
    parameters: Type.Object({}),
    async execute(_id, _parameters, signal, _onUpdate, ctx) {
      const { card, result } = await analyses.preview(ctx, signal);
      return { content: [{ type: "text", text: card }], details: result };
    },
  });
}
