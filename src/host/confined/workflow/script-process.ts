import { join } from "node:path";
import type { Duplex } from "node:stream";
import { z } from "zod";
import { withDeadline } from "../../../base/deadline.js";
import { parse } from "../../../base/strict.js";
import { capture, startProcess } from "../../../sandbox/index.js";
import { Wire } from "../../../sandbox/wire/index.js";
import { HOST } from "../../load/import/resolve-package.js";
import { launchOf } from "../launch.js";
import type { Result, Start, Turn } from "./protocol.js";

const GUEST = join(HOST, "dist/host/confined/workflow/guest.js");
const KEPT_OUTPUT = 16_384;

const turnShape: z.ZodType<Turn> = z.object({
  requests: z.array(
    z.union([
      z.object({ sleep: z.number() }),
      z.object({ prompt: z.unknown().default(null), options: z.unknown() }),
    ]),
  ),
  lines: z.array(z.string()),
  problems: z.array(z.string()),
  end: z.object({ text: z.string(), isError: z.boolean() }).optional(),
});

export interface ScriptProcess {
  turn(...message: ["start", Start] | ["resume", Result]): Promise<Turn>;
  kill(): Promise<void>;
}

/** A process for one run of a script. It can write nowhere, and the host offers it no service. */
export async function startScript(
  { memoryMb, turnSeconds }: { memoryMb: number; turnSeconds: number },
  signal: AbortSignal,
): Promise<ScriptProcess> {
  const launch = await launchOf({ code: [], grants: [], memoryMb }, [GUEST]);
  const child = await startProcess(launch, signal);
  const stop = (cause: string): void => wire.close(new Error(`Its script stopped: ${cause}.`));
  const wire = new Wire(child.wire as Duplex, { side: "host", handlers: new Map(), onFault: stop });
  child.stdout.destroy();
  void Promise.all([child.exited, capture(child.stderr, KEPT_OUTPUT), wire.ended]).then(
    ([code, said]) =>
      stop(
        /out of memory|Allocation failed|bad_alloc|\bOOM\b/.test(said)
          ? `it ran out of memory (plugins.memory_mb is ${memoryMb})`
          : `its process ended with code ${code}`,
      ),
  );
  const message = `Its script computed for ${turnSeconds} s without a pause. Look for a loop that never ends, or raise plugins.load_timeout.`;
  return {
    async turn(method, params) {
      const deadline = { seconds: turnSeconds, message, signal };
      const reply = await withDeadline(deadline, () => wire.ask(method, params));
      return parse(turnShape, reply, "Its script's reply is not valid");
    },
    kill: child.kill,
  };
}
