import { untilAborted } from "../../base/deadline.js";
import { TenonError } from "../../base/errors.js";
import type { Json } from "../../base/json.js";
import { type Entry, entry } from "../../log/events.js";
import { ask } from "../../loop/calls/ask.js";
import { dispatch } from "../../loop/calls/dispatch.js";
import { spawn } from "../../loop/calls/spawn.js";
import { FailedResult } from "../../loop/calls/tool-output.js";
import type { ModelCall, Source } from "../../loop/model/source.js";
import type { Reply } from "../../loop/model/stream.js";
import { type Scope, Suspension } from "../../loop/scope.js";
import { withStructured } from "../../sdk/tool.js";
import { idOf, type NestedCall, type RecordedReply, type Recording } from "./recording.js";
import type { RecordedRun } from "./runs.js";
import { Sequencer } from "./sequencer.js";

/** Added to a run's last `seq`: it is cut off after that entry, and before the recording ends. */
const CUT_OFF_TURN = 0.5;

/** Ends a replayed run where the recorded one was cut off, or where the recording has no more. */
export class EndOfRecording extends Error {
  constructor(readonly diverged: boolean) {
    super("The recording ends here.");
  }
}

/** Answers for the models and the tools in one run, with what was recorded. */
export class Playback {
  readonly cancel = new AbortController();
  /** By thread: the reply that its hooks are about to see is already as they left it. */
  readonly withheldReplies = new Set<string>();
  private readonly sequencer: Sequencer;
  /** The plugins' model calls that were asked for again, or else counted. */
  private readonly counted = new Set<string>();

  constructor(
    private readonly recording: Recording,
    private readonly run: RecordedRun,
    private readonly lastModel: string,
    onTurn: (seq: number) => void,
  ) {
    const order = run.events.map(({ seq }) => seq).filter((seq) => recording.turns.has(seq));
    this.sequencer = new Sequencer(run.outcome ? order : [...order, run.to + CUT_OFF_TURN], onTurn);
  }

  readonly recordedModel = async (scope: Scope, call: ModelCall): Promise<Source> => {
    const { thread } = scope;
    const id = idOf(thread.id, call.plugin ? call.key : thread.steps + 1);
    if (call.plugin) this.counted.add(id);
    const replies = (this.recording.replies.get(id) ?? []).filter(({ seq }) => this.isInRun(seq));
    let last: RecordedReply | undefined;
    const sourceOf = (name: string): Source => ({
      name,
      ask: () => {
        last = replies.shift();
        return this.reply(scope, call, last);
      },
      recorded: {
        beforeShortening: async () => (last?.isShortened ? undefined : this.nothingRecorded(scope)),
      },
      fallback: async () => {
        const failed = last?.value;
        last = undefined;
        return failed && "fallback" in failed ? sourceOf(failed.fallback) : undefined;
      },
    });
    return sourceOf(replies[0]?.model ?? this.lastModel);
  };

  /** In the place of a tool's code. */
  async playTool(scope: Scope, id: string, plugin: string): Promise<Json> {
    await this.repeatNested(scope, id, plugin);
    const result = this.recording.results.get(idOf(scope.thread.id, id));
    if (!result || !this.isInRun(result.seq)) return this.nothingRecorded(scope);
    await this.turn(scope, result.seq);
    if (result.value.isError) throw new FailedResult(result.value);
    return withStructured(result.value.output, result.value.structured);
  }

  /** In the place of a subagent that is code. */
  async playSubagent(scope: Scope, key: string, plugin: string): Promise<Json> {
    await this.repeatNested(scope, key, plugin);
    const ending = this.endingOf(scope);
    return ending?.status === "done" ? ending.text : this.nothingRecorded(scope);
  }

  /** A model call counts as recorded, even if its hook took a logged step or a stored text instead. */
  countModelCalls(scope: Scope, key: string): void {
    for (const call of this.recording.nested.get(idOf(scope.thread.id, key)) ?? [])
      this.count(scope, call);
  }

  /** A hook has answered in the place of the tool or the model, so that turn will not be taken. */
  skip(threadId: string, key: string | number): void {
    const id = idOf(threadId, key);
    const recorded =
      typeof key === "number"
        ? this.recording.replies.get(id)?.at(-1)
        : this.recording.results.get(id);
    if (recorded && this.isInRun(recorded.seq)) this.sequencer.skip(recorded.seq);
  }

  /** All is stored that the recorded run stored before it was cut off. */
  reachCutOff(): void {
    this.sequencer.skip(this.run.to + CUT_OFF_TURN);
  }

  /** A slow hook holds up what comes after it, and that is no reason to pass over a turn. */
  duringHook<T>(hook: () => Promise<T>): Promise<T> {
    this.sequencer.runningHooks++;
    return hook().finally(() => this.sequencer.runningHooks--);
  }

  close(): void {
    this.sequencer.stop();
  }

  /** Waits for the entry's turn, and then adds what the flow rule had been told by that time. */
  private async turn({ journal, signal }: Scope, seq: number): Promise<void> {
    await untilAborted(this.sequencer.wait(seq), signal);
    const { observed } = this.recording;
    const later = observed.findIndex((event) => event.seq > seq);
    for (const { threadId, type, data } of observed.splice(0, later < 0 ? observed.length : later))
      journal.add({ threadId, type, data } as Entry);
  }

  private async reply(scope: Scope, { plugin }: ModelCall, reply?: RecordedReply): Promise<Reply> {
    if (plugin && !reply)
      throw new TenonError("model_failed", "The recording has no reply to this request.");
    if (!reply) return this.nothingRecorded(scope);
    if (!plugin) await this.turn(scope, reply.seq);
    scope.journal.add(...(reply.mending ?? []));
    if ("overflow" in reply.value) throw new TenonError("context_overflow", reply.value.overflow);
    if ("failure" in reply.value) throw new TenonError("model_failed", reply.value.failure);
    this.withheldReplies[reply.withheld ? "add" : "delete"](scope.thread.id);
    return reply.value;
  }

  /** The code does not run, but what it asked of the loop is asked again, so that hooks see it. */
  private async repeatNested(scope: Scope, key: string, plugin: string): Promise<void> {
    const calls = this.recording.nested.get(idOf(scope.thread.id, key)) ?? [];
    const begun = calls.filter(({ seq }) => seq <= this.run.to);
    const settled = await Promise.allSettled(begun.map((call) => this.repeat(scope, call, plugin)));
    scope.signal.throwIfAborted();
    if (settled.some((call) => call.status === "rejected" && call.reason instanceof Suspension))
      throw new Suspension();
  }

  private async repeat(scope: Scope, call: NestedCall, plugin: string): Promise<unknown> {
    await this.turn(scope, call.seq);
    if (call.kind === "tool") return dispatch(scope, { ...call, id: call.key });
    if (call.kind === "spawn")
      return spawn(scope, plugin, call.key, call.subagent, call.task, call.options);
    if (call.kind === "ask") return ask(scope, call.key, call.question);
    return this.count(scope, call);
  }

  private count({ thread, journal }: Scope, call: NestedCall): void {
    const id = idOf(thread.id, call.key);
    if (call.kind !== "generate" || !this.isInRun(call.seq) || this.counted.has(id)) return;
    this.counted.add(id);
    const { model, usage, plugin } = call;
    journal.add(entry(thread, "tenon.usage.counted", { model, usage, plugin }));
  }

  /** What became of the recorded run at this point becomes of the replayed one. */
  private async nothingRecorded(scope: Scope): Promise<never> {
    const { journal, signal } = scope;
    const { outcome } = this.run;
    const ending = this.endingOf(scope);
    if (
      outcome?.status !== "cancelled" &&
      ending &&
      ["failed", "cancelled"].includes(ending.status) &&
      ending.error?.code !== "stopped"
    ) {
      throw new TenonError(ending.error?.code ?? "cancelled", ending.reason ?? "");
    }
    await untilAborted(this.sequencer.wait(this.run.to + 1), signal);
    if (outcome?.status === "cancelled") this.cancel.abort();
    else {
      // Committed, so that the comparison sees the request or the call that was not expected.
      if (outcome) await journal.commit();
      journal.break(new EndOfRecording(outcome !== undefined));
    }
    return untilAborted(new Promise<never>(() => {}), signal);
  }

  private endingOf({ thread, journal }: Scope): RecordedRun["outcome"] {
    const { outcome, childOutcomes } = this.run;
    if (thread === journal.tree.root) return outcome;
    const ending = childOutcomes.get(thread.id);
    // What cancels the threads of a run that was cut off is the next action, not that run.
    return outcome || ending?.status !== "cancelled" ? ending : undefined;
  }

  private isInRun(seq: number): boolean {
    return seq >= this.run.from && seq <= this.run.to;
  }
}
