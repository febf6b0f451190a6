// The `tenon` command as rehearse.mjs runs it: it saves its compiled code when it ends well.
import { writeFileSync } from "node:fs";
import { COMPILED, compileBundle, runBundle } from "../../dist/cli/bundle.js";

const script = compileBundle();
process.on("exit", (code) => code === 0 && writeFileSync(COMPILED, script.createCachedData()));
const { start } = await runBundle(script);
await start();
