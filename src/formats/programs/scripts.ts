// Finds the scripts that a command runs, and those that they run in turn. It only reads them.
import { dirname, join, resolve } from "node:path";
import { attempt } from "../../base/errors.js";
import { isFile } from "../../base/files.js";
import { isWithin, realPath } from "../../policy/index.js";
import { type CommandLine, parseCommandLine } from "../../policy/shell/command-line.js";
import { readText } from "../markdown/text.js";

export interface Script {
  /** Without its comment lines. */
  text: string;
  /** Set for a shell's script. */
  shell?: CommandLine;
}

const MOST_SCRIPTS = 60;
const OF_ANOTHER_LANGUAGE = /\.([cm]?[jt]s|py|rb|pl)$/;
const OF_A_SHELL = /\.(ba|z)?sh$/;
const COMMENT = /^[ \t]*(#(?! dependencies)|\/\/|\/?\*).*/gm;
const PYTHON_TEXT = /^[ \t]*"""[\s\S]*?"""/gm;
const QUOTED_PATH = /["'](\.{0,2}[\w./-]{1,200})["']/g;
const PYTHON_IMPORT = /^[ \t]*(?:from|import) \.?([\w.]+)/gm;

/** The line itself, and then its scripts. Only files that lie within one of `places` are read. */
export async function scriptsRunBy(line: string, places: readonly string[]): Promise<Script[]> {
  const scripts: Script[] = [];
  const seen = new Set<string>();
  const queue = [{ text: line, isShell: true, folders: places }];
  for (const { text, isShell, folders } of queue) {
    const script = isShell ? { text, shell: await parseCommandLine(text) } : { text };
    scripts.push(script);
    for (const name of new Set(namesIn(script))) {
      const path = folders
        .flatMap((folder) => [resolve(folder, name), join(folder, name)])
        .filter(isFile)
        .map(realPath)
        .find((real) => places.some((place) => isWithin(place, real)));
      if (!path || seen.has(path) || seen.size >= MOST_SCRIPTS) continue;
      const next = readScript(path);
      seen.add(path);
      if (next) queue.push({ ...next, folders: [dirname(path), ...places] });
    }
  }
  return scripts;
}

/** What may be a script's path. In a shell, that is what follows the variable for its folder. */
function namesIn({ text, shell }: Script): string[] {
  if (shell) {
    const assigned = [...text.matchAll(/^[ \t]*\w+=(\S.{0,300})$/gm)].map(
      ([, value = ""]) => value,
    );
    return [...shell.commands.flat().map((word) => word.text), ...assigned]
      .filter((word) => word.length <= 1000 && /[./]/.test(word))
      .map((word) => word.replace(/["']/g, "").replace(/^.*(\$\w+|[)}])(?=\/)/s, "."))
      .filter((word) => /^[^\0\n]+$/.test(word));
  }
  const quoted = [...text.matchAll(QUOTED_PATH)].flatMap(([, name = ""]) =>
    name.startsWith(".") ? [name, `${name}.js`, `${name.replace(/\.js$/, "")}.ts`] : [name],
  );
  const imported = [...text.matchAll(PYTHON_IMPORT)].map(
    ([, name = ""]) => `${name.replaceAll(".", "/")}.py`,
  );
  return [...quoted, ...imported];
}

function readScript(path: string): { text: string; isShell: boolean } | undefined {
  const whole = attempt(() => readText(path)) ?? "";
  const isShell = OF_A_SHELL.test(path) || /^#!.*\b(ba|z|da)?sh\b/.test(whole);
  if (!isShell && !OF_ANOTHER_LANGUAGE.test(path) && !whole.startsWith("#!")) return undefined;
  const text = isShell
    ? whole.replace(/^[ \t]*#.*/gm, "")
    : whole.replace(COMMENT, "").replace(PYTHON_TEXT, "");
  return { text, isShell };
}
