// What a person reads before accepting a plugin.
import { isDeepStrictEqual } from "node:util";
import { reveal } from "../../../base/text.js";
import { parsePermission } from "../../../policy/permission.js";
import { exactSource, type Lack, type Review } from "../../../runtime/plugins/install.js";
import { indent, oneLine } from "../../display/print.js";

const MOST_REASONS = 3;
const WIDTH = 72;

const TRUST: Partial<Record<Review["trust"], string>> = {
  standard: "confined",
  untrusted: "confined, with only what the config grants",
  trusted: "NOT confined: the config gives this name all your rights",
};

/** An author's text must not pass for a line of ours. */
export const inline = (text: string): string => reveal(text).replaceAll("\n", "\\n");

export function describeReview(review: Review): string {
  const { name, version, description, trust, pin, shadows } = review;
  const packages = Object.keys(pin.dependencies ?? {}).length;
  const permissions = pin.permissions
    .filter((permission) => !isAmongNeeds(permission, review))
    .map((permission) => describePermission(permission, review));
  const lines = [
    ...describeSource(review).map(inline),
    ...(packages ? [`With: ${packages} ${packages === 1 ? "package" : "packages"} from npm`] : []),
    ...describeChange(review),
    ...shadows.map((other) => `Takes the place, settings and stored data of: ${inline(other)}`),
    ...describeContents(review),
    `Trust: ${trust} (${TRUST[trust]})`,
    permissions.length ? `Permissions:\n${indent(permissions.join("\n"))}` : "Permissions: none",
    ...describeNeeds(review),
  ];
  const about = description ? `: ${inline(oneLine(description, 200))}` : "";
  return `${name} ${version}${about}\n${indent(lines.join("\n"))}`;
}

function describeSource({ pin, note }: Review): string[] {
  const { marketplace, registry } = pin;
  return [
    `From: ${exactSource(pin)}${registry ? ` at ${registry}` : ""}`,
    ...(marketplace
      ? [`Listed as: ${marketplace.entry} in the marketplace ${marketplace.name}`]
      : []),
    ...(note ? [note] : []),
  ];
}

function describeContents({ contents }: Review): string[] {
  const { brings = [], runs = [], notices = [], unused = [] } = contents ?? {};
  const list = (title: string, items: readonly string[]): string[] =>
    items.length > 0 ? [`${title}:\n${indent([...new Set(items)].map(inline).join("\n"))}`] : [];
  return [
    ...(brings.length > 0 ? [`Brings: ${inline(brings.join(", "))}`] : []),
    ...list("Runs", runs),
    ...list("Left out", notices),
    ...list("Options with no effect", unused),
  ];
}

function describeNeeds({ gets, stillLacks, previous }: Review): string[] {
  const describe = (lacks: readonly Lack[]): string[] =>
    sideBySide(lacks).map(([lack, ...others]) => {
      const permissions = [lack, ...others].map(({ permission }) => permission);
      const isNew = previous && permissions.some((one) => !previous.permissions.includes(one));
      const title = others.length > 0 ? `${permissions.length} shell: grants` : lack.permission;
      const head = `${inline(title).padEnd(24)} ${isNew ? "NEW; " : ""}${meaningOf(lack.permission)}`;
      const commands =
        others.length > 0 ? wrapped(permissions.map((one) => one.slice("shell:".length))) : [];
      const why = describeReasons([lack, ...others].flatMap(({ reasons }) => reasons));
      const warning = lack.warning ? [`WARNING: ${lack.warning}`] : [];
      return [head, ...[...commands, ...warning, ...why].map((line) => indent(inline(line)))].join(
        "\n",
      );
    });
  const list = (title: string, lacks: readonly Lack[]): string[] =>
    lacks.length > 0 ? [`${title}:\n${indent(describe(lacks).join("\n"))}`] : [];
  return [
    ...list("Accepting also grants, to all its parts", gets),
    ...list(
      "Needs, and gets only if you grant it",
      stillLacks.filter(({ byNameOnly }) => !byNameOnly),
    ),
    ...list(
      "Would use, and gets only if you name it with --grant",
      stillLacks.filter(({ byNameOnly }) => byNameOnly),
    ),
  ];
}

/** An agent may list dozens of commands, which share one entry. */
function sideBySide(lacks: readonly Lack[]): [Lack, ...Lack[]][] {
  const isCommand = ({ permission }: Lack): boolean => permission.startsWith("shell:");
  const [first, ...commands] = lacks.filter(isCommand);
  const others = lacks.filter((lack) => !isCommand(lack)).map((lack): [Lack] => [lack]);
  return first ? [...others, [first, ...commands]] : others;
}

function wrapped(items: readonly string[]): string[] {
  const lines: string[] = [];
  for (const item of items) {
    const last = lines.pop();
    if (last === undefined) lines.push(item);
    else
      lines.push(
        ...(last.length + item.length < WIDTH ? [`${last}, ${item}`] : [`${last},`, item]),
      );
  }
  return lines;
}

function describeReasons(all: readonly string[]): string[] {
  const reasons = [...new Set(all)];
  const shown = reasons.length > MOST_REASONS ? reasons.slice(0, MOST_REASONS - 1) : reasons;
  const more = reasons.length - shown.length;
  return [
    ...shown.map((reason) => `because ${reason}`),
    ...(more ? [`and for ${more} more reasons`] : []),
  ];
}

function describeChange({ pin, previous }: Review): string[] {
  if (!previous) return [];
  if ((["source", "folder", "registry"] as const).some((key) => previous[key] !== pin[key])) {
    return [
      `Replaces ANOTHER SOURCE, and gets its settings and data: ${inline(exactSource(previous))}`,
    ];
  }
  if (previous.hash === pin.hash) return ["Its code is as pinned."];
  if (exactSource(previous) !== exactSource(pin))
    return [`Replaces: ${inline(exactSource(previous))}`];
  const isFetched = pin.version ?? pin.commit;
  return [
    isFetched && isDeepStrictEqual(previous.manifest, pin.manifest)
      ? "The version is the same, but its code or its dependencies have CHANGED."
      : "Its code has changed since it was pinned.",
  ];
}

/** Whether the review lists it further down, by itself or as part of a wider permission. */
function isAmongNeeds(permission: string, { gets, stillLacks, withheld }: Review): boolean {
  const isListed = [...gets, ...stillLacks].some((lack) => lack.permission === permission);
  return isListed || (withheld.includes(permission) && /^(shell|net):[^{]+$/.test(permission));
}

function describePermission(permission: string, review: Review): string {
  const { previous, withheld, unasked } = review;
  const notes = [
    previous && !previous.permissions.includes(permission) && "NEW",
    meaningOf(permission),
    unasked.includes(permission) && "not asked for, but granted by the config",
    withheld.includes(permission) && "only if you grant it",
  ].filter(Boolean);
  return notes.length ? `${inline(permission).padEnd(24)} ${notes.join("; ")}` : inline(permission);
}

/** What a permission lets a plugin do. */
function meaningOf(permission: string): string | undefined {
  const parsed = parsePermission(permission);
  switch (parsed?.kind) {
    case "fs:read":
      return parsed.path === "." ? "read the workspace" : "read those files";
    case "fs:write":
      return parsed.path === "." ? "write in the workspace" : "write those files";
    case "net":
      return parsed.host === "*"
        ? "connect to any host, and send there all that it reads"
        : "connect to that host";
    case "shell":
      return parsed.line ? "run commands that start with those words" : "run any command";
    case "env":
      return "read that variable";
    case "secret":
      return "use that secret at that host, without seeing it";
    case "model":
      return "call your models";
    case "subagent":
      return "start subagents";
    case "hooks":
      return "read the conversation and steer the agent";
    default:
      return undefined;
  }
}
