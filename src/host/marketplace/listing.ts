// A marketplace's file, as Claude Code or Codex writes it. One bad entry costs only itself.
import { realpathSync } from "node:fs";
import { join, posix } from "node:path";
import semver from "semver";
import { z } from "zod";
import { messageOf } from "../../base/errors.js";
import { isRecord } from "../../base/json.js";
import { parse } from "../../base/strict.js";
import { isWithin, realPath } from "../../policy/index.js";
import { MANIFEST_KEYS } from "../lock/fetch/entry-manifest.js";
import { type GitSource, parseSource, type Source, webAddress } from "../lock/source.js";

/** Where the marketplace itself lies, which is where an entry's path starts. */
export type Origin = GitSource | { kind: "folder" | "url"; address: string };

export type Entry = {
  name: string;
  description: string;
  /** Its category, tags and keywords. */
  keywords: string[];
  /** Its keys that belong to a plugin's manifest. */
  manifest: Record<string, unknown>;
} & ({ source: Source; problem?: undefined } | { source?: undefined; problem: string });

export interface Listing {
  name: string;
  entries: Entry[];
  /** From an old name to the new one, or to `null` for a plugin that is gone. */
  renames: Record<string, unknown>;
}

export const NAME = /^[A-Za-z0-9][\w.-]{0,63}$/;
export const GITHUB_REPOSITORY = /^\w[\w-]*\/[\w.-]+$/;
const LOOPBACK = /^http:\/\/(localhost|127(\.\d+){3}|\[::1\])[:/]/;

const required = z.string("is required");
const optional = z.string().nullish();
const listingShape = z.object({
  name: required
    .regex(NAME, "use letters, digits and -")
    // Else it would take over what `package@latest` or `package@1` means.
    .refine((name) => name !== "latest" && !semver.validRange(name), "names a version on npm"),
  plugins: z.array(z.unknown(), "must be a list"),
  metadata: z.object({ pluginRoot: z.string().optional() }).catch({}),
  renames: z.record(z.string(), z.unknown()).catch({}),
});
const git = {
  ref: optional,
  sha: required.regex(/^[0-9a-f]{7,64}$/i, "must be a commit's id").nullish(),
  path: optional,
};
const sourceShape = z.discriminatedUnion("source", [
  z.object({ source: z.literal("local"), path: required }),
  z.object({ source: z.literal("github"), repo: required, ...git }),
  z.object({ source: z.literal(["url", "git"]), url: required, ...git }),
  z.object({ source: z.literal("git-subdir"), url: required, ...git, path: required }),
  z.object({ source: z.literal("npm"), package: required, version: optional, registry: optional }),
  z.object({ source: z.literal("archive"), url: required, sha256: optional }),
  z.object({ source: z.literal("command"), command: required.min(1) }),
]);

/** Throws only if the file as a whole is no marketplace. */
export function readListing(value: unknown, origin: Origin): Listing {
  const { name, plugins, metadata, renames } = parse(listingShape, value, "It is no marketplace");
  const seen = new Set<string>();
  const entries = plugins.map((plugin, index): Entry => {
    const given = isRecord(plugin) ? plugin : {};
    const isKept = ([key, value]: [string, unknown]): boolean =>
      MANIFEST_KEYS.includes(key) && value !== null;
    const about = {
      name: isText(given.name) ? given.name : `plugins[${index}]`,
      description: [given.description, Object(given.interface).shortDescription].find(isText) ?? "",
      keywords: [given.category, given.tags, given.keywords].flat().filter(isText),
      manifest: Object.fromEntries(Object.entries(given).filter(isKept)),
    };
    try {
      if (!NAME.test(about.name)) throw new Error("It needs a name of letters, digits and -.");
      if (seen.has(about.name)) throw new Error("An earlier entry has that name.");
      seen.add(about.name);
      return { ...about, source: sourceOf(given.source, metadata.pluginRoot ?? "", origin) };
    } catch (error) {
      return { ...about, problem: messageOf(error) };
    }
  });
  return { name, entries, renames };
}

function isText(value: unknown): value is string {
  return typeof value === "string";
}

function sourceOf(value: unknown, pluginRoot: string, origin: Origin): Source {
  if (value === undefined) throw new Error('It has no "source".');
  if (isText(value))
    return inMarketplace(/^[./]/.test(value) ? value : posix.join(pluginRoot, value), origin);
  const given = parse(sourceShape, value, "Its source is not valid");
  switch (given.source) {
    case "local":
      return inMarketplace(given.path, origin);
    case "command":
      return parseSource(`command:${given.command}`);
    case "archive": {
      const target = webAddress(given.url);
      const sha256 = given.sha256 ?? undefined;
      if (!target.startsWith("https:") && !sha256 && !LOOPBACK.test(target))
        throw new Error("Its archive needs an https URL, or a sha256.");
      return { kind: "archive", address: `archive:${target}`, target, sha256 };
    }
    case "npm": {
      const source = parseSource(given.package + (given.version ? `@${given.version}` : ""));
      if (source.kind !== "npm") throw new Error(`"${given.package}" is not a package's name.`);
      return { ...source, registry: given.registry ? webAddress(given.registry) : undefined };
    }
    default: {
      const url = given.source === "github" ? given.repo : given.url;
      // Codex's marketplaces name their own repository so.
      if (url.startsWith(".")) return inMarketplace(posix.join(url, given.path ?? ""), origin);
      if (/^(git\+)?file:/.test(url) && !/^(\/|(git\+)?file:)/.test(origin.address))
        throw new Error("A marketplace from the network may not name a folder of this computer.");
      return inRepository(url, given.sha ?? given.ref ?? "", given.path ?? "");
    }
  }
}

export function inRepository(url: string, ref: string, path: string): GitSource {
  const address = GITHUB_REPOSITORY.test(url)
    ? `https://github.com/${url.replace(/\.git$/, "")}.git`
    : url;
  const folder = folderOf(path);
  const source = parseSource(address + (folder ? `#${ref}:${folder}` : ref && `#${ref}`));
  if (source.kind === "git") return source;
  throw new Error(`"${url}" is not the URL of a git repository.`);
}

function inMarketplace(path: string, origin: Origin): Source {
  const folder = folderOf(path);
  if (origin.kind === "git") {
    const { address, wanted, clone } = origin;
    return { ...inRepository(address, wanted, posix.join(origin.folder ?? "", folder)), clone };
  }
  if (origin.kind === "url")
    throw new Error("It lies beside the marketplace's file. Add the marketplace by its git URL.");
  const target = realPath(join(origin.address, folder));
  if (!isWithin(realpathSync(origin.address), target))
    throw new Error(`Its path ${path} is a link that leads out of the marketplace.`);
  return parseSource(`copy:${target}`);
}

/** Empty for the top. */
function folderOf(path: string): string {
  const folder = posix.normalize(path.replaceAll("\\", "/"));
  if (/^(\/|\.\.(\/|$))/.test(folder))
    throw new Error(`Its path ${path} leads out of its repository.`);
  return folder.replace(/\/$/, "").replace(/^\.$/, "");
}
