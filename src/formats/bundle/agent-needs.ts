// A subagent has only those of its parent's permissions that its plugin has too.
import { permissionProblem } from "../../policy/index.js";
import type { Need } from "../needs.js";
import { connectionsOfCommand } from "../programs/network.js";
import type { DeclaredAgent } from "../subagents.js";
import { toolsMeant } from "../tool-names.js";
import type { Workflow } from "./workflow-file.js";

const BY_TOOL = {
  write_file: ["fs:write", "writes files"],
  edit_file: ["fs:write", "writes files"],
  run_command: ["shell", "runs commands"],
  web_fetch: ["net:*", "uses the web"],
  web_search: ["net:*", "uses the web"],
  task: ["subagent", "starts subagents"],
} as const;

/** A line of code, or a span of it, that starts with a command of GitHub's. */
const RUNS_GH = /(^[ \t]*|`|\$\()gh (api|pr|issue|run|repo|release|search|workflow) /m;

/**
 * What the manifest declares for its tools. A single host is left out: declared, it would be given
 * without a grant, and to the bundle's programs too.
 */
export function toolNeeds(agent: DeclaredAgent): Need[] {
  return usedByTools(agent).filter(({ permission }) => !/^net:(?!\*$)/.test(permission));
}

function usedByTools({ name, tools, disallowedTools = [] }: DeclaredAgent): Need[] {
  const known = Object.keys(BY_TOOL);
  const barred = disallowedTools.flatMap((entry) => toolsMeant(entry, known));
  const used = (tools ?? known).flatMap((entry) =>
    Object.entries(BY_TOOL)
      .filter(([tool]) => toolsMeant(entry, known).includes(tool) && !barred.includes(tool))
      .map(([, [permission, act]]) => ({ permission: narrowed(permission, entry), act })),
  );
  return [{ permission: "fs:read", act: "reads files" }, ...used].map(({ permission, act }) => ({
    permission,
    reason: `the agent ${name} ${tools ? act : "lists no tools, so it has them all"}`,
  }));
}

/** All that its tools use, and the hosts that its commands connect to. */
export function agentNeeds(agent: DeclaredAgent): Need[] {
  const own = usedByTools(agent);
  const commands = own.flatMap(({ permission }) => {
    if (permission === "shell") return RUNS_GH.test(agent.prompt) ? ["gh"] : [];
    return permission.startsWith("shell:") ? [permission.slice("shell:".length)] : [];
  });
  const hosts = commands.flatMap((command) =>
    connectionsOfCommand(command.split(" ")).map(({ program, ...need }) => ({
      ...need,
      reason: `the agent ${agent.name} runs ${program}`,
    })),
  );
  return [...own, ...hosts];
}

/** What the bundle's own agents need is counted with those. */
export function workflowNeeds({ name, usesGeneralAgent }: Workflow): Need[] {
  const who = `the workflow ${name} starts subagents`;
  const all = usesGeneralAgent ? Object.values(BY_TOOL).map(([permission]) => permission) : [];
  return [...new Set(["subagent", "fs:read", ...all])].map((permission) => ({
    permission,
    reason: permission === "subagent" || !usesGeneralAgent ? who : `${who} that have every tool`,
  }));
}

/** `Bash(git diff:*)` needs only that command, and `WebFetch(domain:example.org)` that host. */
function narrowed(permission: string, entry: string): string {
  const rule = /\((.*)\)/s.exec(entry)?.[1]?.trim() ?? "";
  const words = rule.replace(/:\*$/, "").split(/\s+/);
  const unfixed = words.findIndex((word) => !/^[\w@./:=+-]+$/.test(word));
  const leading = words.slice(0, unfixed < 0 ? undefined : unfixed).join(" ");
  const host = /^domain:(.+)/.exec(rule)?.[1];
  if (permission === "shell" && leading) return `shell:${leading}`;
  return permission === "net:*" && host && !permissionProblem(`net:${host}`)
    ? `net:${host}`
    : permission;
}
