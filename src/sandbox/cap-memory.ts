import type { Launch } from "./limits.js";

// macOS refuses this limit.
const WITH_CAP = 'ulimit -d "$1" 2>/dev/null; shift; exec "$@"';

/** Node 24 and later map this much for each thread's compiled code. The cap counts it, used or not. */
export const CODE_RANGE_MB = 512;

/** The same launch, where no process can allocate more than this. Each one counts alone. */
export function capMemory(launch: Launch, megabytes: number): Launch {
  const kilobytes = `${Math.round(megabytes * 1024)}`;
  return { ...launch, argv: ["/bin/sh", "-c", WITH_CAP, "tenon", kilobytes, ...launch.argv] };
}
