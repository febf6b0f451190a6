// Fields of front matter that change how a part runs in its own product, and do nothing in Tenon.
import { join } from "node:path";
import { splitLeniently } from "../markdown/front-matter.js";
import { Folder } from "./folder.js";
import type { Bundle } from "./read.js";

const OF_PROMPTS = ["context", "agent", "model", "effort", "paths"];
const OF_AGENTS = ["maxTurns", "permissionMode", "memory", "isolation", "background", "effort"];

/** For a review. The parts themselves run, so loading does not warn of these. */
export function unusedFields({ root, manifest, skills }: Bundle): string[] {
  const folder = new Folder(root);
  const filesIn = (paths: readonly string[]): string[] =>
    paths.flatMap((path) => folder.files(path, ".md")).map(({ path }) => path);
  const describe = (kind: string, files: string[], unused: string[]): string[] => {
    const all = files.flatMap((file) =>
      folder.attempt(file, () => splitLeniently(folder.text(file))),
    );
    const found = unused.filter((key) => all.some(({ fields }) => fields?.[key] !== undefined));
    return found.length > 0 ? [`${found.join(", ")} in the front matter of ${kind}`] : [];
  };
  const skillFiles = skills.flatMap((skill) =>
    skill.folder ? join(skill.folder, "SKILL.md") : [],
  );
  return [
    ...describe("skills", skillFiles, OF_PROMPTS),
    ...describe("commands", filesIn(manifest.commands), OF_PROMPTS),
    ...describe("agents", filesIn(manifest.agents), OF_AGENTS),
  ];
}
