import { z } from "zod";
import {
  type CommandResult,
  definePlugin,
  defineTool,
  type Shell,
  type Tool,
} from "../../../sdk/index.js";
import { RESULT_LIMIT, withoutMiddle } from "../../text/clip.js";
import { Jobs, ownerOf, plainOutput } from "./jobs.js";

const DAY = 24 * 60 * 60;
const GAP = "\n[The middle is cut. For all of it, send the output to a file in the workspace.]\n";

function runCommand(shell: Shell, jobs: Jobs, defaultTimeout: number): Tool {
  const longest = Math.max(DAY, defaultTimeout);
  return defineTool({
    name: "run_command",
    description:
      "Run a shell command in the workspace. Each call is a new shell with no input, " +
      "and all that it starts ends with it.",
    input: z.strictObject({
      command: z.string().min(1),
      timeout: z
        .number()
        .positive()
        .max(longest)
        .optional()
        .describe(`Seconds. Default: ${defaultTimeout}`),
      background: z.boolean().optional().describe("Keep it running as a job, as for a server"),
    }),
    permissions: ({ command }) => [`shell:${command}`],
    // The command's own timeout comes first, since it keeps the output.
    timeout: longest + 10,
    async run({ command, timeout, background }, call) {
      if (background) {
        const id = await jobs.start(ownerOf(call), command, timeout);
        return `Started job ${id}. Follow it with tail_job, and end it with kill_job.`;
      }
      const seconds = timeout ?? defaultTimeout;
      const result = await shell.run(command, { timeout: seconds, signal: call.signal });
      const output = outputOf(result);
      if (result.timedOut) {
        const advice = "Give a longer timeout, or set background.";
        throw new Error(`The command timed out after ${seconds} s. ${advice}\n${output}`);
      }
      if (result.exitCode === null) throw new Error(`A signal ended the command.\n${output}`);
      if (result.exitCode !== 0) throw new Error(`Exit code ${result.exitCode}\n${output}`);
      return output;
    },
  });
}

function outputOf(result: CommandResult): string {
  const stdout = plainOutput(result.stdout);
  const stderr = plainOutput(result.stderr);
  // Each stream gets half of the room, and what the other leaves.
  const beside = (other: string): number => RESULT_LIMIT - Math.min(other.length, RESULT_LIMIT / 2);
  const parts = [
    withoutMiddle(stdout, beside(stderr), GAP),
    stderr && `[stderr]\n${withoutMiddle(stderr, beside(stdout), GAP)}`,
  ];
  return parts.filter(Boolean).join("\n") || "[No output.]";
}

const LONGEST_WAIT = 600;

export default definePlugin(
  {
    name: "execution",
    version: "1.0.0",
    description: "Runs shell commands",
    permissions: ["shell"],
    config: z.strictObject({ timeout: z.number().positive().default(120) }),
  },
  ({ services: { shell }, config }) => {
    const jobs = new Jobs(shell);
    const tools = [runCommand(shell, jobs, config.timeout), tailJob(jobs), killJob(jobs)];
    return {
      toolGroups: [{ name: "execution", tools }],
      onDelete: (deleted) => jobs.delete(deleted),
    };
  },
);

function tailJob(jobs: Jobs): Tool {
  return defineTool({
    name: "tail_job",
    description: "The status and latest output of a background job.",
    input: z.strictObject({
      job_id: z.string(),
      wait: z.number().min(0).max(LONGEST_WAIT).optional().describe("Seconds to wait for its end"),
    }),
    permissions: [],
    timeout: LONGEST_WAIT + 10,
    idempotent: true,
    readOnly: true,
    async run({ job_id, wait = 0 }, call) {
      const job = jobs.find(ownerOf(call), job_id);
      await job.wait(wait, call.signal);
      return job.report();
    },
  });
}

function killJob(jobs: Jobs): Tool {
  return defineTool({
    name: "kill_job",
    description: "End a background job.",
    input: z.strictObject({ job_id: z.string() }),
    permissions: [],
    idempotent: true,
    async run({ job_id }, call) {
      const job = jobs.find(ownerOf(call), job_id);
      await job.kill();
      return job.report();
    },
  });
}
