import { printJson, printTable } from "../display/print.js";
import { Progress } from "../display/progress.js";
import { EXIT } from "../exit.js";
import type { Flags } from "../flags.js";
import { withRuntime } from "../with-runtime.js";

export async function tools(flags: Flags): Promise<number> {
  const progress = new Progress(undefined, flags);
  const all = await withRuntime(flags, { progress }, (runtime) => runtime.tools());
  if (flags.json) {
    printJson(all.map(({ name, description, plugin }) => ({ name, description, plugin })));
  } else {
    const rows = all.map(({ name, plugin, description }) => [
      name,
      plugin,
      description.trim().replace(/\n.*/s, ""),
    ]);
    printTable(["TOOL", "PLUGIN", "DESCRIPTION"], rows);
  }
  return EXIT.done;
}
