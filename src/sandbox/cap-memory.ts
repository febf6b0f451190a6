import type { Launch } from "./limits.js";

// macOS refuses this limit.
const WITH_CAP = 'ulimit -d "$1" 2>/dev/null; shift; exec "$@"';

/** Newer Node maps this much for each thread's compiled code. The limit counts it, used or not. */
const CODE_RANGE_MB = Number.parseInt(process.versions.node, 10) > 22 ? 512 : 0;

/**
 * The same launch, where no process can allocate more than this. Each one counts alone. It has room
 * besides to start that many `threads` of this Node.
 */
export function capMemory(launch: Launch, megabytes: number, threads = 1): Launch {
  const kilobytes = `${Math.round((megabytes + threads * CODE_RANGE_MB) * 1024)}`;
  return { ...launch, argv: ["/bin/sh", "-c", WITH_CAP, "tenon", kilobytes, ...launch.argv] };
}
