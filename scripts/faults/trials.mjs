// Each trial gives what it did, and the problems that it found.
import { setTimeout as sleep } from "node:timers/promises";
import { BAD_REPLIES } from "./model.mjs";
import { withSite } from "./site.mjs";

const range = (length) => Array.from({ length }, (_, index) => index);
const unless = (holds, problem) => (holds ? [] : [problem]);

/** The quick form stops a thread at each point in one process, and kills that once. */
function kills({ persistence }, quick) {
  return withSite({ persistence }, async ({ run, judge }) => {
    const [whole] = await run({ threads: ["whole"] });
    const problems = judge([whole]);
    if (problems.length > 0) return ["no fault", problems];
    const points = range(whole.points).map((index) => [`point-${index + 1}-`, index + 1]);
    const lengths = new Set();
    for (const batch of quick ? [points] : points.map((point) => [point])) {
      const stopAt = Object.fromEntries(batch);
      const threads = Object.keys(stopAt);
      const ending = await run({ threads, stopAt });
      problems.push(...unless(ending === "killed", `${threads[0]}: the process was not killed`));
      const reports = await run({ threads });
      for (const { found } of reports) lengths.add(found?.length);
      problems.push(...judge(reports));
    }
    problems.push(...unless(lengths.size > 20, "the kills missed most of the run"));
    return [`${points.length} points, which left logs of ${lengths.size} lengths`, problems];
  });
}

async function fullDisk({ persistence, runOutOfSpace }, quick) {
  const levels = quick ? [2] : range(6);
  const problems = [];
  for (const level of levels) {
    await withSite({ persistence }, async (site) => {
      const job = { threads: [`full-${level}`] };
      const [{ error }] = await runOutOfSpace(site, job, level);
      const isClear = error?.code === "store_failed" && /space/.test(error.message);
      problems.push(...unless(isClear, `${job.threads}: the error was ${error?.message}`));
      problems.push(...site.judge(await site.run(job)));
    });
  }
  return [`at ${levels.length} of the run's writes`, problems];
}

/** A short lock is waited for. One that outlasts the store's patience ends the run, for now. */
async function locked({ persistence, lock }, quick) {
  const problems = [];
  for (const isLong of quick ? [false] : [false, true]) {
    let site;
    let unlock;
    const meanwhile = async () => {
      unlock = await lock(site);
      if (!isLong) void sleep(500).then(unlock);
    };
    await withSite({ persistence, meanwhile }, async (given) => {
      site = given;
      const job = { threads: [isLong ? "long-lock" : "short-lock"] };
      let reports = await site.run(job);
      problems.push(...unless(unlock, "the store was never locked"));
      if (isLong) {
        await unlock();
        const { message } = reports[0].error ?? {};
        problems.push(...unless(/holds a lock/.test(message), `the error was ${message}`));
        reports = await site.run(job);
      }
      problems.push(...site.judge(reports));
    });
  }
  return [quick ? "for a moment" : "for a moment, and until the run gave up", problems];
}

function twoProcesses({ persistence }) {
  const job = { threads: ["shared"] };
  let site;
  let second;
  const meanwhile = async () => {
    [second] = await site.run(job);
  };
  return withSite({ persistence, meanwhile }, async (given) => {
    site = given;
    const problems = site.judge(await site.run(job));
    problems.push(...unless(second?.error?.code === "thread_busy", "the second was let in"));
    return ["on one thread", problems];
  });
}

function badProvider({ persistence }) {
  return withSite({ persistence, agent: { model_timeout: 3 } }, async ({ run, judge, model }) => {
    const threads = Object.keys(BAD_REPLIES);
    const problems = judge(await run({ threads }));
    problems.push(...unless(model.struck.size === threads.length, "a bad reply was not sent"));
    return [`${threads.length} kinds of bad reply`, problems];
  });
}

export const TRIALS = {
  kill: kills,
  disk: fullDisk,
  lock: locked,
  rival: twoProcesses,
  provider: badProvider,
};
