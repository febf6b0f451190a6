import { messageOf } from "../../base/errors.js";
import { fromPin } from "../discover/place.js";
import type { HostOptions } from "../options.js";
import { fetchCode } from "./fetch/index.js";
import { install, isFetched, type Pin } from "./lock-file.js";
import type { FetchContext } from "./run-program.js";
import { exactSource, parseSource } from "./source.js";
import { addCommand, verifyCode } from "./verify.js";

type Status = "present" | "restored" | "failed";

export interface Restored {
  name: string;
  status: Status;
  error?: string;
}

/** Makes the code on disk what the lock says. Runs none of it, and never writes the lock. */
export async function restore(context: FetchContext): Promise<Restored[]> {
  const results: Restored[] = [];
  for (const [name, pin] of context.pinned) {
    try {
      results.push({ name, status: await restoreOne(name, pin, context) });
    } catch (error) {
      context.signal.throwIfAborted();
      results.push({ name, status: "failed", error: messageOf(error) });
    }
  }
  return results;
}

export function isPresent(name: string, pin: Pin, options: HostOptions): Promise<boolean> {
  return verifyCode(fromPin(name, pin, options.policy.folder), pin, options).then(
    () => true,
    () => false,
  );
}

async function restoreOne(name: string, pin: Pin, context: FetchContext): Promise<Status> {
  const { options, folder } = context;
  if (!isFetched(pin)) {
    await verifyCode(fromPin(name, pin, folder), pin, options);
    return "present";
  }
  if (await isPresent(name, pin, options)) return "present";
  install(await fetchPinned(pin, context), pin, folder);
  return "restored";
}

/** Yields a temporary folder with just the code that was pinned. */
export async function fetchPinned(pin: Pin, context: FetchContext): Promise<string> {
  const { version, commit, folder, registry, manifest, dependencies = {} } = pin;
  const source = { ...parseSource(pin.source), wanted: version ?? commit ?? "", folder, registry };
  if (source.kind === "path") throw new Error(`${pin.source} is pinned where it lies.`);
  const { dir, facts } = await fetchCode(source, context, { manifest, dependencies });
  if (facts.hash !== pin.hash) {
    const exact = exactSource(pin);
    throw new Error(
      `${exact}, or one of its dependencies, now has other content than was pinned in tenon.lock, so it was not installed. ` +
        `Find out why. To accept the new content, run: ${addCommand(context.options, exact)}`,
    );
  }
  return dir;
}
