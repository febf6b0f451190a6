export { CODE_RANGE_MB, capMemory } from "./cap-memory.js";
export { capture } from "./capture.js";
export { argvOf, lineOf } from "./command-line.js";
export { canSandbox, confine, describeSandbox, type SandboxDescription } from "./confine.js";
export { environmentFor } from "./environment.js";
export type { Launch, Limits } from "./limits.js";
export { type Started, startProcess } from "./start-process.js";
