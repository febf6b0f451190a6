// Runs what scripts/build-cli.mjs makes: Tenon's modules as one script, which V8 has compiled
// ahead. Node 20 cannot keep compiled code for ES modules.
// An `import` of node:fs would read all its exports, and so load its streams and promises too.
const { existsSync, readFileSync } = process.getBuiltinModule("node:fs");
const { createRequire } = process.getBuiltinModule("node:module");
const { fileURLToPath } = process.getBuiltinModule("node:url");
const { Script } = process.getBuiltinModule("node:vm");

/** What the script gets from outside. Its paths start from this file. */
interface Linker {
  url: string;
  import(specifier: string): Promise<object>;
  /** Imports modules that are not in the script, so that `require` can hand them over. */
  prepare(specifiers: string[]): Promise<unknown>;
  require(specifier: string): unknown;
}

type Start = typeof import("./start.js");
type Compiled = InstanceType<typeof Script>;

export const SCRIPT = fileURLToPath(new URL("bundled.js", import.meta.url));
/** Any other Node compiles the script as it goes. */
export const COMPILED = `${SCRIPT}.${process.version}-${process.platform}-${process.arch}.bin`;

export function compileBundle(): Compiled {
  const cachedData = existsSync(COMPILED) ? readFileSync(COMPILED) : undefined;
  // The build leaves only ASCII in it, which is read several times as fast this way.
  return new Script(readFileSync(SCRIPT, "latin1"), { filename: SCRIPT, cachedData });
}

export function runBundle(script = compileBundle()): Promise<Start> {
  const link: (linker: Linker) => Promise<Start> = script.runInThisContext();
  return link(createLinker());
}

function createLinker(): Linker {
  const require = createRequire(import.meta.url);
  const prepared = new Map<string, object>();
  const prepare = async (specifier: string): Promise<void> => {
    if (prepared.has(specifier)) return;
    prepared.set(specifier, { __esModule: true, ...(await import(specifier)) });
  };
  return {
    url: import.meta.url,
    import: (specifier) => import(specifier),
    prepare: (specifiers) => Promise.all(specifiers.map(prepare)),
    require: (specifier) => prepared.get(specifier) ?? require(specifier),
  };
}
