import { TenonError } from "../../base/errors.js";
import type { Invocation, PluginEvent } from "../../extensions.js";
import type { Holder, Policy, RequestDetails, Requester } from "../../policy/index.js";
import type { Verdict } from "../../sdk/services.js";
import type { Mark } from "../../sdk/tool.js";
import type { Network } from "../gate/network.js";
import type { OwnFolder } from "./own-folder.js";

/** The tool or hook call during which a service is used. */
export interface CallScope {
  signal: AbortSignal;
  actingFor: readonly Holder[];
  /** The permissions that a person approved for this call. */
  approved: readonly string[] | "all";
  /** The loop's side of the call. It may be over by now. */
  invocation?: Invocation;
}

/** The flow rule, as one plugin's services meet it. */
export interface ServiceFlow {
  /** Marks the thread for which the service is used. `what` is a path, a host or a command. */
  mark(mark: Mark, what: string): void;
  /** Throws `permission_denied` if data may not go to `host:port`, or with `*`, to every host. */
  check(host: string): void;
  /** Has an open connection closed once no more may be sent on it. Returns what forgets it. */
  keep(host: string, close: (reason: Error) => void): () => void;
  /** Tells of a command, which may outlive its run. */
  whileRunning(line: string, ended: Promise<unknown>): void;
  /** The same services, for the connections of a command. */
  ofCommand(): ServiceFlow;
}

export interface ServiceOptions {
  policy: Policy;
  holder: Holder;
  workspace: string;
  unloaded: AbortSignal;
  current: () => CallScope | undefined;
  /** Whether commands must not see a variable. */
  isSecret: (name: string, value: string) => boolean;
  /** Set when the plugin's commands are its own code, and so need no `shell` permission. */
  own?: {
    read: readonly string[];
    dataDir: string;
    memoryMb: number;
    folder?: OwnFolder | undefined;
  };
  /** Where the home and /tmp of a program that starts now are kept. Without it, they do not last. */
  keptIn?: (actingFor: readonly Holder[]) => string;
  /** Shell code to run before a confined command line of the current call. */
  envFiles?: () => Promise<string[]>;
  network?: Network | undefined;
  /** Missing where no thread is served, as in a login. */
  flow?: ServiceFlow | undefined;
  /** Stores an event in the current call's thread. Outside a call, it belongs to no thread. */
  emit?: (event: PluginEvent) => Promise<void>;
}

/** How one plugin's services ask the policy. */
export interface ServiceContext extends ServiceOptions {
  /** The verdict for the current call, with its approvals counted. */
  check(permission: string, details?: RequestDetails): Promise<Verdict>;
  /** Throws `permission_denied` unless allowed, and the signal's reason once the call is over. */
  require(permission: string, details?: RequestDetails): Promise<void>;
  /** A quick test, for the current call, of many paths whose links are already resolved. */
  permits(access: "fs:read" | "fs:write"): (path: string) => boolean;
  /** The current call's signal, or else the plugin's. */
  signal(): AbortSignal;
  who(): Required<Requester>;
}

export function createServiceContext(options: ServiceOptions): ServiceContext {
  const { policy, holder, current, unloaded } = options;
  const signal: ServiceContext["signal"] = () => current()?.signal ?? unloaded;
  const who: ServiceContext["who"] = () => ({
    owner: holder,
    actingFor: current()?.actingFor ?? [],
  });
  // Outside a call, as in a provider, nobody can be asked. A host granted by name is the approval.
  const named = holder.vouched.filter((text) => /^net:(?!\*(:|$))/.test(text));
  const check: ServiceContext["check"] = (permission, details) =>
    policy.decide(permission, who(), { ...details, approved: current()?.approved ?? named });

  const require: ServiceContext["require"] = async (permission, details) => {
    const call = signal();
    const verdict = await check(permission, details);
    call.throwIfAborted();
    if (verdict.decision === "allow") return;
    const unasked =
      !current() && permission.startsWith("net:")
        ? `\nNobody can be asked outside a call. To allow it, add to the config:\n  plugins.grants.${holder.name}: ["${permission}"]`
        : `\nNobody approved that for this call. A person is asked only about what a tool lists in its "permissions".`;
    throw new TenonError(
      "permission_denied",
      verdict.reason + (verdict.decision === "ask" ? unasked : ""),
    );
  };

  const permits: ServiceContext["permits"] = (access) =>
    policy.permits(access, who(), current()?.approved);

  return { ...options, check, require, permits, signal, who };
}
