import { existsSync, readFileSync, statSync } from "node:fs";
import { z } from "zod";
import { attempt, invalidArgument, messageOf } from "../base/errors.js";
import { decode } from "../base/syntax/decode.js";
import { EVENTS } from "../log/event-table.js";
import { known } from "../log/events.js";
import { fileIdsIn } from "../log/files.js";
import type { FileStore } from "../loop/files.js";
import type { TenonEvent } from "../sdk/events.js";
import type { Threads } from "./runtime.js";
import { withThreads } from "./threads.js";

const envelope = z.object({
  seq: z.int(),
  type: z.string(),
  threadId: z.string(),
  time: z.iso.datetime(),
  data: z.record(z.string(), z.unknown()),
  summary: z.string(),
});

/** After its events, an export has a line for each file of the thread. `data` is base64. */
const fileLine = z.object({
  type: z.literal("tenon.file"),
  id: z.string(),
  mediaType: z.string(),
  data: z.string(),
});

type FileLine = z.output<typeof fileLine>;

const exportLine = z.union([envelope, fileLine]);

const ADVICE = 'Use what "tenon threads export" prints.';

/** The log of a thread in the agent's store, in a file that `tenon threads export` wrote, or in a list. */
export async function recordedEvents(
  thread: string | readonly TenonEvent[],
  config?: string | Record<string, unknown>,
): Promise<readonly TenonEvent[]> {
  if (Array.isArray(thread)) {
    const events = thread.map((event, index) => checkData(event, `Event ${index + 1} is`));
    return checkWhole(events, "The list of events");
  }
  const name = String(thread);
  if (isFile(name)) return checkWhole(readExport(name).events, name);
  if (/\.jsonl?$/.test(name))
    throw invalidArgument(`The file ${name} does not exist. Check the path.`);
  const events = await withThreads(config, (threads) => threads.events(name));
  return checkWhole(events, `Thread ${name}`);
}

/** The files of the same thread. They are read only if a hook asks for one. */
export function recordedFiles(
  thread: string | readonly TenonEvent[],
  config?: string | Record<string, unknown>,
): FileStore | undefined {
  if (typeof thread !== "string") return undefined;
  if (!isFile(thread))
    return { get: async (id) => (await withThreads(config, (all) => all.file(thread, id))).data };
  let files: FileLine[] | undefined;
  return {
    async get(id) {
      files ??= readExport(thread).files;
      const line = files.find((file) => file.id === id);
      return line && new Uint8Array(Buffer.from(line.data, "base64"));
    },
  };
}

/** The lines of a thread's export. */
export async function* exportThread(
  threads: Pick<Threads, "events" | "file">,
  id: string,
): AsyncGenerator<TenonEvent | FileLine> {
  const events = await threads.events(id);
  yield* events;
  for (const fileId of fileIdsIn(events)) {
    const { mediaType, data } = await threads.file(id, fileId);
    yield { type: "tenon.file", id: fileId, mediaType, data: Buffer.from(data).toString("base64") };
  }
}

function isFile(name: string): boolean {
  return existsSync(name) && statSync(name).isFile();
}

/** A run's stream of events looks much like a log, and lacks the bookkeeping. */
function checkWhole(events: TenonEvent[], what: string): TenonEvent[] {
  const gap = events.findIndex(({ seq }, index) => seq !== index + 1);
  const first = events.find(({ type }) => type !== "tenon.thread.forked");
  if (gap < 0 && first?.type === "tenon.run.started") return events;
  const problem = gap < 0 ? "holds no run" : `is not a whole log: entry ${gap + 1} is missing`;
  throw invalidArgument(`${what} ${problem}. ${ADVICE}`);
}

/** An event that is not one of Tenon's own, such as a plugin's, may hold any data. */
function checkData(event: TenonEvent, where: string): TenonEvent {
  if (!Object.hasOwn(EVENTS, event.type) || known(event) === event) return event;
  const message = `${where} not a valid ${event.type} event: a field is missing or wrong. ${ADVICE}`;
  throw invalidArgument(message);
}

function readExport(file: string): { events: TenonEvent[]; files: FileLine[] } {
  const events: TenonEvent[] = [];
  const files: FileLine[] = [];
  for (const [index, text] of textOf(file).split("\n").entries()) {
    if (!text.trim()) continue;
    const where = `${file}:${index + 1} `;
    const line = attempt(() => exportLine.parse(JSON.parse(text)));
    if (!line) throw invalidArgument(`${where} not an event. ${ADVICE}`);
    if ("seq" in line) events.push(checkData(line as TenonEvent, where));
    else files.push(line);
  }
  return { events, files };
}

function textOf(file: string): string {
  try {
    return decode(readFileSync(file));
  } catch (error) {
    throw invalidArgument(`${file} cannot be read: ${messageOf(error)}`);
  }
}
