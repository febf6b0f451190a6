// A tool's call, with the server's questions put to the thread that made it.
import { randomUUID } from "node:crypto";
import type {
  CallToolResult,
  ElicitRequestParams,
  ElicitResult,
  Progress,
  Tool,
} from "@modelcontextprotocol/client";
import type { Call } from "../../../sdk/tool.js";
import type { ManagedServer } from "../managed-server.js";
import { hashOf } from "../server.js";
import type { Outcome, Round } from "./askers.js";
import { elicit } from "./form.js";
import { OpenCall } from "./open-call.js";

const MOST_ROUNDS = 20;
/** How long answers that came too late for their call serve the same call, made again. */
const MILLISECONDS_KEPT = 600_000;
const NOT_LOGGED = Symbol();

const CUT_OFF =
  "The server stopped waiting before the person had answered its question, so this call was cut " +
  "off. It may have taken effect in part. If it is safe to, make the same call again: the answer is kept for it.";

export interface ToolRequest {
  tool: Tool;
  args: Record<string, unknown>;
  idempotent: boolean;
  onprogress(progress: Progress): void;
}

type Answers = Record<string, ElicitResult>;
type Kept = { time: number; answers: Answers };

export async function callWithQuestions(
  managed: ManagedServer,
  request: ToolRequest,
  call: Call,
): Promise<CallToolResult> {
  const { server, waiting } = managed;
  const stateKey = `mcp/answers/${hashOf([server.name, request.tool.name, request.args])}`;
  /** By the hash of their questions. */
  const given: Answers = {};
  let spare: Answers = {};
  let last: { round: Round; answers: Answers } | undefined;
  let id = "";
  let open: OpenCall | undefined;

  /** Takes the call up where the last round left it. */
  async function goOn(): Promise<OpenCall> {
    const { round, answers = {} } = last ?? {};
    id = round?.openAs ?? randomUUID();
    const earlier = waiting.get(id);
    if (earlier && !earlier.hasFailed) {
      for (const answer of Object.values(answers)) earlier.answer(answer);
      return earlier;
    }
    if (round?.openAs) {
      if (!request.idempotent) {
        const kept: Kept = { time: Date.now(), answers: given };
        await call.step("keep", () => call.state.set(stateKey, kept));
        throw new Error(CUT_OFF);
      }
      spare = { ...given };
    }
    const isReply = round && !round.openAs && !round.isRefusal;
    const reply = isReply ? { inputResponses: answers, requestState: round.requestState } : {};
    return send(managed, request, reply, () => waiting.delete(id));
  }

  async function nextRound(): Promise<Outcome> {
    open = await goOn();
    open.follow(call.signal);
    for (;;) {
      const question = await open.next(call.signal);
      if (!question) break;
      const answer = spare[keyOf(question)];
      delete spare[keyOf(question)];
      if (answer) {
        given[keyOf(question)] = answer;
        open.answer(answer);
        continue;
      }
      waiting.set(id, open);
      return { questions: { question }, openAs: id };
    }
    open.release();
    waiting.delete(id);
    return open.outcome;
  }

  const kept = await call.state.get<Kept>(stateKey);
  if (kept) await call.step("take", () => call.state.set(stateKey, undefined));
  if (kept && Date.now() - kept.time < MILLISECONDS_KEPT) spare = kept.answers;

  try {
    for (let count = 0; count < MOST_ROUNDS; count++) {
      const key = `round ${count}`;
      const next = (await logged<Round>(call, key)) ?? (await nextRound());
      if ("result" in next) return next.result;
      const round = await call.step(key, () => next);
      const answers: [string, ElicitResult][] = [];
      for (const [name, question] of Object.entries(round.questions)) {
        const answer = await elicit(server.name, question, call.ask);
        if (round.isRefusal && answer.action !== "accept")
          throw new Error("The server wants a person to open an address first, and they did not.");
        given[keyOf(question)] = answer;
        answers.push([name, answer]);
      }
      last = { round, answers: Object.fromEntries(answers) };
    }
    throw new Error(`MCP server ${server.name} still had questions after ${MOST_ROUNDS} rounds.`);
  } catch (error) {
    open?.giveUp();
    waiting.get(id)?.giveUp();
    throw error;
  }
}

function send(
  managed: ManagedServer,
  { tool: { name, inputSchema }, args, onprogress }: ToolRequest,
  reply: object,
  onGivenUp: () => void,
): OpenCall {
  const params = { name, arguments: args, ...reply };
  // Without its output schema, since the SDK's check of that has no deadline.
  const more = { onprogress, toolDefinition: { name, inputSchema }, allowInputRequired: true };
  return new OpenCall(
    name,
    (signal, asker) =>
      managed.request(signal, (to, options) => to.callTool(params, { ...options, ...more }), asker),
    onGivenUp,
  );
}

/** What a step has logged, if it has. So a call that asks nothing adds nothing to the log. */
function logged<T>(call: Call, key: string): Promise<T | undefined> {
  return call
    .step<T>(key, () => Promise.reject(NOT_LOGGED))
    .catch((error) => (error === NOT_LOGGED ? undefined : Promise.reject(error)));
}

/** The same for a question that is asked again, under other ids. */
function keyOf(question: ElicitRequestParams): string {
  return hashOf([
    question.message,
    question.mode === "url" ? question.url : question.requestedSchema,
  ]);
}
