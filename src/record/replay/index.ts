import { TenonError } from "../../base/errors.js";
import { MASK } from "../../base/secrets.js";
import type { ModelRoles } from "../../extensions.js";
import { type StoredEntry, toEvent } from "../../log/events.js";
import { readTree, Tree } from "../../log/tree.js";
import { type Action, type Drive, drive } from "../../loop/index.js";
import type { Log } from "../../loop/journal.js";
import type { InboxItem, LoopContext, RunInbox } from "../../loop/scope.js";
import { screenSteering } from "../../loop/steering.js";
import type { TenonEvent } from "../../sdk/events.js";
import { type RecordedEvent, readLog } from "../log-reader.js";
import { type Comparison, compare } from "./compare.js";
import { EndOfRecording, Playback } from "./playback.js";
import { type RecordedSteering, Recording } from "./recording.js";
import { hitOldContinuationLimit, type RecordedRun, runsOf } from "./runs.js";
import { stubExtensions, toolStubber } from "./stub-extensions.js";
import { Truncation } from "./truncation.js";

export interface ReplayReport extends Comparison {
  threadId: string;
  /** What could not be checked, and hooks that failed in the replay. */
  notes: string[];
}

const refuse = async (): Promise<never> => {
  throw new TenonError(
    "permission_denied",
    "A replay calls no model. Make the call within call.step, which is recorded.",
  );
};
const NO_MODELS: ModelRoles = { language: refuse, embedding: refuse };

/**
 * Runs a recorded thread through the real loop, with today's hooks and policy, onto a log in memory,
 * and compares the two logs. `released` serves the runs that version 0.1.0 recorded.
 */
export async function replay(
  today: Omit<LoopContext, "models">,
  stored: readonly TenonEvent[],
  files?: Log["files"],
  released = today,
): Promise<ReplayReport> {
  const events = readLog(stored);
  const recording = new Recording(events);
  const rootId = events[0]?.threadId ?? "";
  const model = events.find(({ request }) => request)?.request?.model ?? "unknown:model";
  const runs = runsOf(events);
  const rows: StoredEntry[] = [];
  let tree = new Tree(rootId);
  let now = 0;
  const unsent = [...recording.steering];

  /** False if the replay has taken another way than the recording. */
  const play = async (run: RecordedRun, action: Action): Promise<boolean> => {
    const context = run.started.budgeted ? today : released;
    const playback = new Playback(recording, run, model, (seq) => {
      now = Math.max(now, timeOf(events[Math.min(seq, run.to) - 1]));
    });
    const truncation =
      run.outcome || action.kind === "cancel" ? undefined : new Truncation(run.events);
    const log: Log = {
      tree,
      files,
      async append(added) {
        for (const row of truncation?.keep(added) ?? added)
          rows.push({ ...row, seq: rows.length + 1 });
        if (truncation?.isReached) playback.reachCutOff();
      },
      now: () => now,
    };
    const withheldInput = !!recording.inputs.get(run.from)?.withheld;
    const extensions = stubExtensions(context.extensions, recording, playback, withheldInput);
    const { recordedModel } = playback;
    const compactsRequest = run.events.some(
      ({ type, data }) => type === "tenon.thread.compacted" && data.keeps === undefined,
    );
    const maxOffered = run.started.budgeted ? context.settings.maxOffered : undefined;
    const asRecorded = {
      settings: { ...context.settings, maxOffered },
      recordedModel,
      recordedTool: toolStubber(playback),
      compactsRequest,
      countsAllContinuations: hitOldContinuationLimit(run),
    };
    const { starts } = tree.root;
    // A new message first ends the run before it.
    const reach = (): number =>
      action.kind === "message" && tree.root.starts === starts ? run.from : run.to;
    const job: Drive = {
      log,
      inbox: recordedInbox(unsent, reach),
      action,
      signal: playback.cancel.signal,
      lost: new AbortController().signal,
      output: run.started.output,
      dropGuards: true,
      secrets: Object.fromEntries(run.started.secrets?.map((name) => [name, MASK]) ?? []),
      async onStart() {},
      onEvent() {},
    };
    try {
      await drive({ ...context, extensions, models: NO_MODELS, ...asRecorded }, job);
      return true;
    } catch (error) {
      if (error instanceof EndOfRecording) return !error.diverged;
      throw error;
    } finally {
      playback.close();
      // A run that was cut off has folded more than it stored.
      if (tree.seq !== rows.length) tree = readTree(rootId, rows);
    }
  };

  const skipped = new Set<RecordedRun>();
  const copy = (copied: readonly RecordedEvent[]): void => {
    for (const { threadId, type, summary, data } of copied) {
      const seq = rows.length + 1;
      const row = { seq, threadId, type, time: now, summary, data: JSON.stringify(data) };
      rows.push(row);
      tree.add(row);
    }
  };
  const isFork = ({ type }: RecordedEvent): boolean => type === "tenon.thread.forked";
  copy(events.slice(0, (runs[0]?.from ?? 1) - 1));
  for (const run of runs) {
    now = timeOf(run.events[0]);
    const action = actionOf(run, recording, tree);
    // A fork may end among imported messages, before the run had a message of its own.
    if (action === "skip" && !run.outcome && run.events.some(isFork)) {
      copy(run.events);
      continue;
    }
    if (action === "skip") skipped.add(run);
    else if (!action || !(await play(run, action))) break;
    if (run.cancelledAfter) await play(run, { kind: "cancel" });
    copy(run.events.filter(isFork));
  }

  const replayed = readLog(rows.map((row) => toEvent(row)));
  const workspaces = runs.flatMap(({ started }) => started.workspace ?? []);
  const comparison = compare(
    runs.flatMap((run) => (skipped.has(run) ? [] : run.events)),
    replayed.filter((event) => recording.isComparable(event)),
    withoutWorkspaces([today.settings.workspace, ...workspaces]),
  );
  return { threadId: rootId, ...comparison, notes: notesOn(recording, replayed, skipped.size) };
}

/** Gives each steered message to today's hooks, where it joined. `reach` is the last `seq` to give. */
function recordedInbox(unsent: RecordedSteering[], reach: () => number): RunInbox {
  return {
    async read(scope, point) {
      const isDue = ({ seq, steps, late }: RecordedSteering): boolean =>
        seq <= reach() && steps <= scope.thread.steps && (!late || point === "end");
      const items: InboxItem[] = [];
      for (let [next] = unsent; next && isDue(next); [next] = unsent) {
        unsent.shift();
        const { draft } = await screenSteering(scope, next.id, next.value);
        items.push({ id: next.id, entries: draft });
      }
      return items;
    },
    async clear() {},
  };
}

function timeOf(event: RecordedEvent | undefined): number {
  return event ? Date.parse(event.time) : 0;
}

/** Nothing, if a person's reply has no question to go to: the replay has already taken another way. */
function actionOf(
  { started, from, decision, call, options, imported }: RecordedRun,
  recording: Recording,
  tree: Tree,
): Action | "skip" | undefined {
  if (call) return { kind: "call", ...call, metadata: started.metadata };
  if (started.expandOnly) return "skip";
  if (started.source !== "resume") {
    const input = recording.inputs.get(from);
    if (!input) return "skip";
    const { value: text, files } = input;
    const { user, metadata } = started;
    const history = imported && { messages: imported };
    return { kind: "message", text, files, user, metadata, options, history };
  }
  if (!decision) return { kind: "resume" };
  const asked = recording.asked.get(decision.data.id);
  const thread = tree.thread(decision.threadId);
  let id: string | undefined;
  if (asked?.type === "tenon.approval.requested")
    id = thread.calls.get(asked.data.callId)?.approval?.id;
  if (asked?.type === "tenon.question.asked") id = thread.questions.get(asked.data.key)?.id;
  if (!id || !thread.pending.has(id)) return undefined;
  const { type, data } = decision;
  return type === "tenon.approval.decided"
    ? { kind: "approve", ...data, id }
    : { kind: "answer", id, text: data.answer };
}

/** A thread is often recorded in one folder and replayed in another. */
function withoutWorkspaces(workspaces: readonly string[]): (json: string) => string {
  const places = [...new Set(workspaces)].sort((a, b) => b.length - a.length);
  return (json) =>
    places.reduce(
      (text, place) => text.replaceAll(JSON.stringify(place).slice(1, -1), "<workspace>"),
      json,
    );
}

function notesOn(
  { inputs, steering, replies, results }: Recording,
  replayed: readonly RecordedEvent[],
  skipped: number,
): string[] {
  const notes = replayed.flatMap(({ type, data }) =>
    type === "tenon.hook.failed"
      ? [`${data.plugin} (${data.hook}) failed in the replay: ${data.message}`]
      : [],
  );
  const withheld = [
    ...inputs.values(),
    ...steering,
    ...[...replies.values()].flat(),
    ...results.values(),
  ].filter((text) => text.withheld).length;
  if (withheld > 0) {
    notes.push(
      `Texts that a guard changed, and so are used as they were stored, whatever hooks do today: ${withheld}.`,
    );
  }
  if (skipped > 0)
    notes.push(`Runs left out, since their message was denied or was a command: ${skipped}.`);
  return [...new Set(notes)];
}
