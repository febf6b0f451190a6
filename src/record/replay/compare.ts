import type { Json } from "../../base/json.js";
import { textOf } from "../../sdk/messages.js";
import type { RecordedEvent, SentRequest } from "../log-reader.js";
import { withoutId } from "../request-messages.js";
import { idOf } from "./recording.js";

export interface Difference {
  threadId: string;
  step: number;
  kind: "request" | "verdict" | "ending";
  /** Such as `the system prompt`, or `the verdict on write_file (call_1)`. */
  what: string;
  /** `null` where one side has no such thing. */
  recorded: Json;
  replayed: Json;
}

export interface Comparison {
  requests: number;
  verdicts: number;
  difference?: Difference;
}

/** A point at which a recorded log and its replay must agree. */
interface Checkpoint extends Pick<Difference, "threadId" | "step" | "kind" | "what"> {
  value: unknown;
  request?: SentRequest;
  /** It is no difference if only one of the logs has it. */
  optional?: boolean;
}

/** A cache may answer one time and not the other. Whether the answer differs shows in the request. */
const SUPPLIED = { verdict: "a hook supplies the result" };

type Same = <T>(a: T | undefined, b: T | undefined, part?: (whole: T) => unknown) => boolean;
type Found = [what: string, recorded: unknown, replayed: unknown];

/** `plain` makes a text independent of where it ran. */
export function compare(
  recorded: readonly RecordedEvent[],
  replayed: readonly RecordedEvent[],
  plain: (text: string) => string,
): Comparison {
  const [expected, actual] = [checkpointsOf(recorded), checkpointsOf(replayed)];
  const same = comparer(plain);
  const agreed = { requests: 0, verdicts: 0 };
  for (const [id, point] of actual) {
    const earlier = expected.get(id);
    if (!earlier && point.optional) continue;
    const found =
      earlier?.request && point.request
        ? inRequests(earlier.request, point.request, same)
        : inValues(earlier, point, same);
    if (found) return { ...agreed, difference: differenceAt(point, found) };
    if (point.request || point.optional) agreed.requests++;
    if (point.kind === "verdict") agreed.verdicts++;
  }
  const missing = [...expected].find(([id, { optional }]) => !optional && !actual.has(id))?.[1];
  return {
    ...agreed,
    difference: missing && differenceAt(missing, [missing.what, missing.value, null]),
  };
}

/** Tools and messages come again in request after request, so a pair that agreed is remembered. */
function comparer(plain: (text: string) => string): Same {
  const agreed = new WeakMap<object, unknown>();
  return (a, b, part = (whole) => whole) => {
    const isObject = typeof a === "object" && a !== null;
    if (a === b || (isObject && b !== undefined && agreed.get(a) === b)) return true;
    const [ours, theirs] = [a, b].map((it) =>
      plain(JSON.stringify(it === undefined ? null : part(it))),
    );
    if (isObject && ours === theirs) agreed.set(a, b);
    return ours === theirs;
  };
}

function differenceAt(
  { threadId, step, kind }: Checkpoint,
  [what, recorded, replayed]: Found,
): Difference {
  return {
    threadId,
    step,
    kind,
    what,
    recorded: (recorded ?? null) as Json,
    replayed: (replayed ?? null) as Json,
  };
}

function inValues(
  earlier: Checkpoint | undefined,
  point: Checkpoint,
  same: Same,
): Found | undefined {
  const values = [earlier?.value, point.value];
  if (values.includes(SUPPLIED) && values.some((value) => Object(value).verdict === "allow"))
    return undefined;
  return same(earlier?.value, point.value) ? undefined : [point.what, earlier?.value, point.value];
}

/** The requests before these two agreed, so only what each did not keep of those can differ. */
function inRequests(a: SentRequest, b: SentRequest, same: Same): Found | undefined {
  if (!same(a.system, b.system)) return ["the system prompt", a.system, b.system];
  const names = [a, b].map(({ tools }) => tools.map(({ name }) => name));
  if (!same(names[0], names[1])) return ["the list of tools", names[0], names[1]];
  const changed = a.tools.findIndex((tool, index) => !same(tool, b.tools[index]));
  if (changed >= 0) return [`the tool ${names[0]?.[changed]}`, a.tools[changed], b.tools[changed]];

  const from = Math.min(a.kept, b.kept);
  const [before, after] = [a.messages.from(from), b.messages.from(from)];
  for (let index = 0; index < Math.max(before.length, after.length); index++) {
    const [ours, theirs] = [before[index], after[index]];
    if (!same(ours, theirs, withoutId))
      return [`message ${from + index + 1}`, ours && withoutId(ours), theirs && withoutId(theirs)];
  }
  return undefined;
}

/** In the order of the log, each under a name that both logs give it. */
function checkpointsOf(events: readonly RecordedEvent[]): Map<string, Checkpoint> {
  const points = new Map<string, Checkpoint>();
  const counts = new Map<string, number>();
  const supplied = new Set<string>();
  const askedCalls = new Map<string, string>();

  for (const { threadId, step, type, data, request } of events) {
    // The first counts. What comes again, as after a crash or a pause, need not in a replay.
    const add = (name: string, point: Omit<Checkpoint, "threadId" | "step">): void => {
      const id = idOf(threadId, name);
      if (!points.has(id)) points.set(id, { threadId, step, ...point });
    };
    const numbered = (name: string): string => {
      const count = (counts.get(idOf(threadId, name)) ?? 0) + 1;
      counts.set(idOf(threadId, name), count);
      return `${name} ${count}`;
    };
    const verdict = (id: string, tool: string, value: unknown): void =>
      add(`call ${id} ${counts.get(idOf(threadId, `edit ${id}`))}`, {
        kind: "verdict",
        what: `the verdict on ${tool} (${id})`,
        value,
      });

    if (request) {
      const value = `a request to ${request.model}`;
      add(numbered(`request ${step}`), {
        kind: "request",
        what: "whether the model is asked",
        value,
        request,
      });
    } else if (type === "tenon.model.requested" && data.purpose === "plugin") {
      // A tool's code does not run in a replay, and a hook's may be in a logged step.
      const what = `the digest of a request by ${data.plugin}`;
      add(`plugin ${data.key}`, { kind: "request", what, value: data.digest, optional: true });
    } else if (type === "tenon.message.user") {
      add(numbered("message"), {
        kind: "request",
        what: "the user's message",
        value: textOf(data.message),
      });
    } else if (type === "tenon.hook.changed" && data.hook === "beforeTool" && !data.dryRun) {
      if (data.patch.some(({ path }) => path[0] === "result"))
        supplied.add(idOf(threadId, data.id ?? ""));
    } else if (type === "tenon.approval.requested") {
      verdict(data.callId, data.tool, { verdict: "ask", args: data.args });
      askedCalls.set(data.id, data.callId);
    } else if (type === "tenon.approval.decided" && data.args) {
      // A call gets a verdict of its own after each edit.
      numbered(`edit ${askedCalls.get(data.id)}`);
    } else if (type === "tenon.tool.started") {
      verdict(data.id, data.tool, { verdict: "allow", args: data.args });
    } else if (type === "tenon.tool.finished") {
      verdict(
        data.id,
        data.tool,
        supplied.has(idOf(threadId, data.id)) ? SUPPLIED : { verdict: "refuse" },
      );
    } else if (type === "tenon.run.ended" && data.status !== "waiting" && step > 0) {
      const { status, text } = data;
      add(`ending ${counts.get(idOf(threadId, "message"))} ${step}`, {
        kind: "ending",
        what: "how the run ends",
        value: { status, text },
      });
    }
  }
  return points;
}
