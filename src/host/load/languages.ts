// Which bundle's language server takes which kind of file.
import { extensionOf } from "../../formats/lsp/definition.js";
import type { Candidate } from "../discover/candidates.js";
import type { HostOptions } from "../options.js";

const extensions = new WeakMap<Candidate, readonly string[]>();
/** Of each host, the bundles in service that have language servers, in order. */
const serving = new WeakMap<HostOptions, readonly Candidate[]>();

export function noteExtensions(candidate: Candidate, taken: readonly string[]): void {
  extensions.set(candidate, taken);
}

export function extensionsTaken(candidate: Candidate): readonly string[] {
  return extensions.get(candidate) ?? [];
}

/** Of two bundles for one kind of file, the first is used. */
export function firstFor(path: string, options: HostOptions): string | undefined {
  return serving.get(options)?.find((one) => extensionOf(path, extensionsTaken(one)))?.name;
}

/** Puts these bundles in service, and returns a notice for each that another stands before. */
export function serveLanguages(bundles: readonly Candidate[], options: HostOptions): string[] {
  serving.set(options, bundles);
  return bundles.flatMap((bundle) => {
    const lost = extensionsTaken(bundle).filter((one) => firstFor(one, options) !== bundle.name);
    if (!lost[0]) return [];
    return `${bundle.name} gets no ${lost.join(", ")} files: ${firstFor(lost[0], options)} has a language server for them too. The one that is first in plugins.enabled is used.`;
  });
}
