export { argvOf, lineOf } from "./command-line.js";
export { canSandbox, confine, describeSandbox } from "./confine.js";
export { environmentFor } from "./environment.js";
export { CODE_RANGE_MB, capMemory, type Launch, type Limits } from "./launch.js";
export { removeWritten } from "./private-folder.js";
export { type Failures, onFailure } from "./proxy/failures.js";
export type { ProcessProxy } from "./proxy/route.js";
export { capture, type Started, startProcess } from "./start-process.js";
export { withCommandsNoted } from "./watcher.js";
