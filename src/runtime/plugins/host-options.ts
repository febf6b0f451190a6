import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { IN_MEMORY } from "../../base/files.js";
import { own } from "../../base/json.js";
import { proxyFor } from "../../builtin/providers/proxy.js";
import type { Config } from "../../config/index.js";
import type { HostOptions } from "../../host/index.js";
import { realPath } from "../../policy/paths.js";
import type { SiblingAgents } from "../../policy/policy.js";
import type { Store } from "../../store/store.js";
import { stateLink } from "../consent/access.js";
import { idOf, readRecord } from "../consent/record-file.js";
import type { RuntimeOptions } from "../runtime.js";
import { secretVariables } from "../secrets.js";
import { corePlugins, memoryPlugin, plannerPlugins, subagentPlugins } from "./built-ins.js";
import { markdownPlugins, mcpServers, outerSkillDirs, pythonPlugins } from "./formats.js";
import { knowledgePlugins } from "./knowledge.js";

const MEGABYTE = 1024 * 1024;
const SUBAGENT_DEFAULTS = { enabled: true, timeout: 3600 };

type FromSession = "given" | "secrets" | "logger" | "publish";
type Options = Pick<RuntimeOptions, "model" | "attended"> & {
  siblings?: SiblingAgents;
  home?: string;
  network?: HostOptions["network"];
};

export function tenonHome(): string {
  return resolve(process.env.TENON_HOME || join(homedir(), ".tenon"));
}

/** The host's share of the config. */
export function hostOptions(
  config: Config,
  store?: Store,
  { model, attended, siblings, network, home = tenonHome() }: Options = {},
): Omit<HostOptions, FromSession> {
  const { settings, folder, file } = config;
  const { plugins, tools, workspace, persistence } = settings;
  const { profile, profiles, approvers } = settings.agent.protocols.policy;
  const named = [
    ...knowledgePlugins(config),
    ...corePlugins(settings, folder),
    memoryPlugin(settings),
    ...markdownPlugins(config, home),
  ];
  named.push(...plannerPlugins(settings, model !== undefined));
  named.push(...subagentPlugins(settings, { veritas: { answer_questions: !attended } }));
  named.push(...pythonPlugins(config, named));
  const isStateLinkAccepted = stateLink(config).some((link) =>
    readRecord(config, home).has(idOf(link)),
  );
  // A confined process is given real paths.
  const state = isStateLinkAccepted ? realPath(join(folder, ".tenon")) : join(folder, ".tenon");
  return {
    config,
    plugins,
    tools,
    subagents: settings.subagents,
    subagent: (name) => own(settings.subagents, name) ?? SUBAGENT_DEFAULTS,
    policy: {
      workspace,
      folder,
      configFile: file,
      home,
      siblings,
      storeFile: persistence.sqlite_path === IN_MEMORY ? undefined : persistence.sqlite_path,
      profile,
      profiles,
    },
    cacheDir: join(home, "cache"),
    builtIns: [...named, ...mcpServers(config, named)],
    skillDirs: outerSkillDirs(config, home),
    storage(name, trust) {
      if (!store) throw new Error("A plugin that is only looked at has no storage.");
      const quota = trust === "built-in" ? Infinity : plugins.storage_quota_mb * MEGABYTE;
      return {
        persistence: store.persistence(name, quota),
        vectorStore: store.vectorStore(name, quota),
      };
    },
    store,
    asFirstRelease: settings.asFirstRelease,
    dataDir: (storage) => join(state, "data", storage),
    approvers,
    isStateLinkAccepted,
    network: { proxyFor, ...network },
    secretVariables,
  };
}
