import { AsyncResource } from "node:async_hooks";
import { z } from "zod";
import { untilAborted } from "../../../base/deadline.js";
import { TenonError } from "../../../base/errors.js";
import { toBase64 } from "../../../sandbox/wire/index.js";
import type { Call } from "../../../sdk/tool.js";
import { standInsFor } from "../../gate/stand-ins.js";
import { during } from "../../services/current-call.js";
import { Mirror } from "../delta.js";
import type { CallInfo, Requests } from "../protocol.js";
import type { Enter, RequestHandlers } from "./handlers.js";

/** An event that a call did not await arrives just after its result, and still has a thread. */
const FINISHED_KEPT = 16;

/** The host keeps a call's state and logged work in memory, so an endless supply must be refused. */
const MOST_STORED = 64 * 2 ** 20;
const COST_OF_AN_ENTRY = 2048;

/**
 * The calls that one process has been given, and their logged steps, by the numbers that it knows
 * them under. A request from the process is carried out in the async context of the one it names.
 */
export class OpenCalls {
  private readonly calls = new Map<number, { call: Call; context: AsyncResource }>();
  private readonly finished: number[] = [];
  private readonly stored = new WeakMap<Call, number>();
  private lastId = 0;

  constructor(
    private readonly plugin: string,
    private readonly grants: readonly string[],
  ) {}

  readonly enter: Enter = (id, work) => {
    const context = this.calls.get(id ?? 0)?.context;
    return context ? context.runInAsyncScope(work) : during(this.plugin, undefined, work);
  };

  async withCall<T>(call: Call, work: (info: CallInfo) => Promise<T>): Promise<T> {
    const id = ++this.lastId;
    const { threadId, rootThreadId, agent, metadata } = call;
    const secrets = standInsFor(this.grants, call.secrets);
    // AsyncLocalStorage.snapshot does the same, at many times the cost.
    this.calls.set(id, { call, context: new AsyncResource("tenon.call") });
    try {
      return await work({ id, threadId, rootThreadId, agent, metadata, secrets });
    } finally {
      this.finished.push(id);
      if (this.finished.length > FINISHED_KEPT) this.calls.delete(this.finished.shift() ?? 0);
    }
  }

  serve(
    handlers: RequestHandlers,
    runStep: (step: Requests["runStep"], signal: AbortSignal) => Promise<unknown>,
  ): void {
    const text = z.string();
    const histories = new Mirror();
    const add = <Shape extends z.ZodRawShape>(
      method: string,
      shape: Shape,
      handler: (call: Call, params: z.output<z.ZodObject<Shape>>) => Promise<unknown>,
    ): void =>
      handlers.add(`call.${method}`, shape, (params) => {
        const call = this.find(params.call);
        call.signal.throwIfAborted();
        // Work that waits for a person never settles, and would hold its request for ever.
        return untilAborted(handler(call, params), call.signal);
      });

    add("state.get", { key: text }, (call, { key }) => call.state.get(key));
    add("state.set", { key: text, value: z.unknown().optional() }, (call, { key, value }) =>
      call.state.set(...this.charge(call, key, value)),
    );
    add("file", { file: z.unknown().optional() }, async (call, { file }) => {
      const bytes = await call.file(file as never);
      return bytes && toBase64(bytes);
    });
    add("usage", {}, (call) => call.usage());
    add("tool", { name: text, args: z.unknown().optional() }, (call, { name, args }) =>
      call.tool(...this.charge(call, name, args as never)),
    );
    add("spawn", { subagent: text, task: text }, (call, { subagent, task }) =>
      call.spawn(...this.charge(call, subagent, task)),
    );
    add("ask", { question: text }, (call, { question }) =>
      call.ask(...this.charge(call, question)),
    );
    add("step", { key: text, step: z.number() }, (call, { key, step }) =>
      call.step(key, async () => {
        const result = await this.withCall(call, ({ id }) => runStep({ step, id }, call.signal));
        this.charge(call, key, result);
        return result;
      }),
    );
    // Apart from the others: once the mirror has moved on, its update must be sent whatever happens.
    handlers.add("call.history", {}, async (params) => {
      const call = this.find(params.call);
      return histories.send(call.threadId, await call.history());
    });
  }

  private charge<Values extends unknown[]>(call: Call, ...values: Values): Values {
    const size = (this.stored.get(call) ?? 0) + JSON.stringify(values).length + COST_OF_AN_ENTRY;
    this.stored.set(call, size);
    if (size <= MOST_STORED) return values;
    const message = `One call may add ${MOST_STORED / 2 ** 20} MiB of state and logged work to its thread. Keep more in ctx.dataDir.`;
    throw new TenonError("limit_reached", message);
  }

  private find(id = 0): Call {
    const call = this.calls.get(id)?.call;
    if (call) return call;
    throw new TenonError("cancelled", "This call is over: await what you start.");
  }
}
