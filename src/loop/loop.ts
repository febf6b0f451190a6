import type { Schema } from "../base/schema.js";
import { OUTPUT_RETRIES, outputCorrection, parseOutput } from "../base/typed-output.js";
import { type Draft, entry } from "../log/events.js";
import { userMessage } from "../log/messages.js";
import type { Step } from "../log/thread.js";
import { closeLooseEnds } from "./calls/close.js";
import { settleCalls } from "./calls/dispatch.js";
import { runHooks } from "./hooks/run-hooks.js";
import { callModel } from "./model/call-model.js";
import { answerFault, FILTERED } from "./model/reply/faults.js";
import { type Ending, failed } from "./run-thread.js";
import { type Scope, throwIfStopped } from "./scope.js";
import { takeSteering } from "./steering.js";

const MOST_CONTINUATIONS = 8;

/**
 * The one agent loop. It keeps nothing of its own: each turn reads where the thread stands and does
 * the next thing, so a resumed run is no different from one that was never cut off.
 */
export async function agentLoop(scope: Scope, output?: Schema): Promise<Ending> {
  const { thread } = scope;
  for (;;) {
    scope.signal.throwIfAborted();
    throwIfStopped(scope);
    const { step } = thread;
    if (thread.openCalls().length > 0) {
      await settleCalls(scope);
    } else if (step?.direct) {
      return { status: "done" };
    } else if (step && !step.ended) {
      await endStep(scope);
    } else if (step?.fault && !(await fitsOutput(step, output))) {
      const ending = await answerFault(scope, step.fault, step.finishReason);
      if (ending) return ending;
      await askAgent(scope);
    } else if (step?.answer !== undefined) {
      const ending = await tryToFinish(scope, step, step.answer, output);
      if (ending && !(await takeSteering(scope, "answer"))) return ending;
    } else {
      await askAgent(scope);
    }
  }
}

async function askAgent(scope: Scope): Promise<void> {
  const { thread, agent } = scope;
  await takeSteering(scope, "step");
  // A resumed thread may end in an answer that was not accepted, and providers need a user's turn.
  if (thread.messages.at(-1)?.role === "assistant") {
    scope.journal.add(entry(thread, "tenon.message.context", { message: userMessage("Go on.") }));
  }
  await callModel(scope, {
    purpose: "agent",
    // A hook must not find the child that it started for this step in a run that has ended.
    key: `${thread.ends}.${thread.steps + 1}`,
    role: agent.role,
    system: agent.system(),
    messages: () => thread.messages,
    tools: agent.tools().map((tool) => tool.info),
  });
}

async function endStep(scope: Scope): Promise<void> {
  const { thread, journal } = scope;
  const step = thread.steps;
  const draft: Draft = [];
  await runHooks(scope, "stepEnd", { step }, { key: `${step}`, draft });
  closeLooseEnds(scope, "the call that started it has ended");
  journal.add(...draft, entry(thread, "tenon.step.ended", { step }));
}

/** The JSON that the caller asked for is an answer, however much it looks like a call. */
async function fitsOutput({ answer }: Step, output?: Schema): Promise<boolean> {
  if (!answer || !output) return false;
  return !(await parseOutput(answer, output)).problem;
}

/** Returns the ending, or nothing when the answer was sent back to the model. */
async function tryToFinish(
  scope: Scope,
  step: Step,
  answer: string,
  output?: Schema,
): Promise<Ending | undefined> {
  const { thread, journal } = scope;
  if (step.calls.length === 0 && step.finishReason === "length") {
    const reason = "The answer was cut off at the limit on output tokens.";
    return { status: "limit", text: answer, reason };
  }
  if (step.finishReason === "content-filter") {
    return failed("model_failed", FILTERED);
  }

  if (step.calls.length === 0 && !answer.trim()) {
    if (thread.sentBack.output >= OUTPUT_RETRIES) {
      return failed("model_failed", "The model keeps giving an empty answer. Try another model.");
    }
    const message = userMessage("Your answer was empty. Go on, or give your answer.");
    await journal.commit(entry(thread, "tenon.message.context", { message, cause: "output" }));
    return undefined;
  }

  const problem = output && (await parseOutput(answer, output)).problem;
  if (problem) {
    if (thread.sentBack.output >= OUTPUT_RETRIES) {
      return failed("output_invalid", `The answer does not fit the output schema: ${problem}`);
    }
    const message = userMessage(outputCorrection(problem));
    await journal.commit(entry(thread, "tenon.message.context", { message, cause: "output" }));
    return undefined;
  }

  const draft: Draft = [];
  const chain = await runHooks(
    scope,
    "beforeFinish",
    { answer },
    { key: `${thread.steps}`, draft },
  );
  journal.add(...draft);
  throwIfStopped(scope);
  if (chain.changes.length === 0) return { status: "done", text: answer };

  const plugin = chain.changes.map((change) => change.plugin).join(", ");
  const objection = chain.changes.map(({ change }) => change.continue).join("\n\n");
  const count = scope.countsAllContinuations
    ? thread.sentBack.continue
    : thread.continuationsInARow;
  if (count >= MOST_CONTINUATIONS) {
    const reason = `${plugin} sent the answer back ${MOST_CONTINUATIONS} times in a row, and still objects: ${objection}`;
    return { status: "limit", text: answer, reason };
  }
  const message = userMessage(objection);
  await journal.commit(
    entry(thread, "tenon.message.context", { message, plugin, cause: "continue" }),
  );
  return undefined;
}
