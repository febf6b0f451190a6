import { readdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { messageOf } from "../../base/errors.js";
import { isWithin, realPath } from "../../policy/index.js";
import type { Logger, Skill } from "../../sdk/index.js";
import {
  flagField,
  hooksNotice,
  listField,
  splitFrontMatter,
  splitLeniently,
  textField,
} from "../markdown/front-matter.js";
import { firstLineOf, readText } from "../markdown/text.js";

export interface SkillDir {
  path: string;
  /** A real folder that no link may lead out of. Set it wherever a stranger or the agent writes. */
  boundary?: string | undefined;
  /** For a bundle's skills: what is missing or broken gets a default, as in their own product. */
  isLenient?: boolean;
}

const DEEPEST = 4;
const MOST_FOLDERS = 5000;

type Log = Pick<Logger, "warn" | "debug"> & {
  /** Gets the folder of each skill that only a lenient reading gives. */
  mended?: (folder: string) => void;
};

const STANDARD_NAME = /^[\p{Ll}\p{Lo}\p{N}]+(-[\p{Ll}\p{Lo}\p{N}]+)*$/u;
const LONGEST_NAME = 64;
const LONGEST_DESCRIPTION = 1024;

/** The skills in these folders, or that they are. Of two with one name, the earlier is kept. */
export function findSkills(dirs: readonly SkillDir[], logger: Log): Skill[] {
  const skills = new Map<string, Skill>();
  const seen = new Set<string>();
  for (const dir of dirs) {
    for (const file of skillFiles(dir, seen, logger)) {
      try {
        const text = readText(file, dir.boundary);
        const { skill, flaws, notice, isMended } = parseSkill(text, dirname(file), dir.isLenient);
        if (isMended || basename(file) !== "SKILL.md") logger.mended?.(dirname(file));
        if (notice) logger.warn(`${file}: ${notice}`);
        if (flaws.length > 0) logger.debug(`${file}: ${flaws.join("; ")}.`);
        const first = skills.get(skill.name);
        if (first) throw new Error(`${first.folder} has the name "${skill.name}" too.`);
        skills.set(skill.name, skill);
      } catch (error) {
        logger.warn(`${file} is left out: ${messageOf(error)}`);
      }
    }
  }
  return [...skills.values()];
}

/** In real folders, nearest first. A skill's own folders are not searched for more. */
function* skillFiles(
  { path, boundary, isLenient }: SkillDir,
  seen: Set<string>,
  logger: Log,
): Generator<string> {
  const queue = [{ entry: path, depth: 0 }];
  const limit = seen.size + MOST_FOLDERS;
  for (const { entry, depth } of queue) {
    if (seen.size >= limit) {
      logger.warn(`${path} holds more than ${MOST_FOLDERS} folders. The rest are not searched.`);
      return;
    }
    try {
      const real = realPath(entry);
      if (seen.has(real) || !statSync(real, { throwIfNoEntry: false })?.isDirectory()) continue;
      if (boundary && !isWithin(boundary, real))
        throw new Error(`it is a link out of ${boundary}. To use it, add ${real} to skills.dirs.`);
      seen.add(real);
      const names = readdirSync(real).sort();
      const misspelt = names.find((name) => name.toLowerCase() === "skill.md");
      if (names.includes("SKILL.md")) yield join(real, "SKILL.md");
      else if (misspelt && isLenient) yield join(real, misspelt);
      else if (misspelt) throw new Error(`rename its ${misspelt} to SKILL.md.`);
      else if (depth < DEEPEST) {
        for (const name of names.filter((name) => !/^\.|^node_modules$/.test(name)))
          queue.push({ entry: join(real, name), depth: depth + 1 });
      }
    } catch (error) {
      logger.warn(`${entry} is left out: ${messageOf(error)}`);
    }
  }
}

/**
 * Reads the text of a `SKILL.md`, and throws if it cannot be used. `flaws` are where it leaves the
 * Agent Skills specification, and works all the same.
 */
export function parseSkill(
  text: string,
  folder: string,
  isLenient = false,
): { skill: Skill; flaws: string[]; notice: string | undefined; isMended: boolean } {
  const {
    fields = {},
    body,
    isMended = false,
  } = (isLenient ? splitLeniently : splitFrontMatter)(text);
  const described = textField(fields, "description");
  const description = described || (isLenient ? firstLineOf(body) : "");
  if (!description) {
    throw new Error(
      'it has no description. Start it with the lines "---", "description: …" and "---".',
    );
  }
  const written = textField(fields, "name");
  const name = toName(written) || toName(basename(folder));
  if (!name) throw new Error('it has no usable name. Add "name: …" to its front matter.');

  const flaws: string[] = [];
  if (written !== basename(folder)) flaws.push("its name should be that of its folder");
  if (written && (!STANDARD_NAME.test(written) || written.length > LONGEST_NAME))
    flaws.push(`its name should be at most ${LONGEST_NAME} lowercase letters, digits and hyphens`);
  if (description.length > LONGEST_DESCRIPTION)
    flaws.push(`its description should have at most ${LONGEST_DESCRIPTION} characters`);

  const skill = {
    name,
    description: `${description} ${textField(fields, "when_to_use")}`.replace(/\s+/g, " ").trim(),
    instructions: body,
    arguments: listField(fields, "arguments"),
    folder,
    modelInvocable: flagField(fields, "disable-model-invocation") !== true,
    userInvocable: flagField(fields, "user-invocable") !== false,
  };
  return { skill, flaws, notice: hooksNotice(fields), isMended: isMended || !described };
}

function toName(text: string): string {
  const words = text.normalize("NFC").match(/[\p{L}\p{N}_][\p{L}\p{M}\p{N}_:-]*/gu);
  return words?.join("-") ?? "";
}
