// A process that takes threads to their end as an application would, and prints how each stands.
import { appendFileSync } from "node:fs";
import { createRuntime } from "tenon-agent";
import shop from "./shop.mjs";
import { layTripwire } from "./tripwire.mjs";

const MOST_RUNS = 12;
const { threads, stopAt = {} } = JSON.parse(process.argv[2]);

const left = new Set(threads);
let hasStopped = false;
function leave(thread) {
  left.delete(thread);
  if (hasStopped && left.size === 0) process.kill(process.pid, "SIGKILL");
}
const runtime = await createRuntime({ plugins: [shop] });
const passed = layTripwire(runtime, stopAt, (thread) => {
  hasStopped = true;
  leave(thread);
});

async function logOf(thread) {
  const known = (await runtime.threads.list({ idPrefix: thread })).some(({ id }) => id === thread);
  return known ? runtime.threads.events(thread) : [];
}

async function watch(thread, run) {
  for await (const { type, seq } of run) {
    if (/\.(delta|model\.started|progress)$/.test(type)) continue;
    appendFileSync("shown", `${JSON.stringify({ thread, seq, type })}\n`);
  }
  return run.result;
}

async function finish(thread, found) {
  // A message that was never stored was never acknowledged, so its sender sends it again.
  let run = found.some(({ type }) => type === "tenon.message.user")
    ? runtime.resume(thread)
    : runtime.run(`Shop for <<${thread}>>`, { threadId: thread });
  for (let count = 1; ; count++) {
    const result = await watch(thread, run);
    if (result.status === "done" || count === MOST_RUNS) return result;
    const [item] = result.pending;
    if (!item) run = runtime.resume(thread);
    else if (item.kind === "approval") run = runtime.approve(item.id);
    else run = runtime.answer(item.id, "small");
  }
}

async function report(thread) {
  try {
    const found = await logOf(thread);
    const result = await finish(thread, found);
    const [log, info] = [await logOf(thread), await runtime.threads.get(thread)];
    return { thread, found, result, log, info, points: passed[thread] };
  } catch (error) {
    return { thread, error: { code: error.code, message: error.message } };
  } finally {
    leave(thread);
  }
}

const reports = await Promise.all(threads.map(report));
await runtime.close();
console.log(JSON.stringify(reports));
