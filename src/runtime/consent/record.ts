// Compares what a config needs with what its user has accepted.
import { existsSync, rmSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { ConfigurationError } from "../../base/errors.js";
import { type Config, loadConfig } from "../../config/index.js";
import type { Review } from "../../host/lock/add.js";
import { tenonHome } from "../plugins/host-options.js";
import { fingerprint } from "./fingerprint.js";
import { type Item, itemsOf } from "./index.js";
import {
  type Accepted,
  hash,
  idOf,
  readRecord,
  recordOf,
  type State,
  writeRecord,
} from "./record-file.js";

export interface Checked {
  item: Item;
  status: "accepted" | "new" | "changed";
  /** For one that has changed: whether its settings have, and which of its files. */
  changes?: { settings: boolean; added: string[]; edited: string[]; removed: string[] };
}

export interface Consent {
  config: Config;
  items: Checked[];
  /** Whether anything of this config was ever accepted. */
  isKnown: boolean;
  /** Records these items as they were when they were checked. The default is all. */
  accept(isMeant?: (checked: Checked) => boolean): void;
}

/** Compares what the config needs with what was accepted. */
export async function consentOf(config: Config): Promise<Consent> {
  const before = readRecord(config, tenonHome());
  const now = new Map<string, { checked: Checked; state: State }>();
  for (const item of await itemsOf(config)) {
    const id = idOf(item);
    const old = before.get(id);
    const paths = (await item.paths?.()) ?? [];
    const state = {
      settings: hash(JSON.stringify([now.get(id)?.state.settings, item.settings].filter(Boolean))),
      files: await fingerprint(paths, config.folder, old?.files),
    };
    now.set(id, { state, checked: { item, ...(old ? compare(old, state) : { status: "new" }) } });
  }
  return {
    config,
    items: [...now.values()].map(({ checked }) => checked),
    isKnown: before.size > 0,
    accept(isMeant = () => true) {
      // What the config no longer has is forgotten, so that it is asked about if it comes back.
      const after: Accepted = new Map();
      for (const [id, { checked, state }] of now) {
        const kept = checked.status === "accepted" || isMeant(checked) ? state : before.get(id);
        if (kept) after.set(id, kept);
      }
      if (!isDeepStrictEqual(after, before)) writeRecord(config, tenonHome(), after);
    },
  };
}

function compare(old: State, { settings, files }: State): Omit<Checked, "item"> {
  const paths = Object.keys(files);
  const changes = {
    settings: settings !== old.settings,
    added: paths.filter((path) => !old.files[path]),
    edited: paths.filter((path) => old.files[path] && old.files[path][0] !== files[path]?.[0]),
    removed: Object.keys(old.files).filter((path) => !files[path]),
  };
  const isChanged = Object.values(changes).flat().some(Boolean);
  return isChanged ? { status: "changed", changes } : { status: "accepted" };
}

/**
 * Accepts what `tenon plugin add` has shown of one plugin, and nothing else. With no person's
 * answer, it accepts new code, but no trust or grant that a stranger's config had ready.
 */
export async function acceptReviewed(
  given: string | undefined,
  { name, pin, grants }: Review,
  wasAsked: boolean,
): Promise<void> {
  try {
    const consent = await consentOf(await loadConfig(given));
    consent.accept(({ item: { reviewed, text }, status }) => {
      if (reviewed?.plugin !== name) return false;
      if (reviewed.as === "grant")
        return grants.includes(text) || (wasAsked && pin.permissions.includes(text));
      return wasAsked || reviewed.as === "place" || status === "changed";
    });
  } catch (error) {
    // The plugin has been added. The next command asks, or says what is wrong.
    if (!(error instanceof ConfigurationError)) throw error;
  }
}

/** False if nothing had been accepted. */
export function revoke(config: Pick<Config, "folder" | "file">): boolean {
  const file = recordOf(config, tenonHome());
  const existed = existsSync(file);
  rmSync(file, { force: true });
  return existed;
}
