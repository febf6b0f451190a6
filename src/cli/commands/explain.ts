import {
  type ExplainedChange,
  type ExplainedEnding,
  type ExplainedStep,
  type Explanation,
  growthOf,
  headingOf,
  howItEnded,
  placeChanges,
  stepsAndEndings,
  whereAndWhy,
  whereFrom,
} from "../../log/explanation.js";
import { costInWords, usageInWords } from "../../log/usage.js";
import { explain as explainLog } from "../../record/explain.js";
import { recordedEvents } from "../../runtime/recorded.js";
import { showDifference } from "../display/difference.js";
import { oneLine, printJson, printTable } from "../display/print.js";
import { Screen } from "../display/screen.js";
import type { Flags } from "../flags.js";

export async function explain(flags: Flags, thread: string): Promise<void> {
  const explanation = explainLog(await recordedEvents(thread, flags.config));
  if (flags.json) printJson(explanation);
  else show(new Screen(process.stdout), explanation, flags.verbose);
}

function show(screen: Screen, explanation: Explanation, whole?: boolean): void {
  const { threadId: root, marks, hookOrders, plugins } = explanation;
  if (hookOrders.length === 0) screen.line("No hooks were enabled.", "dim");
  for (const [index, { seq, order }] of hookOrders.entries()) {
    screen.gap();
    screen.line(
      index === 0 ? "Hooks, in running order" : `Hooks, from the run at entry ${seq} on`,
      "bold",
    );
    for (const [place, { plugin, version, hooks, why }] of order.entries()) {
      screen.line(`  ${place + 1}. ${plugin} ${version} (${hooks.join(", ")}): ${why}`);
    }
  }
  if (marks.length > 0) {
    screen.gap();
    screen.line("Marks, for the flow rule", "bold");
    for (const one of marks) screen.line(`  ${one.mark}, ${whereFrom(one, root)}`);
  }
  for (const item of stepsAndEndings(explanation)) {
    const child = item.threadId === root ? "" : ` of ${item.threadId.slice(root.length + 1)}`;
    screen.gap();
    if ("status" in item) showEnding(screen, item, child);
    else showStep(screen, item, child, whole);
  }
  const total = explanation.usage;
  if (total.inputTokens + total.outputTokens > 0) {
    screen.gap();
    screen.line(`In all: ${usageInWords(total)}`, "bold");
  }
  if (plugins.length === 0) return;
  screen.gap();
  const hasCosts = plugins.some(({ usage }) => costInWords(usage));
  const rows = plugins.map(({ plugin, changes, failures, ms, usage }) => {
    const row = [plugin, changes, failures, `${ms} ms`, usage.inputTokens + usage.outputTokens];
    return [...row.map(String), ...(hasCosts ? [costInWords(usage) ?? ""] : [])];
  });
  const headings = ["PLUGIN", "CHANGES", "FAILURES", "TIME", "TOKENS SPENT"];
  printTable(hasCosts ? [...headings, "COST"] : headings, rows);
}

function showEnding(screen: Screen, ending: ExplainedEnding, child: string): void {
  const style = ending.status === "failed" ? "red" : "yellow";
  screen.line(`Run${child} ended: ${howItEnded(ending)}`, style);
}

function showStep(screen: Screen, step: ExplainedStep, child: string, whole?: boolean): void {
  const { model, ms, usage, cacheBreak, calls } = step;
  const facts = [model, usage && usageInWords(usage), ms !== undefined && `${ms} ms`].filter(
    Boolean,
  );
  screen.line([`Step ${step.step}${child}`, ...facts].join(" · "), "bold");

  const { before, byCall, after } = placeChanges(step);
  for (const change of before) showChange(screen, change, "  ", whole);
  for (const note of step.notes ?? []) screen.line(`  ${note}`, "yellow");
  for (const fallback of step.fallbacks ?? []) screen.line(`  ${fallback}`, "yellow");
  if (cacheBreak) screen.line(`  The cached prefix broke ${whereAndWhy(cacheBreak)}.`, "yellow");
  for (const { id, tool, verdict, result, ms, decisions = [] } of calls) {
    const outcome =
      result ?? `${tool} ${verdict === "asked" ? "waits for approval" : "has no result yet"}`;
    const how = verdict === "not run" ? "not run" : ms !== undefined && `${ms} ms`;
    screen.line(`  → ${oneLine(outcome, screen.width - 16)}${how ? ` (${how})` : ""}`);
    for (const decision of decisions) screen.line(`    ${decision}`, "yellow");
    for (const change of byCall.get(id) ?? []) showChange(screen, change, "    ", whole);
  }
  for (const change of after) showChange(screen, change, "  ", whole);
}

function showChange(
  screen: Screen,
  change: ExplainedChange,
  indent: string,
  whole?: boolean,
): void {
  const { plugin, hook, patch, ms, usage, dryRun, error } = change;
  if (error !== undefined) {
    screen.line(`${indent}${plugin} · ${hook} · failed: ${error}`, "red");
    return;
  }
  const growth = growthOf(patch);
  const facts = [
    plugin,
    hook,
    dryRun && "dry run, no effect",
    `${ms} ms`,
    growth && `about ${growth > 0 ? "+" : ""}${growth} tokens`,
    usage && `spent ${usageInWords(usage)}`,
  ];
  screen.line(indent + facts.filter(Boolean).join(" · "), "cyan");
  for (const edit of patch) {
    screen.line(`${indent}  ${headingOf(edit)}`, "dim");
    showDifference(screen, edit.old, edit.new, { indent: `${indent}    `, whole });
  }
}
