import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { forEachChild, parse, type SyntaxNode } from "unbash";
import { createProgram } from "../../src/cli/program.js";
import { ROOT } from "./pages.js";

const { name, version, scripts } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));

/** Parses a shell script, and checks its uses of `tenon` and `npm`. Runs nothing. */
export function checkScript(source: string, { isMention = false } = {}) {
  const script = parse(source.replace(/<(\w[\w |-]*)>/g, "placeholder"));
  if (script.errors?.[0]) throw new Error(`Not shell: ${script.errors[0].message}`);
  const visit = (node: SyntaxNode) => {
    if (node.type === "Command") {
      const words = [node.name, ...node.args].map((word) => Object(word).value ?? "");
      if (words[0] === "tenon") checkTenon(words.slice(1), isMention);
      if (words[0] === "npm") checkNpm(words.slice(1));
      // As in "docker compose exec worker tenon doctor".
      if (words.includes("exec") && words.includes("tenon"))
        checkTenon(words.slice(words.lastIndexOf("tenon") + 1), isMention);
    }
    forEachChild(node, visit);
  };
  visit(script);
}

/** The command's own parser reads the words. A mention in a sentence may leave out arguments. */
export function checkTenon(words: string[], isMention = false) {
  const program = createProgram(() => {});
  const silence = (command: Command) => {
    command.configureOutput({ writeOut() {}, writeErr() {} });
    command.commands.forEach(silence);
  };
  silence(program);
  program.hook("preAction", () => {
    throw Object.assign(new Error("Parsed."), { exitCode: 0 });
  });
  try {
    program.parse(words, { from: "user" });
  } catch (error) {
    const isShort = /missingArgument|MissingArgument|\.help$/.test(error.code);
    if (error.exitCode === 0 || (isMention && isShort)) return;
    throw new Error(`tenon ${words.join(" ")}: ${error.message}`);
  }
}

function checkNpm([command, ...rest]: string[]) {
  const script = command === "run" ? rest[0] : ["start", "test"].find((one) => one === command);
  if (script && !Object.hasOwn(scripts, script)) throw new Error(`No npm script "${script}".`);
  const tarball = rest.find((word) => word.endsWith(".tgz"));
  if (tarball && !tarball.endsWith(`${name}-${version}.tgz`))
    throw new Error(`npm pack does not write ${tarball}.`);
}
