// The entry point of a workflow's process. The `vm` context only gives the script its globals: it is
// the process that is confined, and the host that checks.
import { Socket } from "node:net";
import { setImmediate as nextTurn } from "node:timers/promises";
import { format } from "node:util";
import { compileFunction, createContext, runInContext } from "node:vm";
import { type Handler, Wire } from "../../../sandbox/wire/index.js";
import { WIRE } from "../protocol.js";
import type { Request, Result, Start, Turn } from "./protocol.js";

type Stage = (previous: unknown, item: unknown, index: number) => unknown;

/** A script that starts over must take the same course. */
const WITHOUT_CHANCE = `{
  const refuse = (what) => {
    throw new Error(what + " would differ when the workflow resumes. Pass the value in args.");
  };
  Math.random = () => refuse("Math.random()");
  Date.now = () => refuse("Date.now()");
  Date = new Proxy(Date, {
    apply: () => refuse("Date()"),
    construct: (real, args, target) =>
      args.length ? Reflect.construct(real, args, target) : refuse("new Date()"),
  });
}`;

const waiting: (((result: Result) => void) | undefined)[] = [];
let turn: Turn = { requests: [], lines: [], problems: [] };
let scripts: Start["scripts"] = [];
let spent = 0;

function request(asked: Request, settle: (result: Result) => void): number {
  turn.requests.push(JSON.parse(JSON.stringify(asked)));
  return waiting.push(settle);
}

const log = (...parts: unknown[]): void => void turn.lines.push(format(...parts));

async function orNull(work: () => unknown): Promise<unknown> {
  try {
    return await work();
  } catch (error) {
    turn.problems.push(describe(error));
    return null;
  }
}

const context = createContext({
  agent: (prompt: unknown, options: unknown) =>
    new Promise((resolve, reject) =>
      request({ prompt, options: options ?? {} }, ({ value, error }) =>
        error === undefined ? resolve(own(value)) : reject(new Error(error)),
      ),
    ),
  async parallel(tasks: (() => unknown)[]) {
    if (!tasks.every((task) => typeof task === "function"))
      throw new TypeError("parallel() takes functions. Write each as () => agent(…).");
    return Promise.all(tasks.map(orNull));
  },
  pipeline: (items: unknown[], ...stages: Stage[]) =>
    Promise.all(
      items.map((item, index) =>
        orNull(async () => {
          let value = await item;
          for (const stage of stages) if (value !== null) value = await stage(value, item, index);
          return value;
        }),
      ),
    ),
  workflow: async (name: string, args: unknown) => run(name, args),
  phase: log,
  log,
  console: { log, info: log, warn: log, error: log, debug: log },
  budget: { total: null, spent: () => spent, remaining: () => Number.POSITIVE_INFINITY },
  setTimeout: (fn: (...args: unknown[]) => void, ms: unknown, ...args: unknown[]) =>
    request({ sleep: Math.min(Math.max(Number(ms) || 0, 0), 2 ** 31 - 1) }, () => fn(...args)),
  clearTimeout(timer: number) {
    if (waiting[timer - 1]) waiting[timer - 1] = undefined;
  },
  structuredClone,
});
runInContext(WITHOUT_CHANCE, context);
const parseInContext: (json: string) => unknown = runInContext("JSON.parse", context);

/** A copy that is `instanceof` the script's own `Array` or `Object`. */
function own(value: unknown): unknown {
  return value === undefined ? value : parseInContext(JSON.stringify(value));
}

function run(name: string, args: unknown): unknown {
  const script = scripts.find((one) => one.name === name || one.name.endsWith(`:${name}`));
  if (!script)
    throw new Error(`workflow() runs those of the same plugin, and ${format(name)} is none.`);
  const code = `"use strict"; return (async () => { ${script.body}\n})();`;
  return compileFunction(code, ["args"], { parsingContext: context, filename: script.file })(args);
}

/** With the line of the script that threw. */
function describe(error: unknown): string {
  const { message = format(error), stack = "" } = Object(error);
  const places = String(stack).matchAll(/^ +at (?:.*\()?(.+):(\d+):\d+\)?$/gm);
  const place = [...places].find(([, path]) => scripts.some(({ file }) => file === path));
  return place ? `${message} (${place[1]}:${place[2]})` : String(message);
}

function fail(error: unknown): void {
  turn.end ??= { text: describe(error), isError: true };
}

async function begin(start: Start): Promise<void> {
  scripts = start.scripts;
  const value = await run(start.name, own(start.args));
  const text = typeof value === "string" ? value : (JSON.stringify(value) ?? "");
  turn.end ??= { text, isError: false };
}

function resume(result: Result): void {
  spent = result.spent;
  waiting[result.id]?.(result);
}

function asTurn<Given>(act: (given: Given) => unknown): Handler {
  return async (given: Given) => {
    void (async () => act(given))().catch(fail);
    // By then, every promise that can settle has settled.
    await nextTurn();
    const done = turn;
    turn = { requests: [], lines: [], problems: [] };
    return done;
  };
}

// The script may yet await the promise, after its next result.
process.on("unhandledRejection", () => {});

new Wire(
  new Socket({ fd: WIRE }).on("close", () => process.exit()),
  {
    side: "guest",
    handlers: new Map([
      ["start", asTurn(begin)],
      ["resume", asTurn(resume)],
    ]),
    onFault: () => process.exit(1),
  },
);
