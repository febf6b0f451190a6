// A language server, as `.lsp.json` or `lspServers` describes it.
import { z } from "zod";
import { isRecord } from "../../base/json.js";
import { parse } from "../../base/strict.js";

/** All bundles share one tool of this name. */
export const LANGUAGE_TOOL = "lsp";
/** How long an edit waits for diagnostics, and how long the one that starts the server does. */
export const EDIT_SECONDS = { running: 5, starting: 15 };

const shape = z.object({
  command: z.string("is required: the program to start").min(1),
  args: z.array(z.string()).default([]),
  env: z.record(z.string(), z.coerce.string()).default({}),
  extensionToLanguage: z
    .record(z.string(), z.string(), 'is required, as in { ".go": "go" }')
    .refine((map) => Object.keys(map).length > 0, 'must name an extension, as in { ".go": "go" }')
    .refine(
      (map) => Object.keys(map).every((key) => /^[\w.+-]{1,40}$/.test(key)),
      'its keys must be extensions, such as ".go"',
    ),
  initializationOptions: z.unknown().optional(),
  settings: z.unknown().optional(),
  workspaceFolder: z.string().optional(),
  startupTimeout: z.number().positive().default(30_000),
  shutdownTimeout: z.number().min(0).default(2000),
  restartOnCrash: z.boolean().default(true),
  maxRestarts: z.int().min(0).default(3),
  diagnostics: z.boolean().default(true),
});

export type LanguageServer = z.infer<typeof shape> & { name: string };

/** Throws if it is not valid. `warn` is told of each option that has no effect. */
export function parseLanguageServer(
  name: string,
  value: unknown,
  warn: (message: string) => void,
): LanguageServer {
  if (!isRecord(value)) throw new Error('it must be an object with a "command".');
  const server = parse(shape, value, "it is not valid");
  const { transport = "stdio", ...rest } = value;
  const unused = Object.keys(rest).filter((key) => !Object.hasOwn(shape.shape, key));
  if (unused.length > 0)
    warn(`Tenon has no use for ${unused.join(", ")} in its language server ${name}.`);
  if (transport !== "stdio")
    warn(`Its language server ${name} is spoken to over stdio, whatever "transport" says.`);
  const dotted = Object.entries(server.extensionToLanguage).map(([extension, language]) => [
    extension.replace(/^\.?/, "."),
    language,
  ]);
  return { ...server, name, extensionToLanguage: Object.fromEntries(dotted) };
}

export function extensionsOf({ extensionToLanguage }: LanguageServer): string[] {
  return Object.keys(extensionToLanguage);
}

/** Letter case only breaks a tie, as between `.c` and `.C`. */
export function extensionOf(path: string, extensions: readonly string[]): string | undefined {
  return (
    extensions.find((extension) => path.endsWith(extension)) ??
    extensions.find((extension) => path.toLowerCase().endsWith(extension.toLowerCase()))
  );
}

/** For the review of `tenon plugin add`. */
export function describeLanguageServer(server: LanguageServer): string {
  const { name, command, args } = server;
  return `language server ${name}, for ${extensionsOf(server).join(" ")}: ${[command, ...args].join(" ")}`;
}
