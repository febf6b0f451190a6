import { join } from "node:path";
import { isFolder } from "../../base/files.js";
import { own } from "../../base/json.js";
import type { Config } from "../../config/index.js";
import { absolute } from "../../config/settings.js";
import { INSTALL_SECONDS, installationOf } from "../../formats/mcp/installers.js";
import { locateCode as locateServer, namedFiles, withPackages } from "../../formats/mcp/locate.js";
import { addressesOf, DISCOVERY_SECONDS, legalName, secretsOf } from "../../formats/mcp/server.js";
import { BRIDGE, locateCode, locateInterpreter } from "../../formats/python/locate.js";
import type { SkillDir } from "../../formats/skills/find-skills.js";
import type { BuiltIn } from "../../host/index.js";
import { skillFillerOf } from "../../host/load/adapter-programs.js";
import { isWithin, realPath } from "../../policy/index.js";

/** Bytes for the list of skills, where the model cannot search for what is cut from it. */
const UNSEARCHED_SKILLS = 16_000;

/** A plugin for each entry of `extensions.mcp_servers`. None takes a name of the `others`. */
export function mcpServers({ settings, folder }: Config, others: readonly BuiltIn[]): BuiltIn[] {
  const names = new Set(others.map(({ name }) => name));
  return settings.extensions.mcp_servers.map((entry, index): BuiltIn => {
    let name = legalName(entry.name);
    while (names.has(name)) name += "_mcp";
    names.add(name);
    const cwd = absolute(folder, entry.cwd ?? ".");
    const server = { ...entry, cwd, install_timeout: entry.discovery_timeout };
    const isTrusted = (own(settings.plugins.trust, name) ?? "trusted") === "trusted";
    const code = locateServer(entry.command ?? [], folder, cwd);
    let loads = 0;
    return {
      name,
      source: "config",
      load: "first",
      ownCode: code.map(withPackages),
      protectedCode: [...code, ...namedFiles(entry.command ?? [], cwd)],
      command: entry.command,
      cwd,
      startsInReplay: true,
      grants: addressesOf(server),
      serverPermission: addressesOf({ name, url: entry.url })[0],
      extraStartSeconds:
        entry.discovery_timeout ??
        DISCOVERY_SECONDS + (installationOf(server) ? INSTALL_SECONDS : 0),
      isRetried: entry.url !== undefined,
      params: {
        path: ["extensions", "mcp_servers", index],
        values: { secrets: secretsOf(server) },
      },
      import: async (options) => {
        const { checkPinsOf } = await import("../../host/lock/tool-pins.js");
        const checkPins = checkPinsOf(name, options);
        const { mcpPlugin } = await import("../../formats/mcp/index.js");
        // A reload is meant to show what the server has now.
        return mcpPlugin(server, { name, isTrusted, checkPins, fresh: loads++ > 0 });
      },
    };
  });
}

/** A plugin for each entry of `extensions.python_plugins`. None may be named as one of the `others`. */
export function pythonPlugins(config: Config, others: readonly BuiltIn[]): BuiltIn[] {
  const { settings, folder } = config;
  const names = new Set(others.map(({ name }) => name));
  return settings.extensions.python_plugins.map((entry, index): BuiltIn => {
    const at = ["extensions", "python_plugins", index];
    config.need(at.map(String));
    const { module, tools, name = nameOf(module) } = entry;
    if (names.has(name)) {
      throw config.error(at, `another plugin is named "${name}". Give this entry its own "name".`);
    }
    names.add(name);
    const python = entry.python.includes("/") ? absolute(folder, entry.python) : entry.python;
    const { program, paths } = locateInterpreter(python);
    const code = locateCode(module, folder, entry.path && absolute(folder, entry.path));
    const isConfined = (own(settings.plugins.trust, name) ?? "trusted") !== "trusted";
    const ownCode = [BRIDGE, ...paths, ...code.paths];
    return {
      name,
      source: "config",
      load: "first",
      ownCode,
      protectedCode: [...ownCode, ...code.rivals],
      startsInReplay: true,
      async import() {
        const { pythonPlugin } = await import("../../formats/python/index.js");
        return pythonPlugin({ name, module, tools, python, program, code, isConfined });
      },
    };
  });
}

function nameOf(module: string): string {
  return module
    .replace(/[^\w-]/g, "_")
    .slice(-64)
    .replace(/^[_-]+/, "");
}

/** The core plugins that read Markdown: skills, declared subagents and AGENTS.md. */
export function markdownPlugins(config: Config, home: string): BuiltIn[] {
  return [...agentsMd(config), ...subagents(config), ...skills(config, home)];
}

/** Real paths of the folders of skills that lie beyond the agent's reach. */
export function outerSkillDirs(config: Config, home: string): string[] {
  return skillDirs(config, home)
    .filter(({ path, boundary }) => !boundary && isFolder(path))
    .map(({ path }) => realPath(path));
}

function agentsMd({ settings }: Config): BuiltIn[] {
  const { enabled, max_chars } = settings.agents_md;
  const load: BuiltIn["import"] = async () =>
    (await import("../../formats/agents-md.js")).agentsMdPlugin(max_chars);
  return enabled ? [{ name: "agents_md", source: "core", load: "first", import: load }] : [];
}

function subagents(config: Config): BuiltIn[] {
  const configured = Object.entries(config.settings.subagents).flatMap(([name, section]) => {
    const { description, prompt, tools } = section;
    if (!description || !prompt) return [];
    config.need(["subagents", name]);
    if (/^[A-Za-z_][\w-]{0,63}$/.test(name)) return [{ name, description, prompt, tools }];
    const cure = "name it with up to 64 letters, digits, _ and -, a letter first.";
    throw config.error(["subagents", name], cure);
  });
  const path = join(config.folder, "agents");
  const dir = isFolder(path) ? withBoundary(path, config) : undefined;
  if (!dir && configured.length === 0) return [];
  const load: BuiltIn["import"] = async () =>
    (await import("../../formats/subagents.js")).subagentsPlugin(configured, dir);
  return [
    { name: "subagents", source: "core", load: "first", inheritsPermissions: true, import: load },
  ];
}

function skills(config: Config, home: string): BuiltIn[] {
  const { skills, models, tools, asFirstRelease } = config.settings;
  const isListed = tools.only?.includes("invoke_skill") ?? true;
  const canSearch = tools.only?.includes("search_skills") ?? true;
  const maxBytes = canSearch ? skills.max_bytes : Math.max(skills.max_bytes, UNSEARCHED_SKILLS);
  const options = {
    dirs: skillDirs(config, home),
    embeddingModel: models.embedding,
    isListed,
    maxBytes: asFirstRelease ? undefined : maxBytes,
  };
  const load: BuiltIn["import"] = async (host) =>
    (await import("../../formats/skills/plugin.js")).skillsPlugin(options, skillFillerOf(host));
  return skills.enabled ? [{ name: "skills", source: "core", load: "last", import: load }] : [];
}

/** In order of precedence. */
function skillDirs(config: Config, home: string): SkillDir[] {
  const { folder, settings } = config;
  if (!settings.skills.enabled) return [];
  const named = settings.skills.dirs.map((dir, index) => {
    const path = absolute(folder, dir);
    if (isFolder(path)) return path;
    throw config.error(["skills", "dirs", index], `${path} is not a folder. Create it first.`);
  });
  const inWorkspace = [".agents", ".claude"].map((dir) => join(settings.workspace, dir, "skills"));
  const near = [join(folder, "skills"), ...inWorkspace, ...named];
  return [...near.map((path) => withBoundary(path, config)), { path: join(home, "skills") }];
}

/** The agent can plant links in the workspace, so none there may lead out of it. */
function withBoundary(path: string, { settings: { workspace } }: Config): SkillDir {
  for (let above = path; above !== "/"; above = join(above, "..")) {
    if (isWithin(workspace, realPath(above))) return { path, boundary: workspace };
  }
  return { path };
}
