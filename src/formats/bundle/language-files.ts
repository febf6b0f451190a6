import { isRecord } from "../../base/json.js";
import { extensionsOf, type LanguageServer, parseLanguageServer } from "../lsp/definition.js";
import type { Folder } from "./folder.js";
import type { BundleManifest } from "./manifest.js";

/** A bad server costs only itself. A later definition replaces an earlier one of the same name. */
export function readLanguageServers(folder: Folder, manifest: BundleManifest): LanguageServer[] {
  const written = manifest.languageServers.flatMap((part) =>
    folder.attempt(typeof part === "string" ? part : manifest.file, () => {
      const value = typeof part === "string" ? folder.json(part).value : part;
      const named = isRecord(value) && "lspServers" in value ? value.lspServers : value;
      if (!isRecord(named)) throw new Error("it must map names to language servers.");
      return Object.entries(named).filter(([name]) => name !== "$schema");
    }),
  );
  const servers = [...new Map(written.flat())].flatMap(([name, value]) =>
    folder.attempt(`Its language server ${name}`, () =>
      parseLanguageServer(name, value, folder.warn),
    ),
  );
  const taken = new Set<string>();
  for (const server of servers) {
    const lost = extensionsOf(server).filter((one) => taken.size === taken.add(one).size);
    if (lost.length > 0)
      folder.warn(`It has two language servers for ${lost.join(", ")}. The first is used.`);
  }
  return servers;
}
