import { basename, resolve } from "node:path";
import { attempt } from "../../base/errors.js";
import { type DeclaredAgent, mendAgent, parseAgent } from "../subagents.js";
import type { Folder } from "./folder.js";

/** Such as `CLAUDE.md` and `_shared.md`. */
const NOTES = /^(_.*|[A-Z_-]+)\.md$/;

/** `plugin` is the name that its own prompts put before an agent's. */
export function readAgents(
  folder: Folder,
  paths: readonly string[],
  plugin: string,
): DeclaredAgent[] {
  const files = paths.flatMap((path) => folder.files(path, ".md"));
  const byPath = new Map(files.map((file) => [resolve(folder.root, file.path), file.parts]));
  const agents = [...byPath].flatMap(([path, parts]) => {
    const [agent] = folder.attempt(path, () => agentIn(folder, path, parts.length > 1));
    if (!agent) return [];
    const written = agent.aliases ?? [];
    const subfolders = parts.slice(0, -1).join(":");
    const names = [agent.name, ...written, ...(subfolders ? [`${subfolders}:${agent.name}`] : [])];
    return { ...agent, aliases: [...written, ...names.map((name) => `${plugin}:${name}`)] };
  });
  // Of two with one name the first is used, and that should be the one that is in order.
  return agents.sort((a, b) => Number(a.isMended ?? false) - Number(b.isMended ?? false));
}

function agentIn(folder: Folder, path: string, isNested: boolean): DeclaredAgent | undefined {
  const [text, file] = [folder.text(path), basename(path)];
  const exact = attempt(() => parseAgent(text, file, folder.warn));
  if (exact) return exact;
  const isNote = !text.trimStart().startsWith("---") && (isNested || NOTES.test(file));
  return isNote ? undefined : mendAgent(text, file, folder.warn);
}
