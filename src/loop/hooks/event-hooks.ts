import { freeze, isRecord } from "../../base/json.js";
import { type Draft, type EventPair, unchanged } from "../../log/events.js";
import type { HookInputs, TenonEvent } from "../../sdk/index.js";
import type { Scope } from "../scope.js";
import { type Chain, runHooks } from "./run-hooks.js";

/** Hands events to the listener, in order, each as the `onEvent` hooks want it shown. */
export class EventHooks {
  /** Why an event was withheld, if a guard failed on one. */
  guardFailure: string | undefined;
  private queue: Promise<void> = Promise.resolve();
  private queued = 0;

  constructor(
    private readonly root: Scope,
    private readonly listener: (event: EventPair) => void,
  ) {}

  publish(event: TenonEvent): void {
    if (this.queued === 0 && this.root.extensions.hooks("onEvent").length === 0) {
      this.listener(unchanged(event));
      return;
    }
    this.queued++;
    this.queue = this.queue
      .then(() => this.pass(event))
      .catch((error) => this.root.journal.break(error))
      .finally(() => this.queued--);
  }

  /** Resolves when every event is shown, and all that the hooks did on the way is stored. */
  async drain(): Promise<void> {
    do {
      await this.queue;
      await this.root.journal.commit();
    } while (this.queued > 0);
  }

  private async pass(event: TenonEvent): Promise<void> {
    const { journal } = this.root;
    const draft: Draft = [];
    const chain = await hookEvent(this.root, { event }, draft);
    if (!chain.guardFailure) {
      journal.add(...draft);
    } else if (!this.guardFailure) {
      // Once is enough: what is recorded here becomes an event, on which the guard may fail too.
      this.guardFailure = chain.guardFailure;
      const running = journal.tree.root.outcome === undefined;
      journal.add(...draft.filter(({ type }) => running || type !== "tenon.run.stopping"));
    }
    this.listener({ logged: event, shown: chain.guardFailure ? undefined : chain.input.event });
  }
}

export async function hookEvent(
  root: Scope,
  input: HookInputs["onEvent"],
  draft: Draft,
): Promise<Chain<"onEvent">> {
  const { event } = input;
  // To show a hook its own failure would only make it fail again.
  if (event.type === "tenon.hook.failed" && event.data.hook === "onEvent")
    return { input, changes: [] };
  const thread = root.journal.tree.thread(event.threadId);
  const agent = { ...root.agent, name: thread.agent };
  const scope = { ...root, thread, agent, signal: root.journal.broken };
  return runHooks(
    scope,
    "onEvent",
    { ...input, event: withoutStructured(event) },
    { key: `${event.seq}`, draft },
  );
}

/** A hook that hides something in a result's `output` must not leave a copy of it to be shown. */
function withoutStructured(event: TenonEvent): TenonEvent {
  const { result } = event.data;
  if (event.type !== "tenon.tool.finished" || !isRecord(result) || !("structured" in result))
    return event;
  const { structured: _, ...rest } = result;
  return freeze({ ...event, data: { ...event.data, result: rest } }) as TenonEvent;
}
