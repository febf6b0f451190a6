// A newer Tenon runs more of a bundle than the one that pinned it. Nobody has reviewed those parts.
import { withoutCommands } from "../markdown/template.js";
import type { CommandFile } from "./command-files.js";
import type { Bundle } from "./read.js";
import { linesOfSkills } from "./shell-lines.js";

interface Part {
  /** In a message: "Its language servers did not run when it was pinned". */
  title: string;
  isIn(bundle: Bundle): boolean;
  /** The bundle as it ran before Tenon knew this kind of part. */
  without(bundle: Bundle): Bundle;
}

/**
 * Each kind of part that the first release did not run. `tenon.lock` stores the keys, so a key never
 * changes. Teach Tenon to run a new kind, and it needs a row here.
 */
const LATER_PARTS: Record<string, Part> = {
  // First, since it puts back whole lists that a later row may take from.
  otherManifests: {
    title: "parts from other products' manifests",
    isIn: ({ ownParts }) => ownParts !== undefined,
    without: (bundle) => ({ ...bundle, ...bundle.ownParts, hasPlainVariables: false }),
  },
  mendedFiles: {
    title: "agents and commands with faulty front matter",
    isIn: ({ agents, commands }) => [...agents, ...commands].some(({ isMended }) => isMended),
    without: (bundle) => ({
      ...bundle,
      agents: bundle.agents.filter(({ isMended }) => !isMended),
      commands: bundle.commands.filter(({ isMended }) => !isMended),
    }),
  },
  renamedCommands: {
    title: "commands that have a skill's name",
    isIn: ({ commands }) => commands.some(({ origin }) => origin === "renamed"),
    without: (bundle) => ({ ...bundle, commands: commandsBut("renamed", bundle) }),
  },
  outputStyles: {
    title: "output styles",
    isIn: ({ manifest }) => manifest.outputStyles.length > 0,
    // Only a style gives a Claude Code plugin text for the system prompt.
    without: (bundle) => ({ ...bundle, commands: commandsBut("style", bundle), context: "" }),
  },
  loneSkill: {
    title: "skills outside skills/",
    isIn: ({ manifest }) => manifest.product === "gemini" && manifest.skills.includes("."),
    without: (bundle) => ({ ...bundle, skills: [] }),
  },
  mendedSkills: {
    title: "skills with faulty files",
    isIn: ({ skills, mendedSkills }) =>
      skills.some(({ folder = "" }) => mendedSkills.includes(folder)),
    without: (bundle) => ({
      ...bundle,
      skills: bundle.skills.filter(({ folder = "" }) => !bundle.mendedSkills.includes(folder)),
    }),
  },
  bin: {
    title: "programs in bin/",
    isIn: ({ hasBin }) => hasBin,
    without: (bundle) => ({ ...bundle, hasBin: false }),
  },
  commandSkills: {
    title: "commands for the model",
    isIn: ({ commandSkills }) => commandSkills.length > 0,
    without: (bundle) => ({ ...bundle, commandSkills: [] }),
  },
  skillLines: {
    title: "skills' shell lines",
    isIn: (bundle) => linesOfSkills({ ...bundle, commandSkills: [] }).length > 0,
    without: (bundle) => ({
      ...bundle,
      skills: bundle.skills.map((skill) => ({
        ...skill,
        instructions: withoutCommands(skill.instructions),
      })),
    }),
  },
  languageServers: {
    title: "language servers",
    isIn: ({ languageServers }) => languageServers.length > 0,
    without: (bundle) => ({ ...bundle, languageServers: [] }),
  },
  workflows: {
    title: "workflows",
    isIn: ({ workflows }) => workflows.length > 0,
    without: (bundle) => ({ ...bundle, workflows: [] }),
  },
};

function commandsBut(origin: CommandFile["origin"], { commands }: Bundle): CommandFile[] {
  return commands.filter((command) => command.origin !== origin);
}

/** The keys that a pin must have for all of the bundle to run. */
export function laterPartsOf(bundle: Bundle): string[] {
  return Object.entries(LATER_PARTS).flatMap(([key, { isIn }]) => (isIn(bundle) ? [key] : []));
}

/** The bundle without the parts that were not `accepted`, and a notice that ends in the `cure`. */
export function asAccepted(bundle: Bundle, accepted: readonly string[], cure: string): Bundle {
  const waiting = Object.entries(LATER_PARTS)
    .filter(([key, { isIn }]) => !accepted.includes(key) && isIn(bundle))
    .map(([, part]) => part);
  if (waiting.length === 0) return bundle;
  const rest = waiting.reduce((left, { without }) => without(left), bundle);
  const titles = new Intl.ListFormat("en").format(waiting.map(({ title }) => title));
  const notice = `Its ${titles} did not run when it was pinned, and wait for your review. ${cure}`;
  return { ...rest, notices: [...rest.notices, notice] };
}
