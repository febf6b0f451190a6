import { messageOf } from "../../base/errors.js";
import { isRecord } from "../../base/json.js";
import { suggest } from "../../base/names.js";
import { oneLine } from "../../base/text.js";
import type { RegisteredTool } from "../../extensions.js";
import { type Draft, entry } from "../../log/events.js";
import type { ToolCall } from "../../log/thread.js";
import type { ToolResult } from "../../sdk/tool.js";
import { toolNamed } from "../budget/find-tools.js";
import { runHooks } from "../hooks/run-hooks.js";
import { screenResult } from "../run-secrets.js";
import { type Scope, Suspension, throwIfStopped } from "../scope.js";
import { toolSpan } from "../spans.js";
import { traced } from "../trace.js";
import { addMarks } from "./flow.js";
import { type Prepared, prepare } from "./prepare-call.js";
import { hookInput } from "./review-call.js";
import {
  AT_FILTER,
  AT_OUTPUT_LIMIT,
  CUT_OFF,
  FailedResult,
  failure,
  MASKED,
  resultOf,
} from "./tool-output.js";

type Turns = <T>(work: () => Promise<T>) => Promise<T>;

/**
 * Gives each open call of the step its result. Neighbouring read-only calls run side by side. A
 * call that waits for a person does not hold up the others.
 */
export async function settleCalls(scope: Scope): Promise<void> {
  const parallel = (call?: ToolCall): boolean => !!call && !!toolNamed(scope, call.tool)?.parallel;
  const open = scope.thread.openCalls();
  let suspension: unknown;
  while (open.length > 0) {
    let size = 1;
    while (parallel(open[0]) && parallel(open[size])) size++;
    const inTurn = takingTurns();
    const batch = open.splice(0, size).map((call) => dispatch(scope, call, inTurn));
    for (const settled of await Promise.allSettled(batch)) {
      if (settled.status === "fulfilled") continue;
      if (!(settled.reason instanceof Suspension)) throw settled.reason;
      suspension = settled.reason;
    }
  }
  if (suspension) throw suspension;
}

/** The one dispatcher: every call, whoever makes it, is prepared, executed and finalised here. */
export async function dispatch(
  scope: Scope,
  call: ToolCall,
  inTurn: Turns = (work) => work(),
): Promise<ToolResult> {
  const logged = scope.thread.calls.get(call.id)?.result;
  if (logged) return logged;
  const tool = toolNamed(scope, call.tool);
  return traced(scope, toolSpan(call, tool), (within) =>
    tool && !call.masked && !call.cutOffBy && isRecord(call.args)
      ? tool.hold(() => carryOut(within, tool, call, inTurn))
      : turnAway(within, call, tool),
  );
}

async function carryOut(
  scope: Scope,
  tool: RegisteredTool,
  call: ToolCall,
  inTurn: Turns,
): Promise<ToolResult> {
  const prepared = await inTurn(() => {
    throwIfStopped(scope);
    return prepare(scope, tool, call);
  });
  const draft: Draft = [];
  const started = performance.now();
  const result = prepared.result ?? (await execute(scope, tool, call.id, prepared, draft));
  const ms = prepared.result ? undefined : Math.round(performance.now() - started);
  return inTurn(() => finalise(scope, tool, call.id, { ...prepared, result, ms }, draft));
}

/** Hooks of calls that run side by side take turns, so that they do not race on their state. */
function takingTurns(): Turns {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => {
    const turn = last.then(work);
    last = turn.catch(() => {});
    return turn;
  };
}

/** Answers a call that is too malformed to show to a hook. */
async function turnAway(scope: Scope, call: ToolCall, tool?: RegisteredTool): Promise<ToolResult> {
  // What a hook hid is not suggested either.
  const known = call.unoffered
    ? scope.thread.setup.tools
    : scope.agent.tools().map(({ info }) => info);
  const names = known.map(({ name }) => name);
  const cutOff = scope.thread.calls.get(call.id)?.phase === "started";
  const missing = `There is no tool "${call.tool}".${cutOff ? ` ${CUT_OFF}` : suggest(call.tool, names)}`;
  const result = failure(tool || call.cutOffBy ? whyUnusable(call) : missing);
  const { id } = call;
  await scope.journal.commit(
    entry(scope.thread, "tenon.tool.finished", { id, tool: call.tool, result, ran: false }),
  );
  return result;
}

function whyUnusable({ cutOffBy, masked, args }: ToolCall): string {
  const notObject = "The arguments must be a JSON object, and these are not";
  if (cutOffBy) {
    const why = cutOffBy === "length" ? AT_OUTPUT_LIMIT : AT_FILTER;
    return typeof args === "string" ? `${notObject}. ${why}` : why;
  }
  return masked ? MASKED : `${notObject}: ${oneLine(args ?? null)}`;
}

async function execute(
  scope: Scope,
  tool: RegisteredTool,
  id: string,
  prepared: Prepared,
  draft: Draft,
): Promise<ToolResult> {
  const { plugin, timeout, info } = tool;
  const { args, actingFor, approved, flow, cleared } = prepared;
  const overrun = `${info.name} (plugin ${plugin}) did not finish in ${timeout} s, and was stopped.`;
  try {
    const asCalled = flow && { name: info.name, args, flow, cleared };
    const code = { plugin, key: id, draft, timeout, overrun, approved, tool: asCalled };
    const output = await scope.invoke({ ...scope, actingFor }, code, (invocation) =>
      tool.run(args, invocation),
    );
    return resultOf(output);
  } catch (error) {
    scope.signal.throwIfAborted();
    if (error instanceof FailedResult) return error.result;
    if (!(error instanceof Suspension)) return failure(messageOf(error));
    await scope.journal.commit(
      entry(scope.thread, "tenon.tool.suspended", { id, tool: info.name }),
    );
    throw error;
  }
}

async function finalise(
  scope: Scope,
  tool: RegisteredTool,
  id: string,
  { args, result: given, ran, ms, flow }: Prepared & { result: ToolResult; ms?: number },
  draft: Draft,
): Promise<ToolResult> {
  const { thread, journal } = scope;
  if (flow) addMarks(scope, flow.marks, flow.source);
  const call = hookInput(scope, tool, id, args);
  const input = { ...call, result: screenResult(scope, { result: given, ran }, call.purpose), ran };
  const chain = await runHooks(scope, "afterTool", input, { key: id, draft, callId: id });
  const result = chain.guardFailure
    ? failure(`The result is withheld. ${chain.guardFailure}`)
    : chain.input.result;
  const final = (tool.final && !given.isError && !result.isError) || undefined;
  const finished = { id, tool: tool.info.name, result, ran, ms, final };
  journal.add(...draft, entry(thread, "tenon.tool.finished", finished));
  // Read back, since the log's copy is the one with secrets masked.
  const stored = thread.calls.get(id)?.result ?? result;
  await journal.commit();
  return stored;
}
