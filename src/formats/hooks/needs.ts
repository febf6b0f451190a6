import { existsSync } from "node:fs";
import { isWithin, realPath } from "../../policy/index.js";
import { type Need, needs } from "../needs.js";
import { programNeeds } from "../programs/index.js";
import { scriptsOf } from "./index.js";
import type { Handler, HookFile } from "./parse.js";

/** What the hooks need beyond their manifest. `places` hold their code, and they are `given` some variables. */
export async function handlerNeeds(
  { handlers, env }: HookFile,
  places: readonly string[],
  given: readonly string[] = [],
): Promise<Need[]> {
  const of = ({ event, action }: Handler): Need[] | Promise<Need[]> => {
    const who = `the ${event} hook`;
    if (action.type === "http") {
      const variables = action.allowedEnvVars.map((name) => `env:${name}`);
      const url = action.url.replace(/\$\{?(\w+)\}?/g, (whole, name) =>
        action.allowedEnvVars.includes(name) ? (process.env[name] ?? whole) : "",
      );
      const host = URL.canParse(url) ? new URL(url).host : "";
      return [
        ...needs(/^[^$]+$/.test(host) ? [`net:${host}`] : [], `${who} posts there`),
        ...needs(variables, `${who} sends it`),
      ];
    }
    if (action.type !== "command") return [];
    const command = action.args ? [action.command, ...action.args] : action.command;
    const names = Object.keys({ ...env, ...action.env });
    const hasEnvFile = event === "SessionStart";
    return programNeeds({ who, command, places, given: [...given, ...names], hasEnvFile });
  };
  return (await Promise.all(handlers.map(of))).flat();
}

/** A lone hook file, unlike a bundle, may run scripts from anywhere. It can read those in `own`. */
export async function hookFileNeeds(
  file: HookFile,
  { root, workspace, own }: { root: string; workspace: string; own: readonly string[] },
): Promise<Need[]> {
  const scripts = (await scriptsOf(file, root, workspace)).filter(existsSync).map(realPath);
  const isHidden = (script: string): boolean =>
    !/^\/(usr|s?bin)\//.test(script) &&
    ![realPath(workspace), ...own].some((place) => isWithin(place, script));
  const reads = scripts.filter(isHidden).map((script) => `fs:read:${script}`);
  const others = await handlerNeeds(file, [realPath(workspace), root, ...scripts]);
  return [...needs(reads, "a hook runs this script"), ...others];
}
