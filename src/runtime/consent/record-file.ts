// What the user has accepted of each config. It lies in TENON_HOME, which the policy protects.

import { mkdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { attempt, ConfigurationError, messageOf } from "../../base/errors.js";
import { writeWhole } from "../../base/files.js";
import { sha256 } from "../../base/hash.js";
import { readJson } from "../../base/syntax/decode.js";
import type { Config } from "../../config/index.js";
import type { Files } from "./fingerprint.js";
import type { Item } from "./item.js";

export interface State {
  settings: string;
  files: Files;
}

/** By `idOf` an item. */
export type Accepted = Map<string, State>;

export function idOf({ key, text }: Pick<Item, "key" | "text">): string {
  return JSON.stringify([key, text]);
}

export function recordOf(
  { folder, file = "tenon.yaml" }: Pick<Config, "folder" | "file">,
  home: string,
): string {
  return join(home, "trust", `${hash(join(folder, basename(file)))}.json`);
}

/** One that is damaged accepts nothing. */
export function readRecord(config: Config, home: string): Accepted {
  const read = (): Accepted => {
    const { accepted } = readJson<{ accepted: [string, State][] }>(recordOf(config, home));
    return new Map(accepted.filter(([, { files }]) => files));
  };
  return attempt(read) ?? new Map();
}

export function writeRecord(config: Config, home: string, accepted: Accepted): void {
  const file = recordOf(config, home);
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeWhole(file, JSON.stringify({ config: config.file, accepted: [...accepted] }));
  } catch (error) {
    throw new ConfigurationError(
      `What you accepted cannot be kept: ${messageOf(error)}. Set TENON_HOME to a folder that you can write.`,
    );
  }
}

export function hash(text: string): string {
  return sha256(text).slice(0, 32);
}
