import { setMaxListeners } from "node:events";
import { readdirSync } from "node:fs";
import { resolve } from "node:path";
import { withDeadline } from "../../base/deadline.js";
import { attempt, ConfigurationError, messageOf, TenonError } from "../../base/errors.js";
import {
  type Holder,
  holderOf,
  isTrusted,
  isWithin,
  permissionProblem,
  realPath,
} from "../../policy/index.js";
import { Blame } from "../blame.js";
import type { HostContext, Loaded } from "../context.js";
import type { Candidate } from "../discover/candidates.js";
import type { Offer, ToolOffer } from "../offer.js";
import type { HostOptions } from "../options.js";
import type { Program } from "../program.js";
import { parseSchedules } from "../registry/schedules.js";
import { noteThrown } from "../registry/traced.js";
import { during } from "../services/current-call.js";
import { createHostApi } from "../services/index.js";
import { admit } from "./admit.js";
import { importScopeOf } from "./import/scope.js";
import { openPlugin } from "./open.js";
import { configure } from "./params.js";
import { beginStateChange, type StateChange } from "./state-version.js";

type Phase = "import" | "admission" | "configuration" | "start" | "migration";

/**
 * Takes one plugin from its name to its offer. Throws a `ConfigurationError` when its parameters
 * are wrong, and else `plugin_failed`, with whatever it had begun undone.
 */
export async function loadPlugin(candidate: Candidate, context: HostContext): Promise<Loaded> {
  const { options, closing } = context;
  const { name, trust, grants } = candidate;
  const seconds = options.plugins.load_timeout;
  const unloaded = new AbortController();
  setMaxListeners(0, unloaded.signal);
  let program: Program | undefined;
  let phase: Phase = "import";
  let loaded: Loaded | undefined;
  const blame = new Blame(name);
  const onCrash = (cause: string, count: number): boolean =>
    loaded !== undefined && context.crashed(loaded, cause, count);
  let changed: Partial<Offer> = {};
  const offerTools = async (tools: ToolOffer[]): Promise<void> => {
    changed = { tools };
    if (!loaded) return;
    loaded.offer = { ...loaded.offer, tools };
    context.offerChanged();
  };

  const inPhase = <T>(next: Phase, work: (signal: AbortSignal) => Promise<T>): Promise<T> => {
    phase = next;
    const extra = next === "start" ? (candidate.extraStartSeconds ?? 0) : 0;
    const seconds = options.plugins.load_timeout + extra;
    const message = `It took more than ${seconds} s. Look for an await that never ends, or raise plugins.load_timeout.`;
    return withDeadline({ seconds, message, signal: closing }, (signal) =>
      during(name, undefined, () => work(signal)),
    );
  };
  const unload = async (): Promise<void> => {
    const message = `Plugin ${name} took more than ${seconds} s to unload, and was left behind.`;
    await withDeadline({ seconds, message }, () =>
      during(name, undefined, () => program?.stop()),
    ).catch((error) => options.logger.warn(messageOf(error)));
    unloaded.abort(new TenonError("cancelled", `${name} was unloaded.`));
  };

  assertGrants(candidate, options);
  let change: StateChange | undefined;
  try {
    const opened = await inPhase("import", () =>
      openPlugin(candidate, options, {
        signal: unloaded.signal,
        blame,
        onCrash,
        onBlame: context.blamed,
      }),
    );
    program = opened;
    const { manifest } = opened;
    await inPhase("admission", () => admit(candidate, manifest, options));
    const config = await inPhase("configuration", () => configure(opened, candidate, options));
    const { trustLevel: manifestTrust, permissions: declared } = manifest;
    const { workspace } = options.policy;
    const holder = holderOf({ name, trust, manifestTrust, declared, grants, config, workspace });
    options.observer?.configured(manifest, config);
    // Before the factory, which must not meet state that is newer or that another process migrates.
    phase = "migration";
    change = await beginStateChange(candidate, manifest.stateVersion ?? 0, context);
    const offered = await inPhase("start", () =>
      opened.start({ ...createHostApi(candidate, holder, unloaded.signal, context), offerTools }),
    );
    const schedules = await parseSchedules(offered.schedules);
    const offer = withSkillFolders({ ...offered, ...changed }, holder, candidate, options);
    await change?.finish((from) => inPhase("migration", (signal) => opened.migrate(from, signal)));
    options.observer?.started(name, offer);
    loaded = { name, candidate, holder, program, blame, offer, schedules, unload };
    return loaded;
  } catch (cause) {
    noteThrown(options, candidate, cause);
    await unload();
    if ((phase as Phase) === "configuration" && cause instanceof ConfigurationError) throw cause;
    const message = options.secrets.mask(`Plugin ${name} failed at ${phase}: ${messageOf(cause)}`);
    throw new TenonError("plugin_failed", message, { cause });
  } finally {
    await change?.release();
  }
}

function assertGrants({ name, grants }: Candidate, { config }: HostOptions): void {
  for (const [index, grant] of grants.entries()) {
    const problem = permissionProblem(grant);
    if (problem) throw config.error(["plugins", "grants", name, index], problem);
  }
}

/**
 * Makes each skill's folder a real path. The agent may read what lies there, so a confined plugin
 * can name only a skill among its own files.
 */
function withSkillFolders(
  offer: Offer,
  holder: Holder,
  { found }: Candidate,
  { policy: places }: HostOptions,
): Offer {
  const root = found?.root ?? places.folder;
  // A lone file shares its folder with other plugins, or with the agent.
  const own = (): readonly string[] =>
    found && !found.format ? importScopeOf(found, places).own : [realPath(root)];
  const skills = offer.skills.map((skill) => {
    if (skill.folder === undefined) return skill;
    const folder = realPath(resolve(root, skill.folder));
    if (isTrusted(holder)) return { ...skill, folder };
    const names = attempt(() => readdirSync(folder)) ?? [];
    const isSkill = names.some((name) => /^skill\.md$/i.test(name));
    if (isSkill && own().some((place) => isWithin(place, folder))) return { ...skill, folder };
    throw new Error(
      `The folder of its skill ${skill.name} must be among the plugin's own files, and hold a SKILL.md. ` +
        "Beside a plugin that is a lone file, start the folder's name with _.",
    );
  });
  return { ...offer, skills };
}
