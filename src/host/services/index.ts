import { invalidArgument } from "../../base/errors.js";
import type { Invocation } from "../../extensions.js";
import type { Holder } from "../../policy/index.js";
import type { Services } from "../../sdk/services.js";
import type { HostContext } from "../context.js";
import type { Candidate } from "../discover/candidates.js";
import { createServiceFlow, withMarks } from "../flow/services.js";
import { createGate, type Gate } from "../gate/index.js";
import { adapterStorage, readableBy, secretTest } from "../load/foreign.js";
import { type HostApi, loggerOf } from "../program.js";
import { threadOfSchedule } from "../registry/schedules.js";
import { forReplay, noNetworkInReplay, withPermissions } from "./checks.js";
import { type CallScope, createServiceContext, type ServiceOptions } from "./context.js";
import { currentCall } from "./current-call.js";
import { envFilesOf } from "./env-files.js";
import { createFetch } from "./fetch.js";
import { createFiles } from "./files.js";
import { keptFolderOf } from "./kept.js";
import { ownFolderOf } from "./own-folder.js";
import { createShell } from "./shell.js";
import type { HostServices } from "./table.js";

type SystemServices = Pick<Services, "policy" | "fs" | "fetch" | "connect" | "shell"> &
  Pick<Gate, "request">;

/** The host's side of one plugin's `ctx`. Everything here acts in that plugin's name. */
export function createHostApi(
  candidate: Candidate,
  holder: Holder,
  unloaded: AbortSignal,
  host: HostContext,
): Omit<HostApi, "offerTools"> {
  const { options, policy, catalog, holdersOf } = host;
  const { name } = holder;
  const { storage, trust, found, startsInReplay } = candidate;
  const { publish, network } = options;
  const { workspace } = options.policy;

  const current = (): CallScope | undefined => {
    const invocation = currentCall(name);
    if (!invocation) return undefined;
    const { active, approved, call } = invocation;
    const actingFor = holdersOf(invocation.actingFor);
    // Code that was given up on stays stopped. Work left behind by a call that ended well goes on.
    if (active || call.signal.aborted)
      return { signal: call.signal, actingFor, approved, invocation };
    return { signal: unloaded, actingFor, approved: [], invocation };
  };
  const inThread = async (): Promise<Invocation> => {
    const invocation = currentCall(name) ?? threadOfSchedule(holder);
    if (invocation) return invocation;
    throw invalidArgument(
      "A model call is counted against a thread, so make it from a tool, hook, subagent, command or schedule.",
    );
  };
  const isSecret = secretTest(options);

  const dataDir = options.dataDir(storage);
  const ownCode = found?.format ? readableBy(candidate, found, options) : candidate.ownCode;
  const folder = ownFolderOf(candidate, options);
  const own = ownCode && { read: ownCode, dataDir, memoryMb: options.plugins.memory_mb, folder };
  const isAdapter = own !== undefined && trust !== "built-in";
  const emit: HostApi["emit"] = async (event) => {
    if (!(await currentCall(name)?.emit(event))) publish(event);
  };
  const context = { policy, holder, workspace, unloaded, current, isSecret, own, network, emit };

  const flow = createServiceFlow(host, candidate, holder);
  const keptIn: ServiceOptions["keptIn"] = (actingFor) =>
    keptFolderOf(candidate, actingFor, options);
  const envFiles = async (): Promise<string[]> => {
    const threadId = trust === "built-in" && currentCall(name)?.call.rootThreadId;
    return threadId ? envFilesOf(threadId, host) : [];
  };

  const { request, ...system } = createSystemServices({ ...context, flow, keptIn, envFiles });
  const implemented: HostServices = {
    ...system,
    ...options.storage(isAdapter ? adapterStorage(storage) : storage, trust),
    catalog,
    models: {
      generate: async (request) => (await inThread()).generate(request),
      embed: async ({ role = "embedding", values }) => (await inThread()).embed(role, values),
    },
    async emitProgress(message, amount) {
      const summary = String(message);
      const numbers = amount && { done: Number(amount.done), total: Number(amount.total) };
      const data = { plugin: name, message: summary, ...numbers };
      const event = { type: "tenon.progress", data, summary };
      const invocation = currentCall(name);
      if (invocation?.active) invocation.show(event);
      else publish(event);
    },
  };
  const traits = { isEnforced: policy.flow !== "allow", hasPrograms: own !== undefined };
  const marking = withMarks(implemented, flow, traits);
  const services = withPermissions(marking, (permission) => policy.holds(holder, permission));
  const isReplay = options.isReplay && !startsInReplay;

  return {
    workspace,
    dataDir,
    approvers: options.approvers,
    logger: loggerOf((level, message, data) => options.logger[level](`${name}: ${message}`, data)),
    services: isReplay ? forReplay(services) : services,
    request: isReplay ? noNetworkInReplay : request,
    emit,
  };
}

/** The services through which one plugin reaches the computer and the network. */
export function createSystemServices(options: ServiceOptions): SystemServices {
  const context = createServiceContext(options);
  const gate = createGate(context);
  return {
    policy: { check: (permission) => context.check(permission) },
    fs: createFiles(context),
    fetch: createFetch(gate, context),
    // An HTTP proxy is for the web: a database on another port is reached directly.
    connect: ({ host, port }) =>
      gate.connect({ host, port, protocol: port === 443 ? "https:" : undefined }),
    request: gate.request,
    shell: createShell(context),
  };
}
