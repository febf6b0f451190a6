import { existsSync, readdirSync, statSync } from "node:fs";
import { relative, resolve } from "node:path";
import { messageOf } from "../../base/errors.js";
import { parse } from "../../base/syntax/json.js";
import { type Parsed, SyntaxFault } from "../../base/syntax/parsed.js";
import { parsePasted } from "../../base/syntax/pasted.js";
import { isWithin, realPath } from "../../policy/index.js";
import { readText } from "../markdown/text.js";

const DEEPEST = 4;
const MOST_FOLDERS = 1000;

/** A stranger's folder, read with the host's rights: so no path and no link may lead out of it. */
export class Folder {
  /** What is left out, and why. */
  readonly notices: string[] = [];
  readonly warn = (notice: string): void => void this.notices.push(notice);

  /** `root` is a real path. */
  constructor(readonly root: string) {}

  has(path: string): boolean {
    return existsSync(resolve(this.root, path));
  }

  /** The real path. */
  locate(path: string): string {
    const real = realPath(resolve(this.root, path));
    if (!isWithin(this.root, real)) throw new Error("it leads out of the plugin's folder.");
    if (!existsSync(real)) throw new Error("it does not exist.");
    return real;
  }

  text(path: string): string {
    return readText(this.locate(path));
  }

  json(path: string): Parsed {
    return parsePasted(parse, this.text(path));
  }

  /** Makes what `work` throws a notice about that file, so that the rest still loads. */
  attempt<T>(path: string, work: () => T): T[] {
    try {
      return [work()];
    } catch (error) {
      this.warn(`${this.placeOf(path, error)} is left out: ${messageOf(error)}`);
      return [];
    }
  }

  placeOf(path: string, error: unknown): string {
    const line = error instanceof SyntaxFault && error.line ? `:${error.line}` : "";
    return `${relative(this.root, resolve(this.root, path))}${line}`;
  }

  /** Each file once, though a manifest may name both it and its folder. */
  filesIn(paths: readonly string[], ending: string): { path: string; parts: string[] }[] {
    const seen = new Set<string>();
    return paths
      .flatMap((path) => this.files(path, ending))
      .filter(({ path }) => seen.size < seen.add(resolve(this.root, path)).size);
  }

  /** The files with this ending at `path`. `parts` are the names that lead to each from there. */
  files(path: string, ending: string): { path: string; parts: string[] }[] {
    const files = [];
    const seen = new Set<string>();
    const queue = [{ path, parts: [] as string[] }];
    for (const entry of queue) {
      const [real] = this.attempt(entry.path, () => this.locate(entry.path));
      if (!real || seen.has(real)) continue;
      if (!statSync(real).isDirectory()) {
        if (entry.path.endsWith(ending)) files.push(entry);
      } else if (entry.parts.length < DEEPEST && seen.add(real).size <= MOST_FOLDERS) {
        for (const name of readdirSync(real).sort()) {
          if (/^\.|^(node_modules|README\.md)$/.test(name)) continue;
          queue.push({ path: `${entry.path}/${name}`, parts: [...entry.parts, name] });
        }
      }
    }
    return files;
  }
}
