// Every bundle with language servers offers the same tool, for its own files. The agent gets one,
// and each call is judged, labelled and run as a call of the bundle that takes the file.
import { freeze } from "../../base/json.js";
import type { RegisteredTool } from "../../extensions.js";
import { LANGUAGE_TOOL } from "../../formats/lsp/definition.js";
import type { HostContext, Loaded } from "../context.js";
import { extensionsTaken, firstFor, serveLanguages } from "../load/languages.js";
import type { ToolOffer } from "../offer.js";
import { registerTool } from "./register.js";

export function isLanguageTool({ candidate }: Loaded, { name }: ToolOffer): boolean {
  return name === LANGUAGE_TOOL && extensionsTaken(candidate).length > 0;
}

/** The `others`, and the one tool. It leaves its name to any of them that has it. */
export function withLanguageTool(
  others: readonly RegisteredTool[],
  plugins: readonly Loaded[],
  context: HostContext,
  notices: string[],
): readonly RegisteredTool[] {
  const { options } = context;
  let name = LANGUAGE_TOOL;
  while (others.some(({ info }) => info.name === name)) name += "_tool";
  const bundles = plugins.map(({ candidate }) => candidate).filter((it) => extensionsTaken(it)[0]);
  notices.push(...serveLanguages(bundles, options));
  const tools = plugins.flatMap((plugin) =>
    plugin.offer.tools
      .filter((offer) => isLanguageTool(plugin, offer))
      .map((offer) => registerTool(context, plugin, offer, name)),
  );
  const [first] = tools;
  if (!first || options.tools.groups[LANGUAGE_TOOL]?.enabled === false) return others;

  const kinds = [...new Set(bundles.flatMap(extensionsTaken))].join(" ");
  // The first also answers for a file that no server takes.
  const toolFor = (path: unknown): RegisteredTool => {
    const owner = firstFor(String(path), options);
    return tools.find(({ plugin }) => plugin === owner) ?? first;
  };
  const joined: RegisteredTool = {
    ...first,
    info: freeze({ ...first.info, description: `${first.info.description} It takes: ${kinds}` }),
    timeout: Math.max(...tools.map(({ timeout }) => timeout)),
    hold: (work) => tools.reduce((inner, tool) => () => tool.hold(inner), work)(),
    check: (args, ...rest) => toolFor(Object(args).path).check(args, ...rest),
    // The tool's one permission ends in the path.
    decide: (permissions, actingFor) => toolFor(permissions?.[0]).decide(permissions, actingFor),
    flow: (permissions) => toolFor(permissions?.[0]).flow(permissions),
    run: (args, invocation) => toolFor(Object(args).path).run(args, invocation),
  };
  return [...others, joined];
}
