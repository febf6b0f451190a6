import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

const CHECK_MILLISECONDS = 5000;
const WORTH_BYTES = 64 * 2 ** 20;

/**
 * Keeps a server's memory near what it needs. Left alone, V8 lets the heap grow to four times what
 * is alive, and after a burst may keep it all for minutes.
 */
export function tendHeap(isIdle: () => boolean): void {
  setFlagsFromString("--heap-growing-percent=50");
  setFlagsFromString("--expose-gc");
  const collect: () => void = runInNewContext("gc");
  // Not what is in use: V8 keeps the pages that its own collections empty.
  const held = (): number => process.memoryUsage().heapTotal;
  let least = held();
  setInterval(() => {
    least = Math.min(least, held());
    if (!isIdle() || held() < least + WORTH_BYTES) return;
    // The second frees what the first has only let finalisers go of.
    collect();
    setImmediate(() => {
      collect();
      least = held();
    });
  }, CHECK_MILLISECONDS).unref();
}
