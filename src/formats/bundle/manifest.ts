// `.claude-plugin/plugin.json` and `gemini-extension.json`, read into one form. A folder has one
// of them as its main manifest, and `other-manifests.ts` reads the rest.
import { z } from "zod";
import { attempt, messageOf } from "../../base/errors.js";
import { isRecord } from "../../base/json.js";
import { parse } from "../../base/strict.js";
import type { Product } from "../tool-names.js";
import type { Folder } from "./folder.js";
import { claudeSettings, geminiSettings, type Setting } from "./settings.js";

/** A file's path, or what would be in it. */
export type Part = string | Record<string, unknown>;

export interface BundleManifest {
  product: Product;
  file: string;
  name?: string | undefined;
  version?: string | undefined;
  description?: string | undefined;
  /** It was written from a marketplace's entry that takes the place of every other manifest. */
  isWholeEntry?: boolean | undefined;
  commands: string[];
  agents: string[];
  skills: string[];
  workflows: string[];
  outputStyles: string[];
  context: string[];
  hooks: Part[];
  servers: Part[];
  languageServers: Part[];
  settings: Setting[];
  excludeTools: string[];
  /** Its keys and files that Tenon has no use for. */
  unused: string[];
}

const FILES = { claude: ".claude-plugin/plugin.json", gemini: "gemini-extension.json" };

const UNUSED_KEYS = {
  claude: ["monitors", "themes", "experimental", "channels", "dependencies", "settings"],
  gemini: ["plan", "themes", "migratedTo", "hooks"],
};
const UNUSED_FILES = {
  claude: ["monitors/", "themes/", "settings.json"],
  gemini: ["policies/"],
};

const listOf = <T>(item: z.ZodType<T>): z.ZodType<T[] | undefined> =>
  z.preprocess((value) => [value].flat(), z.array(item)).optional();
export const paths = listOf(z.string("must be a path, or a list of paths"));
export const parts = listOf(
  z.union([z.string(), z.record(z.string(), z.unknown())], "must be a path or an object"),
);

// Both products ignore keys that they do not know.
export const about = {
  name: z.string("is required").regex(/^[A-Za-z0-9][\w.-]*$/, "use letters, digits and -"),
  version: z.string().optional(),
  description: z.string().optional(),
};
const claudeShape = z.object({
  ...about,
  isWholeEntry: z.boolean().optional(),
  commands: paths,
  agents: paths,
  skills: paths,
  workflows: paths,
  outputStyles: paths,
  hooks: parts,
  mcpServers: parts,
  lspServers: parts,
  userConfig: claudeSettings.default([]),
});
const geminiShape = z.object({
  ...about,
  mcpServers: z.record(z.string(), z.unknown()).default({}),
  contextFileName: paths,
  excludeTools: z.array(z.string()).default([]),
  settings: geminiSettings.default([]),
});

/** A folder with both manifests, or with neither, is Claude Code's. Throws if it is broken. */
export function readManifest(folder: Folder): BundleManifest {
  const product = folder.has(FILES.gemini) && !folder.has(FILES.claude) ? "gemini" : "claude";
  const file = FILES[product];
  try {
    const value = folder.has(file) ? folder.json(file).value : {};
    if (!isRecord(value)) throw new Error('it must hold one object, with a "name".');
    const unused = [
      ...UNUSED_KEYS[product].filter((key) => Object.hasOwn(value, key)),
      ...UNUSED_FILES[product].filter((path) => folder.has(path) && !isEmptyJson(folder, path)),
    ];
    return { product, file, unused, ...(product === "claude" ? claude : gemini)(value, folder) };
  } catch (cause) {
    throw new Error(`${folder.placeOf(file, cause)}: ${messageOf(cause)}`, { cause });
  }
}

function isEmptyJson(folder: Folder, path: string): boolean {
  return JSON.stringify(attempt(() => folder.json(path).value)) === "{}";
}

type Fields = Omit<BundleManifest, "product" | "file" | "unused">;

function claude(value: unknown, folder: Folder): Fields {
  const shape = folder.has(FILES.claude) ? claudeShape : claudeShape.partial({ name: true });
  const {
    mcpServers = [],
    lspServers = [],
    userConfig,
    ...given
  } = parse(shape, value, "it is not valid");
  const present = (path: string): string[] => (folder.has(path) ? [path] : []);
  // Several entries may share one folder, each with some of its skills.
  const usual = given.isWholeEntry && given.skills ? [] : present("skills");
  const skills = [...usual, ...(given.skills ?? [])];
  return {
    ...given,
    commands: given.commands ?? present("commands"),
    agents: given.agents ?? present("agents"),
    skills: skills.length === 0 && folder.has("SKILL.md") ? ["."] : skills,
    workflows: given.workflows ?? present("workflows"),
    outputStyles: given.outputStyles ?? present("output-styles"),
    context: [],
    hooks: [...present("hooks/hooks.json"), ...(given.hooks ?? [])],
    servers: [...present(".mcp.json"), ...mcpServers],
    languageServers: [...present(".lsp.json"), ...lspServers],
    settings: userConfig,
    excludeTools: [],
  };
}

function gemini(value: unknown, folder: Folder): Fields {
  const { mcpServers, contextFileName, ...given } = parse(geminiShape, value, "it is not valid");
  const present = (path: string): string[] => (folder.has(path) ? [path] : []);
  const named = contextFileName?.map((path) => path.replace(/\$\{(\/|pathSeparator)\}/g, "/"));
  return {
    ...given,
    commands: present("commands"),
    agents: present("agents"),
    skills: !folder.has("skills") && folder.has("SKILL.md") ? ["."] : present("skills"),
    workflows: [],
    outputStyles: [],
    context: named ?? present("GEMINI.md"),
    hooks: present("hooks/hooks.json"),
    servers: [{ mcpServers }],
    languageServers: [],
  };
}
