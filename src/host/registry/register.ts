// Turns what one plugin offers into the things that the loop runs.
import { z } from "zod";
import { withDeadline } from "../../base/deadline.js";
import { messageOf, TenonError } from "../../base/errors.js";
import { freeze, type Json, own, toJson } from "../../base/json.js";
import { parse, strict } from "../../base/strict.js";
import type {
  BuiltSubagent,
  RegisteredCommand,
  RegisteredSubagent,
  RegisteredTool,
} from "../../extensions.js";
import { isTrusted } from "../../policy/holder.js";
import type { Verdict } from "../../sdk/services.js";
import type { HostContext, Loaded } from "../context.js";
import { closeConnections } from "../flow/connections.js";
import { flowOfCall } from "../flow/labels.js";
import { noteServedClosed } from "../flow/services.js";
import { checkSubagentOffer, type Offer, type SubagentOffer, type ToolOffer } from "../offer.js";
import { during } from "../services/current-call.js";
import { holding } from "./holds.js";
import { traced } from "./traced.js";

const LONGEST_ASKED = 600;
const DAY = 24 * 60 * 60;

/** A subagent's factory runs once for each version, however often the registry is made anew. */
const factories = new WeakMap<Offer["subagents"][number], Promise<SubagentOffer>>();

const commandResult = z.union(
  [strict({ prompt: z.string().min(1) }), strict({ reply: z.string() })],
  "expected { prompt } or { reply }",
);

/**
 * Seconds. A confined plugin may ask for more time than the config gives, but not for ever. A
 * foreign plugin's files say how long its programs may take, for the operator to read.
 */
export function timeoutOf(
  { holder, candidate }: Loaded,
  asked: number | undefined,
  configured: number,
): number {
  const isFree = isTrusted(holder) || candidate.found?.format !== undefined;
  const most = isFree ? Number.POSITIVE_INFINITY : Math.max(configured, LONGEST_ASKED);
  return Math.min(asked ?? configured, most);
}

export function registerTool(
  context: HostContext,
  loaded: Loaded,
  offer: ToolOffer,
  name: string,
  subagent?: string,
): RegisteredTool {
  const { name: plugin, program } = loaded;
  const { description, inputSchema } = offer;
  const address = { name: offer.name, subagent };
  const parallel = offer.readOnly ?? false;
  const idempotent = offer.idempotent ?? false;
  return {
    info: freeze({ name, description, inputSchema }),
    plugin,
    isCore: loaded.candidate.source === "core",
    // A subagent may write, whatever the tool that starts it does itself.
    readOnly: parallel && !loaded.holder.permissions.includes("subagent"),
    parallel,
    idempotent,
    final: offer.final ?? false,
    timeout: timeoutOf(loaded, offer.timeout, context.options.tools.timeout),
    hold: (work) => holding(loaded, work),
    check(args, signal, caller, isClosed) {
      loaded.blame.throwIfRefused(caller.user);
      if (isClosed) noteServedClosed(loaded.holder);
      return during(plugin, undefined, () => program.checkTool(address, args, signal, caller));
    },
    decide: (permissions, actingFor) => decideCall(context, loaded, permissions, actingFor),
    flow: (permissions) => flowOfCall(context, loaded, { ...offer, name }, permissions),
    run(args, invocation) {
      if (!offer.readOnly) closeConnections(context, invocation);
      return traced(context.options, loaded, { kind: "tool", name }, invocation, () =>
        program.runTool(address, args, invocation.call, idempotent),
      );
    },
  };
}

/** One denial denies the call; else all that must be asked is asked at once. */
async function decideCall(
  { policy, holdersOf }: HostContext,
  { holder }: Loaded,
  permissions: readonly string[] | undefined,
  actingFor: readonly string[],
): Promise<Verdict> {
  const who = { owner: holder, actingFor: holdersOf(actingFor) };
  if (!permissions) return policy.decideUndeclared(who);
  const asked = new Set<string>();
  for (const permission of permissions) {
    const verdict = await policy.decide(String(permission), who);
    if (verdict.decision === "deny") return verdict;
    if (verdict.decision === "ask") asked.add(verdict.reason);
  }
  return asked.size > 0
    ? { decision: "ask", reason: [...asked].join("\n") }
    : { decision: "allow" };
}

/** `nameOfTool` gives the name under which the agent knows one of this plugin's own tools. */
export function registerSubagent(
  context: HostContext,
  loaded: Loaded,
  offer: Offer["subagents"][number],
  name: string,
  nameOfTool: (tool: string) => string,
): RegisteredSubagent {
  const { name: plugin, program } = loaded;
  const settings = context.options.subagent(name);
  const role = settings.model_role ?? offer.modelRole ?? "default";

  const runFactory = async (): Promise<SubagentOffer> => {
    const seconds = context.options.plugins.load_timeout;
    const config = toJson(settings) as Record<string, Json>;
    return checkSubagentOffer(
      await withDeadline({ seconds, message: `Its factory took more than ${seconds} s.` }, () =>
        during(plugin, undefined, () => program.buildSubagent(offer.name, role, config)),
      ),
    );
  };
  const build = async (): Promise<BuiltSubagent> => {
    const factory = factories.get(offer) ?? runFactory();
    factories.set(offer, factory);
    const built = await factory;
    const tools = built.tools?.map((tool) =>
      typeof tool === "string"
        ? nameOfTool(tool)
        : registerTool(context, loaded, tool, tool.name, offer.name),
    );
    if ("code" in built) {
      return {
        tools,
        run: (task, invocation) =>
          traced(context.options, loaded, { kind: "subagent", name }, invocation, () =>
            program.runSubagent(offer.name, task, invocation.call),
          ),
      };
    }
    return { ...built, tools };
  };

  return {
    name,
    fullName: `${plugin}:${offer.name}`,
    aliases: offer.aliases ?? [],
    isListed: !offer.workflow && (!loaded.candidate.isBuiltInSubagent || name === plugin),
    workflow: offer.workflow,
    description: offer.description,
    plugin,
    role,
    isRoleConfigured: settings.model_role !== undefined,
    // Each of a workflow's agents may take the time that one subagent has.
    timeout: offer.workflow && !own(context.options.subagents, name) ? DAY : settings.timeout,
    hold: (work) => holding(loaded, work),
    build: () =>
      build().catch((cause) => {
        factories.delete(offer);
        const message = `The subagent ${name} (plugin ${plugin}) could not start: ${messageOf(cause)}`;
        throw new TenonError("plugin_failed", message, { cause });
      }),
  };
}

export function registerCommand(
  { options }: HostContext,
  loaded: Loaded,
  offer: Offer["commands"][number],
  name: string,
): RegisteredCommand {
  const { name: plugin, program } = loaded;
  return {
    name,
    description: offer.description,
    plugin,
    timeout: options.tools.timeout,
    hold: (work) => holding(loaded, work),
    async run(args, invocation) {
      const part = { kind: "command", name: `/${name}` } as const;
      const result = await traced(options, loaded, part, invocation, () =>
        program.runCommand(offer.name, args, invocation.call),
      );
      return parse(commandResult, result, "Its result is not valid");
    },
  };
}
