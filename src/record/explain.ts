import { isDeepStrictEqual } from "node:util";
import { appendTo } from "../base/json.js";
import { type KnownEvent, known } from "../log/events.js";
import type {
  CacheBreak,
  ExplainedCall,
  ExplainedChange,
  ExplainedEnding,
  ExplainedStep,
  Explanation,
} from "../log/explanation.js";
import type { Edit } from "../log/patch.js";
import { addUsage, noUsage } from "../log/usage.js";
import { TENON } from "../loop/model/mend/compact.js";
import type { TenonEvent, Usage } from "../sdk/index.js";
import type { Mark } from "../sdk/tool.js";
import { LogReader, type RecordedEvent, type SentRequest } from "./log-reader.js";

/** Who changed what in a thread, from its log alone. */
export function explain(events: readonly TenonEvent[]): Explanation {
  const explainer = new Explainer(events[0]?.threadId ?? "");
  for (const event of events) explainer.add(event, event);
  return explainer.explanation();
}

interface StepRecord {
  step: ExplainedStep;
  /** Where each call is in `step.calls`, by its id. */
  places: Map<string, number>;
  compactions: ExplainedChange[];
}

/** A request, with what the hooks have done in its step. */
interface Sent {
  request: SentRequest;
  changes: readonly ExplainedChange[];
  /** Those of the changes that compacted the history. */
  compactions: readonly ExplainedChange[];
}

/** Builds an explanation event by event. None costs more for coming late in the log. */
export class Explainer {
  private readonly reader = new LogReader();
  private readonly spending = new Spending();
  private readonly steps = new Map<string, StepRecord>();
  private readonly lastSent = new Map<string, Sent>();
  /** By the approval's id. */
  private readonly askedCalls = new Map<string, string>();
  private readonly hookOrders: Explanation["hookOrders"] = [];
  private readonly marks: Explanation["marks"] = [];
  private readonly endings: ExplainedEnding[] = [];
  private readonly waits = new Map<string, ExplainedEnding>();

  constructor(private readonly threadId: string) {}

  /** Steps and requests follow from the `stored` event. What is told of it is taken from `shown`. */
  add(stored: TenonEvent, shown: TenonEvent): void {
    const recorded = this.reader.read(stored);
    if (recorded.request) this.takeRequest(recorded, recorded.request);
    const event = shown === stored ? recorded : known(shown);
    if (event) this.take(event, recorded);
  }

  explanation(): Explanation {
    const { threadId, marks, hookOrders } = this;
    const endings = [...this.endings, ...this.waits.values()];
    const steps = Array.from(this.steps.values(), ({ step }) => step);
    const plugins = totals(steps, this.spending.byPlugin);
    return { threadId, marks, hookOrders, steps, plugins, endings, usage: this.spending.total };
  }

  private take({ type, data, summary }: KnownEvent, at: RecordedEvent): void {
    const { threadId, seq } = at;
    switch (type) {
      case "tenon.run.started":
        if (data.hookOrder) this.hookOrders.push({ seq, order: data.hookOrder });
        // A wait that is over would be shown after the result of the call that waited.
        this.waits.delete(threadId);
        break;
      case "tenon.run.ended": {
        const { status, reason, error } = data;
        const ending = { threadId, seq, afterSteps: this.steps.size, status, reason, error };
        this.waits.delete(threadId);
        if (status === "waiting") this.waits.set(threadId, ending);
        else if (status !== "done") this.endings.push(ending);
        break;
      }
      case "tenon.model.response": {
        const { model, ms, usage, key } = data;
        if (data.purpose === "agent") Object.assign(this.stepOf(at).step, { model, ms, usage });
        if (key) this.spending.addCall(threadId, key, usage);
        break;
      }
      case "tenon.model.fell_back": {
        const { step } = this.stepOf(at);
        step.fallbacks = [...(step.fallbacks ?? []), summary];
        break;
      }
      case "tenon.usage.counted":
        this.spending.count(data.plugin, data.usage);
        break;
      case "tenon.run.configured":
      case "tenon.model.overflowed":
      case "tenon.model.mended":
        this.addNote(at, summary);
        break;
      case "tenon.thread.compacted":
        if (data.plugin !== TENON) break;
        this.addNote(at, summary);
        this.stepOf(at).compactions.push({ plugin: TENON, hook: "beforeModel", patch: [] });
        break;
      case "tenon.thread.forked":
        for (const [mark, source] of Object.entries(data.marks) as [Mark, string][]) {
          if (!this.marks.some((known) => known.mark === mark))
            this.marks.push({ mark, source, threadId, step: at.step });
        }
        break;
      case "tenon.flow.marked":
        this.marks.push({ mark: data.mark, source: data.source, threadId, step: at.step });
        break;
      case "tenon.step.ended":
        this.spending.endStep(threadId);
        break;
      case "tenon.hook.changed": {
        const { plugin, hook, id: callId, patch, ms, dryRun } = data;
        this.addChange(at, { plugin, hook, callId, patch, ms, dryRun });
        break;
      }
      case "tenon.hook.failed": {
        const { plugin, hook, id: callId, message: error } = data;
        this.addChange(at, { plugin, hook, callId, patch: [], error });
        break;
      }
      case "tenon.approval.requested":
        this.setCall(at, { id: data.callId, tool: data.tool, verdict: "asked" });
        this.askedCalls.set(data.id, data.callId);
        break;
      case "tenon.approval.decided": {
        const { step, places } = this.stepOf(at);
        const call = step.calls[places.get(this.askedCalls.get(data.id) ?? "") ?? -1];
        if (call) call.decisions = [...(call.decisions ?? []), summary];
        break;
      }
      case "tenon.tool.started":
        this.setCall(at, { id: data.id, tool: data.tool, verdict: "ran" });
        break;
      case "tenon.tool.finished": {
        const { id, tool, ran, ms } = data;
        const verdict = ran ? "ran" : "not run";
        const isError = data.result.isError || undefined;
        this.setCall(at, { id, tool, verdict, result: summary, ms, isError });
        break;
      }
    }
  }

  private takeRequest(at: RecordedEvent, request: SentRequest): void {
    const { step, compactions } = this.stepOf(at);
    const last = this.lastSent.get(at.threadId);
    const next = { request, changes: step.changes, compactions };
    step.cacheBreak = (last && cacheBreak(last, next)) ?? step.cacheBreak;
    this.lastSent.set(at.threadId, next);
  }

  private addChange(at: RecordedEvent, change: ExplainedChange): void {
    const { step, compactions } = this.stepOf(at);
    change.usage = this.spending.claim(at.threadId, change);
    step.changes.push(change);
    if (editsTo("compact", change).length > 0) compactions.push(change);
  }

  private addNote(at: RecordedEvent, note: string): void {
    const { step } = this.stepOf(at);
    if (step.notes?.at(-1) !== note) step.notes = [...(step.notes ?? []), note];
  }

  private setCall(at: RecordedEvent, call: ExplainedCall): void {
    const { step, places } = this.stepOf(at);
    const place = places.get(call.id) ?? step.calls.length;
    places.set(call.id, place);
    const decisions = step.calls[place]?.decisions;
    step.calls[place] = decisions ? { ...call, decisions } : call;
  }

  private stepOf({ threadId, step }: RecordedEvent): StepRecord {
    const key = `${step} ${threadId}`;
    const record = this.steps.get(key) ?? {
      step: { threadId, step, calls: [], changes: [] },
      places: new Map(),
      compactions: [],
    };
    this.steps.set(key, record);
    return record;
  }
}

/** Providers cache a request by its prefix: tools, then the system prompt, then the messages. */
function cacheBreak(last: Sent, next: Sent): CacheBreak | undefined {
  const [before, after] = [last.request, next.request];
  if (before.model !== after.model) return { at: "model", plugins: [] };
  if (!isDeepStrictEqual(before.tools, after.tools))
    return { at: "tools", plugins: blame("tools", last, next) };
  if (before.system !== after.system) return { at: "system", plugins: blame("system", last, next) };
  if (after.kept === before.messages.length) return undefined;

  const since = [...last.compactions.filter(({ hook }) => hook === "stepEnd"), ...next.compactions];
  const compactors = [...new Set(since.map(({ plugin }) => plugin))];
  const plugins = compactors.length > 0 ? compactors : blame("messages", last, next);
  return { at: "messages", message: after.kept, plugins };
}

/**
 * The plugins that did not edit both requests alike. One that makes the same change at every step
 * keeps the prefix stable, and a change to one request alone breaks the next by being gone.
 */
function blame(field: string, last: Sent, next: Sent): string[] {
  // Both are of one step, which any number of failed runs may have tried.
  if (last.changes === next.changes) return [];
  const editsBy = (plugin: string, { changes }: Sent): Edit[] =>
    changes.flatMap((change) => (change.plugin === plugin ? editsTo(field, change) : []));
  const plugins = new Set([...last.changes, ...next.changes].map(({ plugin }) => plugin));
  return [...plugins].filter(
    (plugin) => !isDeepStrictEqual(editsBy(plugin, last), editsBy(plugin, next)),
  );
}

function editsTo(field: string, { patch, dryRun }: ExplainedChange): Edit[] {
  return dryRun ? [] : patch.filter(({ path }) => path[0] === field);
}

/** What plugins spent on model calls: in all, and since their last recorded change. */
class Spending {
  total = noUsage();
  readonly byPlugin = new Map<string, Usage>();
  /** By thread, the calls of its step. Each is listed under every prefix of its key up to a dot. */
  private readonly calls = new Map<string, Map<string, { unclaimed?: Usage }[]>>();

  count(plugin: string | undefined, usage: Usage): void {
    this.total = addUsage(this.total, usage);
    if (plugin) this.byPlugin.set(plugin, addUsage(this.byPlugin.get(plugin) ?? noUsage(), usage));
  }

  addCall(threadId: string, key: string, usage: Usage): void {
    const byPrefix = this.calls.get(threadId) ?? new Map();
    this.calls.set(threadId, byPrefix);
    const call = { unclaimed: usage };
    for (const { index } of key.matchAll(/\./g)) appendTo(byPrefix, key.slice(0, index), call);
  }

  /** What the hook that made this change spent, and no earlier change has claimed. */
  claim(threadId: string, { hook, plugin, callId }: ExplainedChange): Usage | undefined {
    const prefix = `${hook}.${plugin}${callId === undefined ? "" : `.${callId}`}`;
    const calls = this.calls.get(threadId)?.get(prefix)?.splice(0) ?? [];
    const spent = calls.flatMap(({ unclaimed }) => unclaimed ?? []);
    for (const call of calls) call.unclaimed = undefined;
    return spent.length > 0 ? spent.reduce(addUsage) : undefined;
  }

  endStep(threadId: string): void {
    this.calls.delete(threadId);
  }
}

function totals(
  steps: readonly ExplainedStep[],
  spent: ReadonlyMap<string, Usage>,
): Explanation["plugins"] {
  const changes = new Map<string, ExplainedChange[]>();
  for (const step of steps)
    for (const change of step.changes) appendTo(changes, change.plugin, change);
  return [...new Set([...changes.keys(), ...spent.keys()])].map((plugin) => {
    const own = changes.get(plugin) ?? [];
    const failures = own.filter(({ error }) => error !== undefined).length;
    const ms = Math.round(own.reduce((sum, change) => sum + (change.ms ?? 0), 0) * 10) / 10;
    const usage = spent.get(plugin) ?? noUsage();
    return { plugin, changes: own.length - failures, failures, ms, usage };
  });
}
