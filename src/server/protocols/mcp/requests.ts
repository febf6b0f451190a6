import {
  type CallToolRequestParams,
  type CallToolResult,
  type GetPromptRequestParams,
  type GetPromptResult,
  INTERNAL_ERROR,
  INVALID_PARAMS,
  type InputRequiredResult,
  inputRequired,
  inputResponse,
  type PromptMessage,
  ProtocolError,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { messageOf } from "../../../base/errors.js";
import { suggest } from "../../../base/names.js";
import type { Args } from "../../../log/event-fields.js";
import type { Entry } from "../../../log/events.js";
import type { Direct } from "../../../loop/direct.js";
import { INTERNALS, type ServableRuntime } from "../../../runtime/internals.js";
import type { Run, RunResult } from "../../../runtime/runtime.js";
import type { Json, TenonEvent } from "../../../sdk/index.js";
import { textOf } from "../../../sdk/messages.js";
import { cannotAsk, decide, formFor, mayNotDecide, unanswered } from "./elicit.js";
import { ProgressReport, threadMeta, toCallResult, toolError, whyItEnded } from "./results.js";
import { WaitingCalls } from "./waiting.js";

const FORM = "form";

/** Who sent a request. */
export interface Caller {
  context: ServerContext;
  metadata: Record<string, Json>;
  showsForms: boolean;
  /** The request stays open while a person is asked, as before MCP 2026-07-28. */
  staysOpen: boolean;
}

export interface Listeners {
  /** Gets the events of every request's thread. */
  onEvent(event: TenonEvent): void;
  onError(error: unknown): void;
}

/** Carries out clients' requests, each in a thread of its own, so that none waits for another. */
export class Requests {
  private readonly waiting = new WaitingCalls((threadId) => this.giveUp(threadId));
  private readonly endings = new Set<Promise<void>>();

  constructor(
    private readonly runtime: ServableRuntime,
    private readonly listeners: Listeners,
  ) {}

  /** A call that needs a person returns a form, and comes here again with the reply. */
  async callTool(
    { name, arguments: args = {} }: CallToolRequestParams,
    caller: Caller,
  ): Promise<CallToolResult | InputRequiredResult> {
    const { signal, requestState, inputResponses } = caller.context.mcpReq;
    const request = { name, args };
    const ticket = requestState<string>();
    if (ticket === undefined) {
      assertListed("tool", name, this.runtime.tools());
      const run = this.start({ kind: "call", tool: name, args: args as Args }, caller);
      return this.settle(run, caller, request, new ProgressReport());
    }

    const call = this.waiting.take(ticket, request);
    if (!call) return toolError("No such call waits for a reply any more. Make the call again.");
    const { threadId, pending, progress } = call;
    const run = decide(this.runtime, pending, inputResponse(inputResponses, FORM), { signal });
    if (!run) return this.refuse(threadId, unanswered(pending));
    // A guard may turn the reply down.
    return this.settle(run, caller, request, progress).catch((error) =>
      this.refuse(threadId, messageOf(error)),
    );
  }

  async getPrompt(
    { name, arguments: given = {} }: GetPromptRequestParams,
    caller: Caller,
  ): Promise<GetPromptResult> {
    const { description } = assertListed("prompt", name, this.runtime.commands());
    const text = [`/${name}`, ...Object.values(given)].join(" ");
    const run = this.start({ kind: "expand", text }, caller);
    const outcome = await this.follow(run, caller, new ProgressReport());
    if (outcome.status !== "done") throw new ProtocolError(INTERNAL_ERROR, whyItEnded(outcome));
    const messages = (await this.entries(outcome)).flatMap(({ type, data }) =>
      type === "tenon.message.user" || type === "tenon.message.context"
        ? [said("user", textOf(data.message))]
        : [],
    );
    if (messages.length === 0) messages.push(said("assistant", outcome.text));
    return { description, messages, ...threadMeta(outcome.threadId) };
  }

  /** Ends the calls that wait, so that none can be approved when its caller is gone. */
  async close(): Promise<void> {
    await this.waiting.close();
    await Promise.all(this.endings);
  }

  private start(action: Direct, { metadata, context }: Caller): Run {
    const options = { signal: context.mcpReq.signal, tags: ["mcp"] };
    return this.runtime[INTERNALS].start({ ...action, metadata }, options);
  }

  private async follow(
    run: Run,
    { context }: Caller,
    progress: ProgressReport,
  ): Promise<RunResult> {
    for await (const event of run) {
      // One that belongs to no thread has been shown already.
      if (event.threadId) this.listeners.onEvent(event);
      await progress.send(context, event);
    }
    return run.result;
  }

  private async settle(
    run: Run,
    caller: Caller,
    request: unknown,
    progress: ProgressReport,
  ): Promise<CallToolResult | InputRequiredResult> {
    const outcome = await this.follow(run, caller, progress);
    const { threadId } = outcome;
    const [pending] = outcome.pending;
    if (!pending)
      return { ...toCallResult(outcome, await this.entries(outcome)), ...threadMeta(threadId) };
    const { approvers } = this.runtime[INTERNALS].config.settings.agent.protocols.policy;
    if (pending.kind === "approval" && approvers === "others")
      return this.refuse(threadId, mayNotDecide(pending));
    if (!caller.showsForms) return this.refuse(threadId, cannotAsk(pending));
    const signal = caller.staysOpen ? caller.context.mcpReq.signal : undefined;
    const requestState = this.waiting.add({ threadId, pending, request, progress }, signal);
    return inputRequired({ inputRequests: { [FORM]: formFor(pending) }, requestState });
  }

  /** The root's entries. They come from the log, since `onEvent` hooks may change what is shown. */
  private async entries({ threadId }: RunResult): Promise<Entry[]> {
    const log = await this.runtime.threads.events(threadId);
    return log.filter((event) => event.threadId === threadId) as unknown as Entry[];
  }

  private async refuse(threadId: string, why: string): Promise<CallToolResult> {
    await this.giveUp(threadId);
    return { ...toolError(why), ...threadMeta(threadId) };
  }

  private giveUp(threadId: string): Promise<void> {
    const ending = this.runtime
      .cancel(threadId)
      .catch(this.listeners.onError)
      .finally(() => this.endings.delete(ending));
    this.endings.add(ending);
    return ending;
  }
}

function assertListed<T extends { name: string }>(kind: string, name: string, all: T[]): T {
  const found = all.find((item) => item.name === name);
  if (found) return found;
  const names = all.map((item) => item.name);
  throw new ProtocolError(INVALID_PARAMS, `There is no ${kind} "${name}".${suggest(name, names)}`);
}

function said(role: PromptMessage["role"], text: string): PromptMessage {
  return { role, content: { type: "text", text } };
}
