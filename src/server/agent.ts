import { randomUUID } from "node:crypto";
import { codeOf, TenonError } from "../base/errors.js";
import type { Settings } from "../config/index.js";
import { toInput } from "../loop/input.js";
import { INTERNALS, type ServableRuntime } from "../runtime/internals.js";
import { isServerTag, SERVER_TAGS } from "../runtime/threads.js";
import type { Json, Logger, Prompt } from "../sdk/index.js";
import type { Store, ThreadFilter, ThreadInfo } from "../store/store.js";
import { MOST_BODY_BYTES } from "./http/guards.js";
import { hashedAddress, type Principal } from "./http/principals.js";
import type { Job, RunQueue } from "./queue/queue.js";
import { optionsOfJob, type RunOptions } from "./run-options.js";

export interface Accepted {
  threadId: string;
  /** The run's events are those after this `seq`. */
  after: number;
}

interface Input extends RunOptions, Pick<Job, "secrets" | "messageId" | "keyed"> {
  /** For a new thread, if the client chooses it. */
  threadId?: string;
  message: Prompt;
  metadata?: Record<string, Json>;
}

export function tagOf(agent: string): string {
  return `served:${encodeURIComponent(agent)}`;
}

/** The sign-in's secrets outrank a client's, and go to no other user's thread. */
function secretsOf(
  { user, secrets }: Principal,
  thread: ThreadInfo | undefined,
  given: Job["secrets"],
): Job["secrets"] {
  return secrets && (thread?.user ?? user) === user ? { ...given, ...secrets } : given;
}

/** An agent in service. A thread's tags say which agent's it is, so agents may share a store. */
export class Agent {
  readonly store: Store;
  readonly settings: Settings;
  /** On each thread that was run through this agent's routes. */
  readonly tag: string;
  /** Nobody may decide their own approvals. */
  readonly needsOthers: boolean;

  constructor(
    readonly name: string,
    readonly runtime: ServableRuntime,
    readonly queue: RunQueue,
    readonly logger: Logger,
  ) {
    this.store = runtime[INTERNALS].store;
    this.settings = runtime[INTERNALS].config.settings;
    this.tag = tagOf(name);
    this.needsOthers = this.settings.agent.protocols.policy.approvers === "others";
  }

  async threads(
    principal: Principal,
    filter: Pick<ThreadFilter, "status" | "until" | "limit">,
  ): Promise<ThreadInfo[]> {
    const { threads } = this.store;
    const tagged = await threads.list({ ...filter, tag: this.ownerTag(principal.user) });
    const local = await threads.list({
      ...filter,
      agent: this.settings.name,
      notTagged: SERVER_TAGS,
      user: principal.role === "operator" ? undefined : principal.user,
    });
    return [...tagged.filter((thread) => this.mayUse(principal, thread)), ...local]
      .sort((a, b) => b.updatedAt.localeCompare(a.updatedAt))
      .slice(0, filter.limit);
  }

  /** Another's thread is as absent as one that never was. */
  async thread(principal: Principal, id: string): Promise<ThreadInfo> {
    const { threads } = this.store;
    // An application may hand out the id of a run that it has only just started.
    const begun = () => this.runtime[INTERNALS].runs.begun(id).then(() => threads.get(id));
    const thread = (await threads.get(id)) ?? (await begun());
    if (thread && this.mayUse(principal, thread)) return thread;
    throw new TenonError("thread_not_found", `You have no thread "${id}" with ${this.name}.`);
  }

  /** Sends a message to a thread that is known to be the principal's, or else to a new one. */
  async send(
    principal: Principal,
    { message, metadata, secrets, messageId, threadId, keyed, ...options }: Input,
    thread?: ThreadInfo,
  ): Promise<Accepted> {
    const input = toInput(message, "message");
    if (Buffer.byteLength(input.text + JSON.stringify(metadata ?? {})) > MOST_BODY_BYTES) {
      const most = `${MOST_BODY_BYTES / 2 ** 20} MiB`;
      throw new TenonError(
        "too_large",
        `Without its files, a message may have ${most}. Send less.`,
      );
    }
    return this.submit({
      kind: "message",
      threadId: thread?.id ?? threadId ?? randomUUID(),
      isIdChosen: threadId !== undefined,
      messageId,
      keyed,
      ...input,
      ...optionsOfJob(principal, options, this.settings),
      // An operator who writes in a thread does not come to own it.
      user: thread && principal.role === "operator" ? undefined : principal.user,
      metadata: { ...metadata, user: principal.user, ...hashedAddress(principal) },
      tags: this.tagsFor(principal, thread),
      secrets: secretsOf(principal, thread, secrets),
    }).catch((error) => {
      // The run refuses all but its owner, and an operator can see that the thread is there.
      const isAnothers = (thread?.user ?? principal.user) !== principal.user;
      if (!isAnothers || codeOf(error) !== "thread_not_found") throw error;
      const why = "Only a thread's owner sends messages to it. Begin a thread of your own.";
      throw new TenonError("forbidden", why);
    });
  }

  /** Goes on with the run of a thread that is known to be the principal's, or theirs to approve. */
  async continueRun(principal: Principal, thread: ThreadInfo, given: Job): Promise<Accepted> {
    const job = given.kind === "approve" ? { ...given, by: principal.user } : given;
    if (job.kind === "approve" && this.needsOthers) return this.decideForOwner(job);
    const accepted = await this.submit({
      ...job,
      secrets: secretsOf(principal, thread, job.secrets),
    });
    // Only a thread with the tag is resumed after a crash.
    if (!thread.tags.includes(this.tag))
      await this.store.threads.update(thread.id, { tags: this.tagsFor(principal, thread) });
    return accepted;
  }

  /** Needs no queue: the thread's inbox is in the store, which every worker shares. */
  async steer(
    principal: Principal,
    thread: ThreadInfo,
    { message, secrets }: { message: string } & Pick<Job, "secrets">,
  ): Promise<{ messageId: string }> {
    // An operator could else ask for a call in a user's thread, and then approve it.
    if (this.needsOthers && (thread.user ?? principal.user) !== principal.user) {
      const message =
        "Under agent.protocols.policy.approvers: others, only a thread's owner steers it.";
      throw new TenonError("forbidden", message);
    }
    return this.runtime.steer(thread.id, message, {
      secrets: secretsOf(principal, thread, secrets),
    });
  }

  async submit(job: Job): Promise<Accepted> {
    return { threadId: job.threadId, after: await this.queue.submit(job) };
  }

  /** Whether the thread is this agent's, whoever owns it. */
  serves(thread: ThreadInfo): boolean {
    return thread.tags.includes(this.tag) || this.isLocal(thread);
  }

  /** The run goes on as its owner's: it takes nothing of the approver but the name in the decision. */
  private decideForOwner({ secrets = {}, ...job }: Job): Promise<Accepted> {
    if (Object.keys(secrets).length === 0) return this.submit(job);
    throw new TenonError(
      "forbidden",
      "Only a thread's owner gives its run secrets. Decide without them.",
    );
  }

  /** The index names the owner. An operator also has the threads begun without a server. */
  private mayUse({ user, role }: Principal, thread: ThreadInfo): boolean {
    const isTagged = thread.tags.includes(this.ownerTag(user));
    if (role === "operator" && (isTagged || this.isLocal(thread))) return true;
    return thread.user === undefined ? isTagged : thread.user === user && this.serves(thread);
  }

  private isLocal({ agent, tags }: ThreadInfo): boolean {
    return agent === this.settings.name && !tags.some(isServerTag);
  }

  private tagsFor(principal: Principal, thread?: ThreadInfo): string[] {
    const users = [thread?.user ?? principal.user, principal.user].map((user) =>
      this.ownerTag(user),
    );
    return [...new Set([...(thread?.tags ?? []), this.tag, ...users])];
  }

  private ownerTag(user: string): string {
    return `${this.tag}/${user}`;
  }
}
