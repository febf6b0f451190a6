import { dirname, resolve } from "node:path";
import { messageOf } from "../../base/errors.js";
import { isFile, isFolder } from "../../base/files.js";
import { isRecord } from "../../base/json.js";
import type { Skill } from "../../sdk/services.js";
import type { LanguageServer } from "../lsp/definition.js";
import { findSkills } from "../skills/find-skills.js";
import type { DeclaredAgent } from "../subagents.js";
import { readAgents } from "./agents.js";
import { type CommandFile, readCommands, skillOf } from "./command-files.js";
import { Folder } from "./folder.js";
import { readHooks } from "./hooks.js";
import { readLanguageServers } from "./language-files.js";
import { type BundleManifest, readManifest } from "./manifest.js";
import { type Merged, withOtherManifests } from "./merge.js";
import { readOutputStyles } from "./output-styles.js";
import { readWorkflows, type Workflow } from "./workflow-file.js";

/** A plugin or an extension of another product, as data. */
export interface Bundle extends Merged {
  root: string;
  /** As at home, where the names of its commands and skills start with it. */
  name: string;
  languageServers: LanguageServer[];
  commands: CommandFile[];
  agents: DeclaredAgent[];
  /** The commands that the model may invoke. */
  commandSkills: Skill[];
  /** The folders of the skills whose files break the rules for a user's own. */
  mendedSkills: string[];
  workflows: Workflow[];
  context: string;
  /** Its `bin/` is on the path of commands. */
  hasBin: boolean;
  /** What is left out, and why. */
  notices: string[];
}

const DEEPEST = 5;
const MOST_CHARACTERS = 100_000;
/** Code comes first, so that an `@` in it is passed over. */
const CODE_OR_IMPORT = /```[\s\S]*?```|`[^`\n]*`|(?<=^|\s)@([\w./-]+\.\w+)(?!\S)/g;

/** Runs nothing. Throws only if the manifest is broken: any other file costs just itself. */
export function readBundle(root: string, fallbackName: string): Bundle {
  const folder = new Folder(root);
  // A file of servers is a bundle by itself, and nothing beside it belongs to it.
  const isLone = isFile(root);
  const manifest = readManifest(folder);
  const name = (manifest.name ?? fallbackName).replace(/[^\w-]/g, "-");
  const prefixed = <Item extends { name: string }>(item: Item): Item =>
    manifest.product === "claude" && !item.name.startsWith(`${name}:`)
      ? { ...item, name: `${name}:${item.name}` }
      : item;
  const mendedSkills: string[] = [];
  const skillsAt = (paths: readonly string[]): Skill[] =>
    unique("skills", readSkills(folder, paths, mendedSkills).map(prefixed), folder);
  const own = {
    skills: skillsAt(manifest.skills),
    hooks: readHooks(folder, manifest),
    servers: isLone ? serversIn(loneFile(root)) : readServers(folder, manifest),
  };
  const merged = withOtherManifests(folder, manifest, own, skillsAt);
  const { skills } = merged;
  const commands = readCommands(folder, manifest).map(prefixed);
  // As at home, a skill's slash command wins.
  const isFree = ({ name }: CommandFile): boolean =>
    !skills.some((skill) => skill.name === name && skill.userInvocable !== false);
  const free = unique("commands", commands.filter(isFree), folder);
  const renamed = commands
    .filter((command) => !isFree(command))
    .map(
      (command): CommandFile => ({
        ...command,
        name: `${command.name}-command`,
        origin: "renamed",
      }),
    );
  const styles = readOutputStyles(folder, manifest.outputStyles);
  const forPeople = [...free, ...renamed, ...styles.commands.map(prefixed)].filter(
    ({ userInvocable }) => userInvocable !== false,
  );
  warnOfUnlisted(folder, manifest);
  return {
    root: isLone ? dirname(root) : root,
    name,
    ...merged,
    languageServers: readLanguageServers(folder, manifest),
    commands: unique("commands", forPeople, folder),
    commandSkills: free
      .filter(({ name }) => !skills.some((skill) => skill.name === name))
      .flatMap(skillOf),
    mendedSkills,
    agents: unique("agents", readAgents(folder, manifest.agents, name), folder),
    workflows: unique("workflows", readWorkflows(folder, manifest.workflows).map(prefixed), folder),
    hasBin: manifest.product === "claude" && !merged.writtenFor && hasBin(folder),
    context: readContext(folder, manifest.context, styles.forced),
    notices: [...new Set(folder.notices)],
  };
}

function readSkills(folder: Folder, paths: readonly string[], mended: string[]): Skill[] {
  const dirs = paths
    .flatMap((path) => folder.attempt(path, () => folder.locate(path.replace(/SKILL\.md$/, ""))))
    .map((path) => ({ path, boundary: folder.root, isLenient: true }));
  return findSkills(dirs, { warn: folder.warn, debug() {}, mended: (path) => mended.push(path) });
}

/** A manifest's list takes the place of the usual folder, as at home. */
function warnOfUnlisted(folder: Folder, manifest: BundleManifest): void {
  // Several such entries may share one folder.
  if (manifest.isWholeEntry) return;
  const quiet = new Folder(folder.root);
  const unlisted = (["commands", "agents"] as const).flatMap((usual) => {
    const listed = quiet.filesIn(manifest[usual], ".md").length;
    return quiet.filesIn([...manifest[usual], usual], ".md").slice(listed);
  });
  const paths = unlisted.filter(({ parts }) => parts.length === 1).map(({ path }) => path);
  if (paths.length > 0) folder.warn(`Its manifest does not list ${paths.join(", ")}.`);
}

function hasBin(folder: Folder): boolean {
  const [real] = folder.has("bin") ? folder.attempt("bin", () => folder.locate("bin")) : [];
  return real !== undefined && isFolder(real);
}

function readServers(folder: Folder, { servers, file }: BundleManifest): Record<string, unknown> {
  const entries = servers.flatMap((part) =>
    folder.attempt(typeof part === "string" ? part : file, () =>
      serversIn(typeof part === "string" ? folder.json(part).value : part),
    ),
  );
  return Object.fromEntries(entries.flatMap(Object.entries));
}

function serversIn(value: unknown): Record<string, unknown> {
  const named = isRecord(value) && "mcpServers" in value ? value.mcpServers : value;
  if (!isRecord(named)) throw new Error("it must map names to MCP servers.");
  const { $schema: _, ...servers } = named;
  return servers;
}

function loneFile(path: string): unknown {
  const folder = new Folder(dirname(path));
  try {
    const { value } = folder.json(path);
    // As VS Code writes it.
    return isRecord(value) && isRecord(value.servers) ? value.servers : value;
  } catch (cause) {
    throw new Error(`${folder.placeOf(path, cause)}: ${messageOf(cause)}`, { cause });
  }
}

function unique<Item extends { name: string }>(what: string, all: Item[], folder: Folder): Item[] {
  const kept = new Map<string, Item>();
  for (const item of all) {
    if (!kept.has(item.name)) kept.set(item.name, item);
    else folder.warn(`It has two ${what} named "${item.name}". The first is used.`);
  }
  return [...kept.values()];
}

/** A Gemini CLI extension's context files, with what they import, and then the texts of `styles`. */
function readContext(folder: Folder, paths: readonly string[], styles: readonly string[]): string {
  const seen = new Set<string>();
  const read = (path: string, depth: number): string => {
    const real = folder.locate(path);
    if (seen.has(real)) return "";
    seen.add(real);
    return folder.text(real).replace(CODE_OR_IMPORT, (whole, imported?: string) => {
      if (!imported || depth >= DEEPEST) return whole;
      const target = resolve(dirname(real), imported);
      // Such as a package's name, or a mention.
      if (!/^[./]/.test(imported) && !folder.has(target)) return whole;
      return folder.attempt(target, () => read(target, depth + 1).trim())[0] ?? whole;
    });
  };
  const texts = paths.flatMap((path) => folder.attempt(path, () => read(path, 0).trim()));
  const text = [...texts, ...styles].join("\n\n");
  if (text.length > MOST_CHARACTERS)
    folder.warn(`Its context files are cut after ${MOST_CHARACTERS} characters.`);
  return text.slice(0, MOST_CHARACTERS);
}
