import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { withDeadline } from "../../../base/deadline.js";
import { codeOf, messageOf } from "../../../base/errors.js";
import type { Call, EventDefinition, HookInputs } from "../../../sdk/index.js";
import { holds, matches, type Subject } from "../matchers.js";
import type { Handler } from "../parse.js";
import { type ForeignCall, toForeign } from "../tool-calls.js";
import { callTool, type HookSetup, type Input, post, runCommand } from "./actions.js";
import { withEnvFile } from "./env-file.js";
import { Judges } from "./judges.js";
import { MatchThread } from "./match-thread.js";
import { joined, type Output, type Reply, replyOf } from "./replies.js";
import { digestOf, Sessions } from "./sessions.js";

/** One occurrence of a foreign event. */
export interface FiredEvent {
  event: string;
  /** Its own part of the input. */
  fields: Input;
  subject?: Subject;
  /** The fields for the next handler, where handlers take turns. */
  next?: (fields: Input, reply: Reply) => Input;
}

const GRACE_MILLISECONDS = 5000;

/** Runs the handlers of one file. */
export class Runner {
  readonly sessions: Sessions;
  readonly judges: Judges;
  readonly message: EventDefinition;
  private readonly matching = new MatchThread();
  private readonly background = new Set<Promise<unknown>>();
  /** By thread, what handlers in the background have for the model. */
  private readonly late = new Map<string, Reply[]>();

  constructor(readonly setup: HookSetup) {
    const { adapter } = setup;
    this.judges = new Judges(setup);
    this.sessions = new Sessions(setup, (id, metadata) => this.endSession(id, metadata));
    const type = `tenon.plugin.${adapter.name}.message`;
    const schema = z.object({ text: z.string() });
    this.message = { type, schema, summary: `${adapter.name}: {text}` };
  }

  has(...events: string[]): boolean {
    return this.setup.file.handlers.some(({ event }) => events.includes(event));
  }

  translate(given: HookInputs["beforeTool"]): ForeignCall {
    const { file, adapter, ctx } = this.setup;
    return toForeign(file.dialect, given, ctx.workspace, adapter.bundleOf(given.plugin));
  }

  /** Throws only for a guard, or when the call is over. */
  async fire(fired: FiredEvent, call: Call): Promise<Reply[]> {
    const handlers = await this.select(fired, call);
    const replies: Reply[] = [];
    if (handlers.some(({ sequential }) => sequential)) {
      let { fields } = fired;
      for (const handler of handlers) {
        const reply = await this.run(handler, fields, call);
        replies.push(reply);
        fields = fired.next?.(fields, reply) ?? fields;
      }
    } else {
      replies.push(...(await Promise.all(handlers.map((h) => this.run(h, fired.fields, call)))));
    }
    await this.tell(joined(replies, "message"));
    const failure = this.setup.adapter.guard && joined(replies, "failure");
    if (failure) throw new Error(failure);
    return replies;
  }

  /** Shows text to the user. */
  async tell(text: string | undefined): Promise<void> {
    if (text) await this.setup.ctx.emitEvent(this.message, { text });
  }

  takeLate({ threadId }: Call): Reply[] {
    const replies = this.late.get(threadId) ?? [];
    this.late.delete(threadId);
    return replies;
  }

  async close(): Promise<void> {
    const grace = sleep(GRACE_MILLISECONDS, undefined, { ref: false });
    await Promise.race([Promise.all(this.background), grace]);
    await this.sessions.endAll().finally(() => this.matching.close());
  }

  private async select(
    { event, subject }: Omit<FiredEvent, "fields">,
    call?: Call,
  ): Promise<Handler[]> {
    const { file, ctx } = this.setup;
    // The judge's own work must not call for another judge.
    const isJudging = call !== undefined && this.judges.isJudging(call);
    const chosen = new Map<unknown, Handler>();
    const { fits } = this.matching;
    const agentType = call && event.startsWith("Subagent") && (await this.agentType(call));
    for (const handler of file.handlers) {
      const { action, matcher } = handler;
      // Each pattern has a deadline, but a file can have any number that just meet it.
      call?.signal.throwIfAborted();
      if (handler.event !== event) continue;
      const isFor = (one?: Subject): Promise<boolean> => matches(file.dialect, matcher, one, fits);
      if (!(await isFor(subject)) && !(agentType && (await isFor(agentType)))) continue;
      if (isJudging && (action.type === "agent" || event.startsWith("Subagent"))) continue;
      const rule = file.dialect === "claude" && action.if;
      if (rule && typeof subject === "object" && !(await holds(rule, subject, ctx.workspace, fits)))
        continue;
      const same = JSON.stringify({ ...action, if: undefined });
      chosen.set(file.dialect === "opensage" ? handler : same, handler);
    }
    return [...chosen.values()];
  }

  /** Whatever acts outside the loop is a logged step, so a resume or a replay does not repeat it. */
  private async run(handler: Handler, fields: Input, call: Call): Promise<Reply> {
    const { file, ctx } = this.setup;
    const { action, event } = handler;
    if (action.statusMessage) await ctx.services.emitProgress(action.statusMessage);
    const input = { hook_event_name: event, ...fields };
    if (action.type === "prompt" && file.dialect === "opensage") return { context: action.prompt };
    if (action.type === "prompt" || action.type === "agent") {
      return this.attempt(handler, call, () => this.judges.judge(action, input, call));
    }
    if (action.type === "mcp_tool") {
      const whole = { session_id: call.rootThreadId, cwd: ctx.workspace, ...input };
      return this.attempt(handler, call, () => callTool(this.setup, action, whole, call));
    }
    const key = digestOf(JSON.stringify([handler, fields]).replaceAll(ctx.workspace, ""));
    return call.step(`${event}.${key}`, async () => {
      await this.sessions.writeTranscript(call);
      const { rootThreadId, threadId } = call;
      const common = this.common(rootThreadId, call, await this.agentType(call));
      const work = this.runOutside(handler, { ...common, ...input }, call);
      if (!isAsync(handler)) return work;
      const done = work
        .then(({ message, context, block }) => {
          const wakes = action.type === "command" && action.asyncRewake;
          const kept = { context, block: wakes ? block : undefined };
          if (kept.context || kept.block)
            this.late.set(threadId, [...(this.late.get(threadId) ?? []), kept]);
          return this.tell(message);
        })
        .catch(() => {})
        .finally(() => this.background.delete(done));
      this.background.add(done);
      return {};
    });
  }

  private async endSession(id: string, metadata: Call["metadata"]): Promise<void> {
    this.late.delete(id);
    const reason = this.setup.file.dialect === "gemini" ? "exit" : "other";
    const event = "SessionEnd";
    const input = { ...this.common(id), hook_event_name: event, reason };
    const handlers = await this.select({ event, subject: reason });
    const replies = await this.setup.adapter.forUserOf(metadata, () =>
      Promise.all(handlers.map((handler) => this.runOutside(handler, input))),
    );
    await this.tell(joined(replies, "message", "block"));
  }

  /** A bundle's hooks know a bundle's agent as `plugin:agent`, as they do in Claude Code. */
  private async agentType({ agent, threadId, rootThreadId }: Call): Promise<string> {
    const { adapter, ctx } = this.setup;
    if (threadId === rootThreadId || !adapter.bundleOf(adapter.name)) return agent;
    const subagents = await ctx.services.catalog.subagents();
    const { plugin = "" } = subagents.find(({ name }) => name === agent) ?? {};
    const bundle = adapter.bundleOf(plugin);
    // After a clash, it has its plugin's name in front.
    const own = agent.startsWith(`${plugin}_`) ? agent.slice(plugin.length + 1) : agent;
    return bundle ? `${bundle.name}:${own}` : agent;
  }

  private common(id: string, call?: Call, agentType?: string): Input {
    const { file, ctx } = this.setup;
    const transcript = this.sessions.transcriptPath(id, call?.threadId);
    const always = { session_id: id, transcript_path: transcript, cwd: ctx.workspace };
    if (file.dialect === "gemini") return { ...always, timestamp: new Date().toISOString() };
    const child = call &&
      call.threadId !== id && {
        agent_id: call.threadId,
        agent_type: agentType,
        agent_transcript_path: transcript,
      };
    return { ...always, permission_mode: "default", ...child };
  }

  private runOutside(handler: Handler, input: Input, call?: Call): Promise<Reply> {
    const { action } = handler;
    return this.attempt(handler, call, async (signal) => {
      if (action.type === "http") return post(this.setup, action, input, signal);
      if (action.type !== "command") return {};
      const run = (envFile?: string) => runCommand(this.setup, action, input, signal, envFile);
      const { dialect, handlers } = this.setup.file;
      if (!call || dialect !== "claude" || handler.event !== "SessionStart") return run();
      const hook = String(handlers.indexOf(handler)).padStart(4, "0");
      return withEnvFile(this.setup, { threadId: call.rootThreadId, hook }, run);
    });
  }

  /** What a handler printed as it failed may quote what it was to screen, so only the logger gets it. */
  private async attempt(
    handler: Handler,
    call: Call | undefined,
    work: (signal: AbortSignal) => Promise<Output | Reply>,
  ): Promise<Reply> {
    const { event, seconds, action } = handler;
    const { file, ctx } = this.setup;
    let reply: Reply;
    let detail = "";
    try {
      const message = `Raise its "timeout".`;
      const result = await withDeadline({ seconds, message, signal: call?.signal }, work);
      reply = "exitCode" in result ? replyOf(file.dialect, event, result) : result;
      if ("exitCode" in result) detail = result.stderr.trim().slice(-2000);
    } catch (error) {
      call?.signal.throwIfAborted();
      const overran = codeOf(error) === "timed_out";
      reply = { failure: overran ? `took more than ${seconds} s` : "could not run" };
      detail = messageOf(error);
    }
    if (!reply.failure) return reply;
    const failure = `Its ${event} hook (${labelOf(handler)}) ${reply.failure}.`;
    ctx.logger.warn(`${failure} ${detail}`.trim());
    return action.onFailure === "block" ? { ...reply, block: failure } : { ...reply, failure };
  }
}

export function isAsync({ action }: Handler): boolean {
  return action.type === "command" && Boolean(action.async || action.asyncRewake);
}

function labelOf({ action }: Handler): string {
  if (action.type !== "command") return action.type;
  const line = (action.name || [action.command, ...(action.args ?? [])].join(" ")).trim();
  return line.length > 80 || line.includes("\n") ? `${line.slice(0, 80).split("\n")[0]}…` : line;
}
