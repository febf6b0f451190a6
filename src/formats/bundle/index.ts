import { type Contributions, definePlugin, type Health, type Plugin } from "../../sdk/plugin.js";
import type { AdapterOptions } from "../adapter.js";
import { adviceFor } from "../hooks/advice.js";
import { PRODUCTS } from "../hooks/events.js";
import { assertConfinable, describeHooks, hookContributions, hookNeeds } from "../hooks/index.js";
import { fillText } from "../hooks/placeholders.js";
import { describeLanguageServer, EDIT_SECONDS } from "../lsp/definition.js";
import { mcpContributions } from "../mcp/index.js";
import { subagentOf } from "../subagents.js";
import { toolNeeds, workflowNeeds } from "./agent-needs.js";
import { withBin } from "./bin.js";
import { mentionsIn } from "./command-files.js";
import { commandOf } from "./commands.js";
import { withExclusions, withSettings } from "./hooks.js";
import { withLanguageServers } from "./language-servers.js";
import type { Bundle } from "./read.js";
import { addressOf, containerNotice, usableServers, writtenServers } from "./servers.js";
import { configOf } from "./settings.js";
import { type BundleSetup, valuesFor } from "./setup.js";
import { linesOfSkills, skillFiller } from "./shell-lines.js";
import { workflowCommands, workflowSubagents } from "./workflows.js";

export { bundleNeeds } from "./needs.js";
export { readBundle } from "./read.js";
export { unusedFields } from "./unused-fields.js";
export { asAccepted, laterPartsOf } from "./waiting.js";

const WORKSPACE = ["fs:read", "fs:write"];

const SEMANTIC = /^\d+\.\d+\.\d+([-+][\w.+-]+)?$/;

export function bundlePlugin(bundle: Bundle, adapter: AdapterOptions): Plugin {
  const { version = "", description, product, settings } = bundle.manifest;
  const manifest = {
    name: adapter.name,
    version: SEMANTIC.test(version) ? version : "0.0.0",
    description: description ?? `Written for ${bundle.writtenFor ?? PRODUCTS[product]}`,
    config: configOf(settings),
    permissions: permissionsOf(bundle),
    hookTimeout:
      hookNeeds(bundle.hooks).hookTimeout + (bundle.languageServers[0] ? EDIT_SECONDS.starting : 0),
  };
  return definePlugin(manifest, async (ctx) => {
    if (hasPrograms(bundle)) await assertConfinable(adapter);
    for (const notice of bundle.notices) ctx.logger.warn(notice);
    const setup = { bundle, adapter, ctx, ...valuesFor(bundle, ctx) };
    const fill = (text: string): string => fillText(withRootPlaceholder(text, bundle), setup.texts);

    const hooked = withLanguageServers(await hooksOf(setup), setup);
    const served = await serversOf(setup);
    const commands = bundle.commands.map((file) =>
      commandOf({ ...file, body: withRootPlaceholder(file.body, bundle) }, setup),
    );
    const agents = bundle.agents.map((agent) => {
      const skills = agent.skills?.map((name) => ownSkillName(name, setup));
      return subagentOf({ ...agent, prompt: fill(agent.prompt), skills }, ctx);
    });
    const isFree = ({ name }: { name: string }): boolean =>
      !commands.some((command) => command.name === name);
    adapter.fillSkills(skillFiller(setup));
    return {
      ...hooked,
      ...served,
      commands: [
        ...commands,
        ...workflowCommands(setup),
        ...(served.commands ?? []).filter(isFree),
      ],
      subagents: [...agents, ...workflowSubagents(setup), ...(hooked.subagents ?? [])],
      skills: [...bundle.skills, ...bundle.commandSkills].map((skill) => ({
        ...skill,
        instructions: fill(skill.instructions),
      })),
      instructions: [fill(bundle.context), served.instructions].filter(Boolean).join("\n\n"),
    };
  });
}

/** Puts a placeholder where a text names the folder that Gemini CLI would install the bundle in. */
function withRootPlaceholder(text: string, { name }: Bundle): string {
  const home = new RegExp(`(~|\\$HOME)/\\.gemini/extensions/${name}(?![\\w-])`, "g");
  return text.replace(home, () => `\${extensionPath}`);
}

function ownSkillName(name: string, { bundle }: BundleSetup): string {
  const own = `${bundle.name}:${name}`;
  return bundle.skills.some((skill) => skill.name === own) ? own : name;
}

async function hooksOf(setup: BundleSetup): Promise<Contributions> {
  const { bundle, adapter, ctx, placeholders, variables } = setup;
  const { hooks = {}, ...rest } = await hookContributions(
    withSettings(bundle.hooks, placeholders, variables),
    { ...adapter, variables: () => ({ ...adapter.variables(), ...variables }) },
    { ...ctx, services: adapter.hookServices(ctx.services) },
  );
  return { ...rest, hooks: withExclusions(withBin(hooks, setup), bundle.manifest.excludeTools) };
}

async function serversOf(setup: BundleSetup): Promise<Contributions> {
  const { bundle, adapter, ctx } = setup;
  if (Object.keys(bundle.servers).length === 0) return {};
  const warnings = new Set<string>();
  const servers = usableServers(bundle, adapter, setup, (message) => warnings.add(message));
  for (const message of warnings) ctx.logger.warn(message);
  const seen = [ctx.workspace, ctx.dataDir, bundle.root];
  const served = await mcpContributions(servers, ctx, {
    checkPins: adapter.checkPins,
    advice({ command, env = {} }, complaint) {
      const advice =
        command && adviceFor(adapter, { line: "", env, exitCode: null, complaint, seen });
      return advice && `It is confined, and ${advice}`;
    },
  });
  if (servers.length === Object.keys(bundle.servers).length) return served;
  const healthCheck = async (): Promise<Health> => {
    const { message = [] } = (await served.healthCheck?.()) ?? {};
    return { status: "degraded", message: [...warnings, message].flat().join("\n") };
  };
  return { ...served, healthCheck };
}

/**
 * What a bundle asks for. It depends on neither the config nor the environment. To ask for more would
 * stop the bundles that are pinned, so what a part needs beyond this belongs in `needs.ts`.
 */
function permissionsOf(bundle: Bundle): string[] {
  const { hooks, commands, agents, manifest } = bundle;
  const { servers } = writtenServers(bundle);
  const readsFiles = commands.some(({ body }) =>
    manifest.product === "gemini" ? body.includes("@{") : mentionsIn(body).length > 0,
  );
  const permissions = [
    ...hookNeeds(hooks).permissions,
    ...(hasPrograms(bundle) || linesOfSkills(bundle)[0] ? WORKSPACE : []),
    ...(readsFiles ? ["fs:read"] : []),
    ...servers.flatMap((server) => addressOf(server, bundle)),
    ...agents.flatMap(toolNeeds).map(({ permission }) => permission),
    ...bundle.workflows.flatMap(workflowNeeds).map(({ permission }) => permission),
  ];
  return [...new Set(permissions)];
}

/** Whether it starts programs besides those of its hooks. */
function hasPrograms(bundle: Bundle): boolean {
  const { servers } = writtenServers(bundle);
  if (bundle.languageServers.length > 0) return true;
  return servers.some(({ command }) => command) || bundle.commands.some(({ lines }) => lines[0]);
}

/** What a bundle brings and will run, from its files alone. */
export function describeBundle(bundle: Bundle): Record<"brings" | "runs" | "notices", string[]> {
  const { hooks, commands, agents, skills, context, manifest, notices } = bundle;
  const { servers, refused } = writtenServers(bundle);
  const counts = Object.entries({
    hook: hooks.handlers.length,
    "MCP server": servers.length,
    "language server": bundle.languageServers.length,
    command: commands.length,
    agent: agents.length,
    skill: skills.length,
    workflow: bundle.workflows.length,
  }).filter(([, count]) => count > 0);
  return {
    brings: [
      ...counts.map(([what, count]) => `${count} ${what}${count === 1 ? "" : "s"}`),
      ...(bundle.hasBin ? ["programs in bin/"] : []),
      ...(context ? ["text for the system prompt"] : []),
      ...manifest.excludeTools.map((entry) => `a ban on ${entry}`),
    ],
    runs: [
      ...describeHooks(hooks),
      ...servers.map(
        ({ name, url, command }) => `MCP server ${name}: ${url ?? command?.join(" ")}`,
      ),
      ...bundle.languageServers.map(describeLanguageServer),
      ...bundle.workflows.map(({ name, file }) => `workflow ${name}: ${file}`),
      ...commands.flatMap(({ name, lines }) => lines.map((line) => `/${name}: ${line}`)),
      ...linesOfSkills(bundle).map(({ name, line }) => `skill ${name}: ${line}`),
    ],
    notices: [
      ...notices,
      ...hooks.notices,
      ...hooks.faults,
      ...refused.map(({ cause }) => cause),
      ...servers.flatMap(containerNotice),
    ],
  };
}
