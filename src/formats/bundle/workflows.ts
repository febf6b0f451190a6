// Each workflow is a subagent that is code. So it has a thread of its own, and its agents act for
// the bundle, within the bundle's permissions.

import { z } from "zod";
import { sha256 } from "../../base/hash.js";
import { shortened } from "../../base/listing.js";
import type { Command, Subagent } from "../../sdk/index.js";
import { assertConfinable } from "../hooks/index.js";
import type { BundleSetup } from "./setup.js";

const LONGEST_NAME = 64;

export function workflowSubagents({ bundle, adapter, ctx }: BundleSetup): Subagent[] {
  const show = (line: string): void => void ctx.services.emitProgress(line);
  return bundle.workflows.map(({ name, description }) => ({
    name: subagentName(name),
    description,
    workflow: name,
    factory: () => ({
      async run(task) {
        await assertConfinable(adapter);
        const { args } = z.object({ args: z.unknown().optional() }).parse(JSON.parse(task));
        return adapter.runWorkflow({ name, scripts: bundle.workflows, args }, show);
      },
    }),
  }));
}

/** The message that one gives is the command itself, which the `workflow` tool takes up. */
export function workflowCommands({ bundle }: BundleSetup): Command[] {
  const taken = [...bundle.commands, ...bundle.skills].map(({ name }) => name);
  return bundle.workflows
    .filter(({ name }) => !taken.includes(name))
    .map(({ name, description }) => ({
      name,
      description: shortened(description, 100),
      run: (args) => ({ prompt: `/${name} ${args}`.trim() }),
    }));
}

function subagentName(workflow: string): string {
  const name = `workflow_${workflow.replace(":", "_")}`;
  if (name.length <= LONGEST_NAME && !name.includes(":")) return name;
  return name.replaceAll(":", "_").slice(0, LONGEST_NAME - 8) + sha256(name).slice(0, 8);
}
