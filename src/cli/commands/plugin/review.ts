// What a person reads before accepting a plugin.
import { isDeepStrictEqual } from "node:util";
import { reveal } from "../../../base/text.js";
import { exactSource, type Lack, type Review } from "../../../runtime/plugins/install.js";
import { indent, oneLine } from "../../display/print.js";

const MEANINGS: Record<string, string> = {
  hooks: "read the conversation and steer the agent",
  "fs:read": "read the workspace",
  "fs:write": "write in the workspace",
  "net:*": "connect to any host",
  shell: "run any command",
  model: "call your models",
  subagent: "start subagents",
};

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
  const permissions = pin.permissions.map((permission) => describePermission(permission, review));
  const lines = [
    ...describeSource(review).map(inline),
    ...(packages ? [`With: ${packages} ${packages === 1 ? "package" : "packages"} from npm`] : []),
    ...describeChange(review),
    ...shadows.map((other) => `Takes the place, settings and stored data of: ${inline(other)}`),
    ...describeContents(review),
    `Trust: ${trust} (${TRUST[trust]})`,
    permissions.length ? `Permissions:\n${indent(permissions.join("\n"))}` : "Permissions: none",
    ...describeLacks(review),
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
  const { brings = [], runs = [], notices = [] } = contents ?? {};
  const list = (title: string, items: readonly string[]): string[] =>
    items.length > 0 ? [`${title}:\n${indent([...new Set(items)].map(inline).join("\n"))}`] : [];
  return [
    ...(brings.length > 0 ? [`Brings: ${inline(brings.join(", "))}`] : []),
    ...list("Runs", runs),
    ...list("Left out", notices),
  ];
}

function describeLacks({ lacks, stillLacks }: Review): string[] {
  const describe = ({ permission, reasons, warning }: Lack): string =>
    `${inline(permission).padEnd(24)} ${warning ? `WARNING: ${warning}; ` : ""}${inline(reasons.join("; "))}`;
  const list = (title: string, items: readonly Lack[]): string[] =>
    items.length > 0 ? [`${title}:\n${indent(items.map(describe).join("\n"))}`] : [];
  return [
    ...list(
      "Needs, and gets if you accept",
      lacks.filter((lack) => !stillLacks.includes(lack)),
    ),
    ...list("Needs, and does not get", stillLacks),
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

function describePermission(permission: string, review: Review): string {
  const { previous, withheld, unasked } = review;
  const notes = [
    previous && !previous.permissions.includes(permission) && "NEW",
    MEANINGS[permission],
    permission.startsWith("secret:") && "use that secret at that host, without seeing it",
    unasked.includes(permission) && "not asked for, but granted by the config",
    withheld.includes(permission) && "only if you grant it",
  ].filter(Boolean);
  return notes.length ? `${inline(permission).padEnd(24)} ${notes.join("; ")}` : inline(permission);
}
