import { invalidArgument } from "../../base/errors.js";
import { addServer } from "../../runtime/plugins/mcp-add.js";
import type { TrustLevel } from "../../sdk/plugin.js";
import { printJson, printText } from "../display/print.js";
import type { Flags } from "../flags.js";

type AddFlags = Flags &
  Partial<Record<"env" | "header" | "grant", string[]>> & { trust?: TrustLevel };

export async function add(flags: AddFlags, name: string, ...words: string[]): Promise<void> {
  const [first = "", ...args] = words;
  const isRemote = /^https?:\/\//i.test(first);
  if (isRemote && args.length > 0) throw invalidArgument("A URL takes no arguments.");
  if (isRemote ? flags.env : flags.header)
    throw invalidArgument("--env is for a command, and --header is for a URL.");
  const entry = isRemote
    ? { url: first, ...(flags.header && { headers: pairs(flags.header, ":", "--header") }) }
    : { command: first, args, ...(flags.env && { env: pairs(flags.env, "=", "--env") }) };
  const { trust = flags.confined ? "standard" : undefined, grant: grants = [] } = flags;
  const added = await addServer({ name, entry, trust, grants }, flags.config);
  if (flags.json) return printJson(added);
  const granted = added.grants.length > 0 ? `, and is granted ${added.grants.join(", ")}` : "";
  const lines = [
    `Added the MCP server ${name} to ${added.file}.`,
    !isRemote &&
      (added.trust === "trusted"
        ? `It runs with all your rights. To confine it, add to the config:\n  plugins.trust.${name}: standard`
        : `It runs confined${granted}.`),
    "Its tools are pinned in tenon.lock when it first answers. To see them, run: tenon tools",
  ];
  printText(lines.filter(Boolean).join("\n"));
}

function pairs(given: readonly string[], mark: string, flag: string): Record<string, string> {
  const entries = given.map((text) => {
    const at = text.indexOf(mark);
    if (at < 1)
      throw invalidArgument(`${flag} takes a name and a value, as in "NAME${mark}value".`);
    return [text.slice(0, at).trim(), text.slice(at + 1).trim()];
  });
  return Object.fromEntries(entries);
}
