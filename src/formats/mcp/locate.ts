import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, resolve } from "node:path";
import { isFile } from "../../base/files.js";
import { isWithin } from "../../policy/index.js";

const SCRIPT = /\.([cm]?[jt]s|py|rb|sh|php|jar)$/;

/**
 * Where a command's own code is: its program, if that is given as a path, and its script. A folder
 * that holds the agent's or the user's files is never taken as a whole.
 */
export function locateCode(command: readonly string[], folder: string, cwd = folder): string[] {
  return namedFiles(command, cwd)
    .filter(isFile)
    .map((path) => {
      const file = realpathSync(path);
      const around = dirname(file);
      const isShared =
        basename(around) === "bin" || [folder, homedir()].some((own) => isWithin(around, own));
      return isShared ? file : around;
    });
}

/** A command's program, if that is given as a path, and its script. They need not exist. */
export function namedFiles([program = "", ...args]: readonly string[], folder: string): string[] {
  const script = args.find((word) => SCRIPT.test(word));
  return [program.includes("/") ? program : undefined, script].flatMap((word) =>
    word === undefined ? [] : resolve(folder, word),
  );
}

/** A script among installed packages needs the others too. */
export function withPackages(path: string): string {
  return /^.*?\/node_modules(?=\/)/.exec(path)?.[0] ?? path;
}
