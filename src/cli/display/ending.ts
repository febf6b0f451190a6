import { reveal } from "../../base/text.js";
import type { Args } from "../../log/event-fields.js";
import { usageInWords } from "../../log/usage.js";
import type { RunResult } from "../../runtime/runtime.js";
import type { Pending } from "../../sdk/outcome.js";
import { EXIT, exitCodeFor } from "../exit.js";
import type { RunFlags } from "../flags.js";
import { indent, shellWord } from "./print.js";
import type { Screen } from "./screen.js";

export function exitCodeOf({ status, error }: RunResult): number {
  return error && status === "failed" ? exitCodeFor(error.code) : EXIT[status];
}

/** Says what a run cost, if it is known to have cost anything, and why it ended without an answer. */
export function showEnding(screen: Screen, { status, reason, error, usage }: RunResult): void {
  if (usage.cost || usage.partialCost) screen.line(usageInWords(usage), "dim");
  if (status === "failed") screen.line(`error: ${error?.message ?? reason}`, "red");
  else if (status === "limit") screen.line(`Limit reached: ${reason}`, "yellow");
  else if (status === "cancelled") screen.line("Cancelled.", "yellow");
  else if (status === "done" && reason) screen.line(reason, "dim");
}

/** Prints the commands that go on with the thread. */
export function showNextSteps(
  screen: Screen,
  result: Pick<RunResult, "status" | "threadId" | "pending" | "error" | "missingSecrets">,
  flags: RunFlags,
): void {
  if (result.status === "waiting") {
    for (const pending of result.pending) {
      screen.gap();
      showPending(screen, pending);
      showHowToReply(screen, pending, flags);
    }
    showMissingSecrets(screen, result, flags);
  } else if (result.status !== "done" && result.error?.code !== "input_denied") {
    screen.line(`To go on: ${commandLine(["resume", result.threadId], flags)}`, "dim");
  }
}

export function showMissingSecrets(
  screen: Screen,
  { threadId, missingSecrets: names }: Pick<RunResult, "threadId" | "missingSecrets">,
  flags: RunFlags,
): void {
  if (!names) return;
  screen.line(`The run needs ${names.join(", ")} again, since secrets are never stored.`, "yellow");
  const secret = { ...flags.secret, ...Object.fromEntries(names.map((name) => [name, ""])) };
  const resume = commandLine(["resume", threadId], { ...flags, secret });
  screen.line(`To go on, set each as an environment variable, and run: ${resume}`);
}

/** Shows a question, or a call with all its arguments: nothing that is approved goes unseen. */
export function showPending(screen: Screen, pending: Pending, args?: Args): void {
  if (pending.kind === "question") {
    screen.line(`? ${pending.question}`, "bold");
    return;
  }
  screen.line(`${pending.tool} needs approval: ${pending.reason}`, "yellow");
  for (const [name, value] of Object.entries(args ?? pending.args)) {
    const text = reveal(typeof value === "string" ? value : JSON.stringify(value));
    const shown = text.includes("\n") ? `\n${indent(text.trimEnd())}` : ` ${text}`;
    screen.line(indent(`${reveal(name)}:${shown}`));
  }
}

export function showHowToReply(screen: Screen, pending: Pending, flags: RunFlags): void {
  const { id } = pending;
  if (pending.kind === "question") {
    screen.line(`To answer: ${commandLine(["answer", id, "your answer"], flags)}`);
    return;
  }
  screen.line(`To allow: ${commandLine(["approve", id], flags)}`);
  if (pending.allowsAlways)
    screen.line("  With --always, the same is allowed for the rest of the thread.", "dim");
  screen.line(`To deny:  ${commandLine(["approve", id, "--deny"], flags)}`);
}

/** A command that a shell takes as it stands, with the config, model and secrets of this one. */
export function commandLine(
  words: readonly string[],
  { config, model, confined, secret = {} }: RunFlags,
): string {
  const flags = [...(config ? ["--config", config] : []), ...(model ? ["--model", model] : [])];
  if (confined) flags.push("--confined");
  const secrets = Object.keys(secret).flatMap((name) => ["--secret", name]);
  return ["tenon", ...words, ...flags, ...secrets].map(shellWord).join(" ");
}
