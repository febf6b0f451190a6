// What a config opens beyond the profile `standard` in its own folder.
import { join } from "node:path";
import { own } from "../../base/json.js";
import type { Config } from "../../config/index.js";
import { absolutePath, isWithin, realPath } from "../../policy/paths.js";
import { parsePermission } from "../../policy/permission.js";
import { asWritten, type Item, outside, removeFrom, shownAddress } from "./item.js";

const POLICY = "agent.protocols.policy";

export function accessItems(config: Config): Item[] {
  const items = [workspace, profile, grants, skills, stateLink, database, widget, jwt].flatMap(
    (of) => of(config),
  );
  return items.map((item) => ({ kind: "access", ...item }));
}

type Found = Omit<Item, "kind">[];

function workspace(config: Config): Found {
  const { settings, folder } = config;
  if (!outside(config, settings.workspace)) return [];
  const text = `the agent works in ${settings.workspace}`;
  const leaveOut = (): void => {
    settings.workspace = folder;
  };
  return [{ key: "workspace", text, leaveOut, instead: "it works in the config's folder" }];
}

function profile(config: Config): Found {
  const { policy } = config.settings.agent.protocols;
  const found: Found = [];
  let key = `${POLICY}.profile`;
  let name: string | undefined = policy.profile;
  let lower = (): void => {
    policy.profile = "standard";
  };
  while (name !== undefined) {
    if (name === "privileged") {
      const text = "privileged, which opens all your files and runs commands with no sandbox";
      found.push({ key, text, leaveOut: lower, instead: "standard applies" });
    }
    const layer: (typeof policy.profiles)[string] | undefined = own(policy.profiles, name);
    if (!layer) break;
    const at = `${POLICY}.profiles.${name}`;
    for (const list of ["grants", "ask"] as const) {
      for (const text of layer[list].filter((rule) => isWider(rule, list, config))) {
        const leaveOut = (): void => removeFrom(layer[list], text);
        found.push({ key: `${at}.${list}`, text, leaveOut });
      }
    }
    key = `${at}.extends`;
    name = layer.extends;
    lower = () => {
      layer.extends = "standard";
    };
  }
  // A wide rule may have been accepted for the sake of a `deny` beside it.
  return found.map((item) => ({ ...item, settings: policy }));
}

/** An `ask` counts too, since a command that a person approves gets all that is asked for. */
function isWider(rule: string, list: "grants" | "ask", config: Config): boolean {
  const permission = parsePermission(rule);
  if (!permission || ["net:*", "model", "subagent", "hooks"].includes(rule)) return false;
  // Where no sandbox works, a granted command runs unasked.
  if (permission.kind === "shell") return list === "grants";
  if (!("path" in permission)) return true;
  const { workspace } = config.settings;
  const root = outside(config, workspace) ? config.folder : workspace;
  return rule.includes("..") || !isWithin(root, realPath(absolutePath(root, permission.path)));
}

function grants({ settings }: Config): Found {
  return Object.entries(settings.plugins.grants).flatMap(([plugin, list]) =>
    list.map((text) => ({
      key: `plugins.grants.${plugin}`,
      text,
      reviewed: { plugin, as: "grant" },
      leaveOut: () => removeFrom(list, text),
    })),
  );
}

function skills(config: Config): Found {
  const { skills, workspace } = config.settings;
  if (!skills.enabled) return [];
  const readable = (dir: string, key: string, leaveOut: () => void): Found => {
    const path = outside(config, dir);
    return path ? [{ key, text: `the agent may read ${path}`, leaveOut }] : [];
  };
  const switchOff = (): void => {
    skills.enabled = false;
  };
  return [
    // A link in the workspace is never followed out of it.
    ...(workspace === config.folder ? [] : readable("skills", "skills", switchOff)),
    ...skills.dirs.flatMap((dir) =>
      readable(dir, "skills.dirs", () => removeFrom(skills.dirs, dir)),
    ),
  ];
}

/** A repository can bring such a link, so confined plugins follow it only once it is accepted. */
export function stateLink(config: Config): Found {
  const target = outside(config, ".tenon");
  if (!target) return [];
  const leaveOut = (): void => {
    throw config.error([], `${join(config.folder, ".tenon")} leads to ${target}. Remove the link.`);
  };
  return [{ key: ".tenon", text: `plugins keep their data in ${target}`, leaveOut }];
}

function database(config: Config): Found {
  const { persistence } = config.settings;
  const path = outside(config, persistence.sqlite_path);
  if (!path || persistence.default_backend !== "sqlite") return [];
  return [
    {
      key: "persistence.sqlite_path",
      text: `threads are read and written in ${path}`,
      leaveOut: () => useOwnStore(config),
      instead: OWN_STORE,
    },
  ];
}

export const OWN_STORE = "threads are kept in .tenon/tenon.db";

export function useOwnStore(config: Config): void {
  const path = join(config.folder, ".tenon", "tenon.db");
  const target = outside(config, path);
  if (target) throw config.error([], `${path} leads to ${target}. Remove the link.`);
  config.settings.persistence = { default_backend: "sqlite", sqlite_path: path };
}

function widget({ settings }: Config): Found {
  if (!settings.widget) return [];
  const sites = settings.cors_origins.join(", ");
  const text = `under "tenon serve", anyone may use the agent with no token${sites && `, also from ${sites}`}`;
  const leaveOut = (): void => {
    delete settings.widget;
    settings.cors_origins = [];
  };
  return [{ key: "widget", text, leaveOut }];
}

function jwt(config: Config): Found {
  const { server } = config.settings;
  if (!server.jwt) return [];
  const keys = shownAddress(asWritten(config, ["server", "jwt"], server.jwt).jwks_url);
  const text = `under "tenon serve", whoever holds a key listed at ${keys} may sign in as anyone`;
  return [{ key: "server.jwt", text, settings: server.jwt, leaveOut: () => delete server.jwt }];
}
