// The addresses that `tenon plugin add` takes from the folder. No other command uses them.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { attempt } from "../../base/errors.js";
import { isFile } from "../../base/files.js";
import type { Config } from "../../config/index.js";
import { type Pin, readLock } from "../../host/lock/lock-file.js";
import { parseSource } from "../../host/lock/source.js";
import { type Item, shownAddress } from "./item.js";

export function installItems({ folder }: Config): Item[] {
  // They are left out by not installing.
  const common = { kind: "address", leaveOut() {} } as const;
  const pins = [...(attempt(() => readLock(folder)) ?? [])];
  const repositories = pins.flatMap(([plugin, pin]): Item[] => {
    const place = placeOf(pin);
    if (!place) return [];
    const text = `"tenon plugin add" fetches ${plugin} from ${place}`;
    const reviewed = { plugin, as: "place" } as const;
    return [{ ...common, key: "tenon.lock", text, usedBy: "restore", reviewed }];
  });

  const npmrc = join(folder, ".npmrc");
  const lines = isFile(npmrc) ? readFileSync(npmrc, "utf8").split(/[\r\n]+/) : [];
  const settings = lines.map((line) => line.trim()).filter((line) => /^[^#;]/.test(line));
  if (settings.length === 0) return repositories;
  const text = `"tenon plugin add" runs npm with ${settings.map(withoutSecret).join(", ")}`;
  return [...repositories, { ...common, key: ".npmrc", text, settings, usedBy: "install" }];
}

/** Nothing for npm's own registry, for what is not fetched, and for a command, which is asked about. */
function placeOf({ source: text, registry }: Pin): string | undefined {
  const source = parseSource(text);
  if (source.kind === "archive" || source.kind === "copy")
    return /^https?:/.test(source.target) ? shownAddress(source.target) : source.target;
  const address = source.kind === "git" ? text : registry;
  return address && `${shownAddress(address)}, with your logins`;
}

function withoutSecret(line: string): string {
  if (line.includes("${")) return line;
  return line
    .replace(/^([^=]*(?:_auth|_password)\w*\s*=).*/, "$1…")
    .replace(/https?:\/\/\S+/, shownAddress);
}
