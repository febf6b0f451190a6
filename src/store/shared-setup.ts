// A thread's first request logs the system prompt and the tools, which most threads have in common.
// So a store keeps each of the two as a file, and the entry names them. This is part of the stored
// format. No reader of a log sees it.
import { sha256 } from "../base/hash.js";
import type { StoredEntry } from "../log/events.js";

const REQUESTED = "tenon.model.requested";
const SMALLEST = 2000;
const START_OF_TOOLS = '{"path":["tools"';
/** Keeps these files from whoever asks for a thread's file by its hash. */
const MARK = "#";
const START = '{"files":"';
const KEY_LENGTH = MARK.length + 64;

/** The entries as they are stored, and the files that they name. */
export function withSharedSetups(given: readonly StoredEntry[]): {
  entries: StoredEntry[];
  files: Map<string, Uint8Array>;
} {
  const files = new Map<string, Uint8Array>();
  const keyOf = (text: string): string => {
    const key = MARK + sha256(text);
    files.set(key, Buffer.from(text));
    return key;
  };
  const entries = given.map((entry) => {
    const { type, data } = entry;
    if (type !== REQUESTED || data.length < SMALLEST || !data.includes('"setup":')) return entry;
    const at = Math.max(0, data.indexOf(START_OF_TOOLS));
    const keys = keyOf(data.slice(0, at)) + keyOf(data.slice(at));
    // A worker of version 0.1.0 that still runs must be able to fold it.
    const { model, purpose } = JSON.parse(data);
    return { ...entry, data: JSON.stringify({ files: keys, model, purpose }) };
  });
  return { entries, files };
}

/** SQL for an entry's data as it was given. `textOf` is SQL for the text of a file. */
export function wholeData(textOf: (key: string) => string): string {
  const [first, second] = [1, KEY_LENGTH + 1].map((at) =>
    textOf(`substr(data, ${START.length + at}, ${KEY_LENGTH})`),
  );
  return `CASE WHEN type = '${REQUESTED}' AND data LIKE '${START}%'
    THEN (${first}) || (${second}) ELSE data END`;
}
