import { existsSync, readdirSync, readFileSync } from "node:fs";
import { sha256 } from "../../../base/hash.js";
import { placesOfFile } from "./places.js";
import { type ImportKind, resolveForPlugin } from "./resolve-package.js";

/** Something that the build looked at. */
export type Probe =
  // A setting is a tsconfig or a package.json that has a say in which code the bundle holds.
  | { file: string; isSource?: boolean; isSetting?: boolean }
  // The path that an import names, before any extension is tried.
  | { target: string }
  // A folder that an import with a computed name is looked for in.
  | { folder: string }
  | { specifier: string; importer: string; kind: ImportKind };

/** A probe and what it showed. A bundle is good for as long as all its inputs show the same. */
export interface Input {
  probe: Probe;
  seen: string | null;
}

export function digest(content: string | Uint8Array): string {
  return sha256(content).slice(0, 32);
}

/** Null for what is not there, since its coming changes the bundle too. */
export function observe(probe: Probe): string | null {
  try {
    if ("file" in probe) return existsSync(probe.file) ? digest(readFileSync(probe.file)) : null;
    if ("specifier" in probe) {
      return resolveForPlugin(probe.specifier, probe.importer, probe.kind) ?? null;
    }
    if ("target" in probe) return digest(placesOfFile(probe.target).filter(existsSync).join());
    return digest(readdirSync(probe.folder, { recursive: true }).sort().join());
  } catch {
    return null;
  }
}

export class Inputs {
  readonly #all = new Map<string, Input>();

  /** The first sight counts: a file that changes during the build makes the result stale. */
  add(probe: Probe, seen: string | null = observe(probe)): string | null {
    const key = JSON.stringify(probe);
    if (!this.#all.has(key)) this.#all.set(key, { probe, seen });
    return seen;
  }

  list(): Input[] {
    return [...this.#all.values()];
  }
}
