#!/usr/bin/env node
import { compileBundle, keepCompiled, runBundle } from "./bundle.js";

const script = compileBundle();
// These two use most of what any command needs at its start.
if (["run", "chat"].includes(process.argv[2] ?? "")) keepCompiled(script);
const { start } = await runBundle(script);
await start();
