// The last step of `tenon plugin update`: only code that has been accepted can be asked for its tools.
import {
  type ToolChange,
  type ToolUpdate,
  updateTools,
  withPinnedTools,
} from "../../../runtime/plugins/mcp-changes.js";
import { checkConfigs } from "../../consent.js";
import { printNote, printText } from "../../display/print.js";
import type { Screen } from "../../display/screen.js";
import type { Flags } from "../../flags.js";
import { inline } from "./review.js";

export async function reviewTools(
  flags: Flags,
  { only, except }: { only: string | undefined; except: readonly string[] },
  screen: Screen,
  ask: () => Promise<boolean>,
): Promise<ToolUpdate[]> {
  const pinned = await withPinnedTools(only, flags.config);
  const names = pinned.names.filter((name) => !except.includes(name));
  if (names.length === 0) return [];
  await checkConfigs("plugin update", [], flags);
  screen.status("Asking the MCP servers for their tools");
  const confirm = (name: string, changes: ToolChange[]): Promise<boolean> => {
    screen.clearStatus();
    screen.line(`${name}: the model would be told this.\n${changes.map(describe).join("\n")}\n`);
    return ask();
  };
  const updates = await updateTools(names, confirm, flags.config).finally(() =>
    screen.clearStatus(),
  );
  for (const { name, first, status, problem } of updates) {
    if (problem) printNote(`warning: Not every MCP server of ${name} was asked. ${problem}`);
    if (first.length > 0)
      screen.line(`${name}: pinned for the first time.\n${first.map(describe).join("\n")}\n`);
    if (flags.json) continue;
    if (status === "unchanged" && !problem && first.length === 0)
      printText(`The tools of ${name} are as pinned.`);
    if (status === "updated")
      printText(`Pinned the tools of ${name}. For a running agent: tenon plugin reload ${name}`);
  }
  return updates;
}

/** Nothing is cut short, since that is where an instruction to the model would be put. */
function describe({ server, what, before, after }: ToolChange): string {
  const isReworded = before && before.description !== after.description;
  const lines = [
    `  MCP server ${server}, ${what}: ${before ? "CHANGED" : "NEW"}`,
    ...(isReworded ? [`    - ${before.description}`] : []),
    `    ${before && !isReworded ? " " : "+"} ${after.description}`,
    ...(after.details ? [`    It now has: ${after.details}`] : []),
  ];
  return lines.map(inline).join("\n");
}
