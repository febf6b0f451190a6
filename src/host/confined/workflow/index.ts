// Runs a workflow's script. The script starts over on resume: its agents are logged calls, and the
// order in which it got their results is logged too, since its later prompts may depend on that.
import { setTimeout as sleep } from "node:timers/promises";
import { untilAborted } from "../../../base/deadline.js";
import { TenonError } from "../../../base/errors.js";
import type { Invocation } from "../../../extensions.js";
import type { Call } from "../../../sdk/tool.js";
import type { HostOptions } from "../../options.js";
import { agentRunner } from "./agents.js";
import type { Request, Result, Start } from "./protocol.js";
import { startScript } from "./script-process.js";

/** Of each, in one run. */
const MOST_REQUESTS = 1000;
const MOST_LINES = 5000;
const MOST_PROBLEMS = 10;
const LONGEST_LINE = 500;
/** The characters of all prompts and schemas, which the host holds and stores. */
const MOST_ASKED = 64 * 2 ** 20;

type Delivery = Pick<Result, "id" | "spent">;

/** Gives what the script returns as text, with what went wrong on the way. */
export async function runWorkflow(
  start: Start,
  invocation: Invocation,
  { plugins }: HostOptions,
  show: (line: string) => void,
): Promise<string> {
  const { call } = invocation;
  const order = await loggedOrder(call);
  const spentBefore = await call.step("spent", async () => (await call.usage()).outputTokens);
  const problems = new Map<string, number>();
  let turns = 0;
  let lines = 0;
  const problem = (whole: string): void => {
    const line = whole.slice(0, LONGEST_LINE);
    const count = problems.get(line) ?? 0;
    if (count || problems.size < MOST_PROBLEMS) problems.set(line, count + 1);
  };
  const progress = (line: string): void => {
    // What came before a resume has been shown.
    if (turns >= order.length && lines++ < MOST_LINES) show(line.slice(0, LONGEST_LINE));
  };
  const withProblems = (text: string): string => {
    const list = [...problems].map(([line, n]) => `- ${line}${n > 1 ? ` (${n} times)` : ""}`);
    return list.length > 0 ? `${text}\n\nProblems in this run:\n${list.join("\n")}` : text;
  };

  const requests = new Requests(agentRunner(invocation, { progress, problem }));
  const limits = { memoryMb: plugins.memory_mb, turnSeconds: plugins.load_timeout };
  const script = await startScript(limits, call.signal);
  try {
    for (let turn = await script.turn("start", start); ; ) {
      turn.lines.forEach(progress);
      turn.problems.forEach(problem);
      if (turn.end?.isError)
        throw new Error(withProblems(turn.end.text.slice(0, 4 * LONGEST_LINE)));
      if (turn.end) return withProblems(turn.end.text || "The workflow has finished.");
      requests.begin(turn.requests);
      const logged = order[turns];
      const result = await untilAborted(requests.next(logged?.id), call.signal);
      const { spent } = await call.step(`result.${turns++}`, async (): Promise<Delivery> => {
        return { id: result.id, spent: (await call.usage()).outputTokens - spentBefore };
      });
      turn = await script.turn("resume", { ...result, spent });
    }
  } finally {
    requests.close();
    await script.kill();
  }
}

async function loggedOrder(call: Call): Promise<Delivery[]> {
  const order: Delivery[] = [];
  for (;;) {
    // A step that fails is not logged, so this only reads.
    const read = call.step<Delivery>(`result.${order.length}`, () => Promise.reject());
    const delivery = await read.catch(() => undefined);
    if (!delivery) return order;
    order.push(delivery);
  }
}

type Answer = Omit<Result, "spent">;

/** What a script has asked for, and not yet been given. */
class Requests {
  private readonly open = new Map<number, { answer: Promise<Answer>; skipWait?: () => void }>();
  private readonly counts = { agents: 0, timers: 0 };
  private asked = 0;

  constructor(private readonly runAgent: ReturnType<typeof agentRunner>) {}

  /** Throws, and begins none, if they go past a limit. */
  begin(requests: readonly Request[]): void {
    const first = this.counts.agents + this.counts.timers;
    for (const request of requests) {
      const kind = "sleep" in request ? "timers" : "agents";
      if (++this.counts[kind] > MOST_REQUESTS)
        throw new TenonError("limit_reached", `A workflow may start ${MOST_REQUESTS} ${kind}.`);
    }
    this.asked += JSON.stringify(requests).length;
    if (this.asked > MOST_ASKED)
      throw new TenonError("limit_reached", "A workflow's prompts may have 64 MB in all.");
    for (const [index, request] of requests.entries()) this.add(first + index, request);
  }

  /** The first that is ready, or the one that came at this point before a resume. */
  next(logged: number | undefined): Promise<Answer> {
    const repeated = this.open.get(logged ?? -1);
    repeated?.skipWait?.();
    const answers = (repeated ? [repeated] : [...this.open.values()]).map(({ answer }) => answer);
    if (answers.length === 0) throw new Error("Its script waits for a promise that never settles.");
    return Promise.race(answers).then((answer) => {
      this.open.delete(answer.id);
      return answer;
    });
  }

  /** Agents end with the call. */
  close(): void {
    for (const { skipWait } of this.open.values()) skipWait?.();
  }

  private add(id: number, request: Request): void {
    if ("sleep" in request) {
      const timer = new AbortController();
      const ended = (): Answer => ({ id });
      const answer = sleep(request.sleep, undefined, { signal: timer.signal }).then(ended, ended);
      this.open.set(id, { answer, skipWait: () => timer.abort() });
    } else {
      const answer = this.runAgent(request).then((result) => ({ id, ...result }));
      // It is awaited in its turn, unless the run has ended by then.
      answer.catch(() => {});
      this.open.set(id, { answer });
    }
  }
}
