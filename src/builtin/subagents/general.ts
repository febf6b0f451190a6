import { z } from "zod";
import { definePlugin, defineSubagent, type Subagent } from "../../sdk/index.js";

const PROMPT = `Another agent has handed you one task. Do it yourself, and nothing beyond it. Your answer is all that
the other agent will see of your work, so say what you found or changed.`;

const general = defineSubagent({
  name: "general",
  description: "Has your instructions and tools",
  factory: () => ({ prompt: PROMPT, inheritPrompt: true }),
});

const readsOnly = (name: string, modelRole: string, job: string): Subagent => ({
  name,
  description: "Reads the workspace, and changes nothing",
  modelRole,
  factory: () => ({
    prompt: `${PROMPT}\nYou can read the workspace, and change nothing. ${job}`,
    tools: ["read_file", "list_dir", "glob", "grep"],
  }),
});

/** Claude Code's own subagents, which prompts that were written for it ask for by name. */
const claudeCode = [
  { ...general, name: "general-purpose" },
  readsOnly("Explore", "fast", "Search widely, and answer with the paths and lines that matter."),
  readsOnly("Plan", "think", "Study the code, and answer with the steps and the files they touch."),
];

export default definePlugin(
  {
    name: "general",
    version: "1.0.0",
    description: "A subagent that is the agent itself, in a new thread",
    config: z.strictObject({}),
  },
  () => ({ subagents: [general, ...claudeCode] }),
);
