// The entry point of a confined plugin's process. The plugin can tamper with all that runs here,
// so none of it is a check: the host checks.
import { writeSync } from "node:fs";
import { Socket } from "node:net";
import { inspect } from "node:util";
import { freeze, isRecord } from "../../../base/json.js";
import { type Cancellation, type Handler, Wire } from "../../../sandbox/wire/index.js";
import { importBundle } from "../../load/import/import-bundle.js";
import { Instance } from "../../load/instance/index.js";
import { Mirror, toDelta } from "../delta.js";
import { ProgressWriter, WITHDRAWN } from "../progress.js";
import {
  FATAL_PREFIX,
  LOGGED_CALLS,
  OUT_OF_MEMORY,
  PROGRESS,
  type Requests,
  WIRE,
} from "../protocol.js";
import { Calls } from "./call.js";
import { HostConnection } from "./connection.js";
import { explainRefusedSockets, redirectHttp } from "./http.js";
import { GuestModels } from "./models.js";
import { remoteHost, remoteServices } from "./services.js";

type Handlers = {
  [Method in keyof Requests]: (params: Requests[Method], cancellation: Cancellation) => unknown;
};

let plugin: Instance;
const requests = new Mirror();
const progress = new ProgressWriter(PROGRESS);
/** What the plugin sets off as it loads is no user's doing. */
const loading = <T>(work: () => T): Promise<T> => progress.during({ call: 0, user: 0 }, work);
const models = new GuestModels(() => plugin);

const handlers: Handlers = {
  async import({ bundle, ...entry }) {
    plugin = new Instance(await loading(() => importBundle(bundle, entry)));
    return plugin.manifest;
  },
  configure: (params) => plugin.configure(params),
  start: (places) => loading(() => plugin.start(remoteHost(host, services, places))),
  migrate: ({ from }) => plugin.migrate(from),
  call({ mark, method, params }, cancellation) {
    if (progress.begin(mark))
      return progress.during(mark, () => handlers[method](params as never, cancellation));
    // The host takes these lists to have arrived, whatever became of the call.
    if (method === "runHook") receiveLists(params as Requests["runHook"]);
    throw Object.assign(new Error("The call was taken back."), { code: WITHDRAWN });
  },
  checkTool: ({ tool, args }) => plugin.checkTool(tool, args),
  run: ({ method, args, call }, cancellation) =>
    calls.run(call, cancellation, (made) => plugin[method](...(args as [never, never]), made)),
  runHook,
  buildSubagent: ({ name, role, config }) => plugin.buildSubagent(name, role, config),
  runSchedule: ({ name }, { signal }) => plugin.runSchedule(name, signal),
  runStep: ({ step, id }) => calls.runStep(step, id),
  languageModel: async (address) => void (await models.get("languageModel", address)),
  startStream: (request) => models.start(request),
  readStream: ({ stream }) => models.read(stream),
  closeStream: ({ stream }) => models.close(stream),
  embeddingModel: async (address) =>
    (await models.get("embeddingModel", address)).maxEmbeddingsPerCall,
  async embed({ values, ...address }, { signal: abortSignal }) {
    const model = await models.get("embeddingModel", address);
    const { embeddings, usage } = await model.doEmbed({ values, abortSignal });
    // Local models give typed arrays, which JSON would turn into objects.
    return { embeddings: embeddings.map((vector) => Array.from(vector)), usage };
  },
  healthCheck: () => plugin.healthCheck(),
  onDelete: (deleted) => plugin.onDelete(deleted),
  ping: () => "pong",
  stop: () => plugin?.stop(),
};

function receiveLists({ lists }: Requests["runHook"]): [string, readonly unknown[]][] {
  return Object.entries(lists).map(([field, update]) => [field, requests.receive(update)]);
}

async function runHook(request: Requests["runHook"], cancellation: Cancellation): Promise<unknown> {
  const { name, input, call } = request;
  const given = receiveLists(request);
  const whole = freeze({ ...input, ...Object.fromEntries(given) });
  const returned = await calls.run(call, cancellation, (made) => plugin.runHook(name, whole, made));
  if (!isRecord(returned)) return { returned };
  const rest = { ...returned };
  const deltas: Record<string, unknown> = {};
  for (const [field, list] of given) {
    if (!Array.isArray(rest[field])) continue;
    deltas[field] = toDelta(list, rest[field]);
    delete rest[field];
  }
  // JSON drops what is undefined, and the host would then miss a mistyped key, or miss an output.
  const unset = Object.keys(rest).filter((field) => rest[field] === undefined);
  if (isRecord(rest.result) && "output" in rest.result)
    rest.result = { ...rest.result, output: rest.result.output ?? null };
  return { returned: rest, deltas, unset };
}

// Else what a busy plugin prints piles up in its memory, and is lost when it dies.
for (const stream of [process.stdout, process.stderr]) {
  Reflect.get(stream, "_handle")?.setBlocking?.(true);
}

const socket = new Socket({ fd: WIRE }).on("close", () => process.exit());
const wire = new Wire(socket, {
  side: "guest",
  handlers: new Map(
    Object.entries(handlers).map(([method, handler]) => [method, watched(handler)]),
  ),
  together: LOGGED_CALLS,
  onFault: () => process.exit(1),
});
const host = new HostConnection(wire);
const calls = new Calls(host);
const services = remoteServices(host);
globalThis.fetch = services.fetch;
redirectHttp(host);
explainRefusedSockets();

// Node would print the same, but the host needs to know where the report starts.
process.on("uncaughtException", (error, origin) => {
  const what =
    origin === "unhandledRejection"
      ? "a promise was rejected and not handled"
      : "an error was not caught";
  die(isOutOfMemory(error) ? OUT_OF_MEMORY : `${what}: ${inspect(error).slice(0, 2000)}`);
});

/** A buffer that does not fit only throws, and would leave the process too full to be of use. */
function watched(handler: Handler): Handler {
  return async (params, cancellation) => {
    try {
      return await handler(params, cancellation);
    } catch (error) {
      if (isOutOfMemory(error)) die(OUT_OF_MEMORY);
      throw withCure(error);
    }
  };
}

/** Node says only "Access to this API has been restricted". */
function withCure(error: unknown): unknown {
  if (!isRecord(error) || error.code !== "ERR_ACCESS_DENIED") return error;
  const what = error.resource ? ` (${error.resource})` : "";
  error.message = `Access is restricted${what}: a confined plugin reaches files and programs through ctx.services alone. To run it unconfined, set its plugins.trust to "trusted".`;
  return error;
}

function isOutOfMemory(error: unknown): boolean {
  return (
    error instanceof Error &&
    /^(Array buffer allocation failed|Failed to allocate memory)/.test(error.message)
  );
}

function die(report: string): never {
  progress.note();
  writeSync(2, `\n${FATAL_PREFIX}${report.replaceAll("\n", "\0")}\n`);
  process.exit(1);
}
