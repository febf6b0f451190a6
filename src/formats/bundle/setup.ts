import type { PluginContext } from "../../sdk/index.js";
import type { AdapterOptions } from "../adapter.js";
import { placesOf } from "../hooks/placeholders.js";
import type { Bundle } from "./read.js";
import { valuesOf } from "./settings.js";

/** What a bundle's files may name as `${NAME}`, and its programs get. */
export interface Values {
  /** For its servers and its hooks' arguments. */
  placeholders: Record<string, string>;
  /** For what the model reads: the same, without secrets. */
  texts: Record<string, string>;
  variables: Record<string, string>;
}

/** A bundle as it is set up to run. */
export interface BundleSetup extends Values {
  bundle: Bundle;
  adapter: AdapterOptions;
  ctx: PluginContext<unknown>;
}

type Place = Pick<PluginContext<Record<string, unknown>>, "config" | "workspace" | "dataDir">;

export function valuesFor({ root, manifest, hasPlainVariables }: Bundle, place: Place): Values {
  const { config, workspace, dataDir } = place;
  const { settings, product } = manifest;
  const places = {
    ...placesOf(root, workspace),
    CLAUDE_PLUGIN_DATA: dataDir,
    ...(hasPlainVariables && { PLUGIN_ROOT: root, PLUGIN_DATA: dataDir }),
  };
  const open = settings.filter(({ isSecret }) => !isSecret);
  return {
    placeholders: { ...places, ...valuesOf(settings, config, "placeholder") },
    texts: { ...places, ...valuesOf(product === "claude" ? open : [], config, "placeholder") },
    variables: {
      // A cache beside a script would change the hash in the lock.
      PYTHONDONTWRITEBYTECODE: "1",
      ...places,
      ...valuesOf(settings, config, "variable"),
    },
  };
}
