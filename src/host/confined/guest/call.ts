import { AsyncResource } from "node:async_hooks";
import { codeOf } from "../../../base/errors.js";
import { freeze, toJson } from "../../../base/json.js";
import { type Cancellation, fromBase64 } from "../../../sandbox/wire/index.js";
import type { Call, Message } from "../../../sdk/index.js";
import { Mirror, type MirrorUpdate } from "../delta.js";
import type { CallInfo } from "../protocol.js";
import type { HostConnection } from "./connection.js";

/** Makes the `call` objects of a confined plugin. Each method is a request to the host. */
export class Calls {
  private readonly histories = new Mirror();
  private readonly steps = new Map<number, (id: number) => unknown>();
  private lastStep = 0;

  constructor(private readonly host: HostConnection) {}

  run<T>({ id, ...info }: CallInfo, cancellation: Cancellation, work: (call: Call) => T): T {
    const { host } = this;
    const ask = <R>(method: string, params?: object): Promise<R> =>
      host.ask(`call.${method}`, {
        ...params,
        call: host.idWithin(cancellation) ?? id,
      });
    const logged = <R>(method: string, params: object): Promise<R> =>
      ask<R>(method, params).catch((error) => {
        const { signal } = cancellation;
        // As in process: code that waits for a person never gets past its `await`.
        if (signal.aborted && codeOf(signal.reason) === "suspended")
          return new Promise<R>(() => {});
        throw error;
      });

    const call: Call = {
      ...freeze(info),
      get signal() {
        return cancellation.signal;
      },
      state: {
        get: (key) => ask("state.get", { key }),
        set: async (key, value) =>
          ask("state.set", { key, value: value === undefined ? value : toJson(value) }),
      },
      history: async () => this.histories.receive(await ask<MirrorUpdate>("history")) as Message[],
      async file(file) {
        const base64 = await ask<string | undefined>("file", { file });
        return base64 ? new Uint8Array(fromBase64(base64)) : undefined;
      },
      usage: async () => freeze(await ask("usage")),
      tool: async (name, args) => freeze(await logged("tool", { name, args })),
      spawn: (subagent, task) => logged("spawn", { subagent, task }),
      ask: (question) => logged("ask", { question }),
      step: async (key, fn) => {
        const step = ++this.lastStep;
        let thrown: { error: unknown } | undefined;
        // Bound, since the host starts it, and it is this call's code all the same.
        this.steps.set(
          step,
          AsyncResource.bind(async (stepId: number) => {
            try {
              const result = await host.during({ id: stepId, cancellation }, fn);
              return result === undefined ? undefined : toJson(result);
            } catch (error) {
              thrown = { error };
              throw error;
            }
          }),
        );
        try {
          return await logged("step", { key, step });
        } catch (error) {
          // The plugin's own error, not the copy that went to the host and back.
          throw thrown ? thrown.error : error;
        } finally {
          this.steps.delete(step);
        }
      },
    };
    return host.during({ id, cancellation }, () => work(call));
  }

  runStep(step: number, id: number): unknown {
    return this.steps.get(step)?.(id);
  }
}
