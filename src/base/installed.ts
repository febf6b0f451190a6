// Tenon cannot run from inside an application's bundle: it loads native modules, starts programs
// from its own files, and has optional imports. So a public entry holds only what is safe to bundle,
// and takes the rest from the installed package, by a name that no bundler follows.
import { ConfigurationError, messageOf } from "./errors.js";

/** A bundle for an old target has `require` in the place of `import`, and gets the second code. */
const ABSENT = ["ERR_MODULE_NOT_FOUND", "MODULE_NOT_FOUND", "ERR_PACKAGE_PATH_NOT_EXPORTED"];

/** Node looks the name up from the file that holds this code: the package's own, or the bundle. */
export async function importInstalled<Module>(part: "runtime" | "server"): Promise<Module> {
  const specifier = `tenon-agent/internal/${part}`;
  try {
    return await import(/* webpackIgnore: true */ /* @vite-ignore */ specifier);
  } catch (cause) {
    if (!ABSENT.includes(Object(cause).code)) throw cause;
    throw new ConfigurationError(
      "Tenon runs from its installed package, also when your program is bundled, and that is " +
        "missing or incomplete here. Install this version of tenon-agent in the program's " +
        `folder, or in one above it. Node said: ${messageOf(cause)}`,
      { cause },
    );
  }
}
