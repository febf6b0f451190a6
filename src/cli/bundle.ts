// Runs what scripts/build-cli.mjs makes: Tenon's modules as one script, which V8 has compiled
// ahead. Node 20 cannot keep compiled code for ES modules.
// An `import` of node:fs would read all its exports, and so load its streams and promises too.
const { existsSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } =
  process.getBuiltinModule("node:fs");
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
const COMPILED = `${SCRIPT}.${process.version}-${process.platform}-${process.arch}.bin`;

export function compileBundle(): Compiled {
  const cachedData = existsSync(COMPILED) ? readFileSync(COMPILED) : undefined;
  // The build leaves only ASCII in it, which is read several times as fast this way.
  return new Script(readFileSync(SCRIPT, "latin1"), { filename: SCRIPT, cachedData });
}

/**
 * Saves what V8 has compiled by the time this process ends well, unless that is there for this Node.
 * It goes beside the script, since it must be as hard to change as the script is.
 */
export function keepCompiled(script: Compiled): void {
  if (existsSync(COMPILED)) return;
  const built = statSync(SCRIPT).mtimeMs;
  const draft = `${COMPILED}.${process.pid}`;
  process.on("exit", (code) => {
    try {
      // V8 would take the code for any later script of the same length.
      if (code !== 0 || statSync(SCRIPT).mtimeMs !== built) return;
      writeFileSync(draft, script.createCachedData(), { flush: true });
      renameSync(draft, COMPILED);
    } catch {
      // An install may be read-only. The command then compiles as it goes.
      if (existsSync(draft)) rmSync(draft);
    }
  });
}

export function runBundle(script: Compiled): Promise<Start> {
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
