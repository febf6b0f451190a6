// What the host does for an adapter, about the programs that it starts.
import { STORE_KEY } from "../../base/secrets.js";
import type { AdapterPrograms } from "../../formats/adapter.js";
import type { SkillFiller } from "../../formats/skills/render.js";
import { wouldGive } from "../../policy/would-give.js";
import { canSandbox, isShownToAll } from "../../sandbox/index.js";
import type { Candidate } from "../discover/candidates.js";
import type { Found } from "../discover/found.js";
import type { HostOptions } from "../options.js";
import { currentCall, during, runningPlugin } from "../services/current-call.js";
import { keepEnvFile } from "../services/env-files.js";
import { forUserOf } from "../services/kept.js";

/** For each host, by the plugin's name. */
const fillers = new WeakMap<HostOptions, Map<string, SkillFiller>>();

export function adapterPrograms(
  { name, trust, grants }: Candidate,
  { root }: Found,
  options: HostOptions,
): AdapterPrograms {
  return {
    forUserOf,
    keepEnvFile(threadId, hook, text) {
      if (!options.plugins.dry_run.includes(name))
        keepEnvFile(options, { plugin: name, threadId, hook }, text);
    },
    fillSkills(fill) {
      fillers.set(options, (fillers.get(options) ?? new Map()).set(name, fill));
    },
    wouldHelp(grant) {
      if (grant.startsWith("env:")) return grant !== `env:${STORE_KEY}`;
      if (grant.startsWith("fs:read:") && isShownToAll(grant.slice("fs:read:".length)))
        return false;
      const policy = { ...options.policy, pluginCode: () => [root], canSandbox };
      return wouldGive(policy, { name, trust, grants }, grant);
    },
  };
}

/**
 * Has a bundle fill its own skill, as part of the call that is running. Its shell lines have the
 * bundle's rights, so they do not run for another plugin's code or agent, which may have fewer.
 */
export function skillFillerOf(options: HostOptions): SkillFiller {
  return async (skill, args, call) => {
    const { plugin = "" } = skill;
    const invocation = currentCall(runningPlugin() ?? "");
    const isOwn = (name: string): boolean =>
      name === plugin || options.builtIns.some((one) => one.name === name && one.source === "core");
    if (!invocation?.actingFor.every(isOwn)) return undefined;
    return during(plugin, invocation, () => fillers.get(options)?.get(plugin)?.(skill, args, call));
  };
}
