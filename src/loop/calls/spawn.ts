import { untilAborted } from "../../base/deadline.js";
import { invalidArgument, TenonError } from "../../base/errors.js";
import { suggest } from "../../base/names.js";
import { outputInstruction } from "../../base/typed-output.js";
import type {
  BuiltSubagent,
  RegisteredSubagent,
  RegisteredTool,
  SpawnOptions,
} from "../../extensions.js";
import type { Draft } from "../../log/events.js";
import { textOf } from "../../sdk/messages.js";
import type { Outcome } from "../../sdk/outcome.js";
import { agentLoop } from "../loop.js";
import { type Ending, runThread } from "../run-thread.js";
import { type Agent, narrowed, type Scope, Suspension, withAuthor } from "../scope.js";
import { childSchema } from "./child-schema.js";
import { markPlugin } from "./flow.js";

/** `step` is the key of the `call.step` in which it is started. */
type ChildOptions = SpawnOptions & { step?: string | undefined };

/** Runs a subagent in a child thread. The child's id follows from `key`, so a resume finds it. */
export async function spawn(
  parent: Scope,
  caller: string,
  key: string,
  name: string,
  task: string,
  options: ChildOptions = {},
): Promise<string> {
  const thread = parent.journal.tree.thread(`${parent.thread.id}/${encodeURIComponent(key)}`);
  if (thread.outcome && thread.outcome.status !== "waiting") return answerOf(name, thread.outcome);

  await parent.extensions.require("subagent", caller, parent.actingFor);
  const subagent = findSubagent(parent, name, task);
  return subagent.hold(() => runChild(parent, caller, thread, subagent, task, options));
}

async function runChild(
  parent: Scope,
  caller: string,
  thread: Scope["thread"],
  subagent: RegisteredSubagent,
  task: string,
  { step, role, output }: ChildOptions,
): Promise<string> {
  const { name } = subagent;
  markPlugin(parent, subagent.plugin);
  const built = await untilAborted(subagent.build(), parent.signal);
  const chosen = role && !subagent.isRoleConfigured ? { role } : {};
  const scope: Scope = {
    ...parent,
    thread,
    agent: { ...agentOf(parent, subagent, built), ...chosen },
    actingFor: [...withAuthor(parent, parent.actingFor, caller), subagent.plugin],
    inside: [],
    depth: parent.depth + 1,
  };
  const overrun = `The subagent ${name} did not finish in ${subagent.timeout} s. Raise subagents.${name}.timeout.`;
  const schema = output && childSchema(output);
  const work = (within: Scope): Promise<Ending> =>
    "run" in built ? runCode(within, subagent, built, overrun) : agentLoop(within, schema);
  const isNew = thread.messages.length === 0;
  const outcome = await runThread(scope, {
    text: isNew ? task : undefined,
    instruction: isNew && output ? outputInstruction(output) : undefined,
    started: { step, role, output },
    deadline: { seconds: subagent.timeout, message: overrun },
    work,
  });
  parent.signal.throwIfAborted();
  if (outcome.status === "waiting") throw new Suspension();
  return answerOf(name, outcome);
}

/** The scope in which a thread of the tree makes its calls, as far as its log tells. */
export async function scopeOfThread(root: Scope, id: string): Promise<Scope> {
  if (id === root.thread.id) return root;
  const parent = await scopeOfThread(root, id.slice(0, id.lastIndexOf("/")));
  const thread = root.journal.tree.thread(id);
  const subagent = root.extensions.subagents().find(({ name }) => name === thread.agent);
  if (!subagent) throw invalidArgument(`There is no subagent "${thread.agent}" any more.`);
  const built = await subagent.hold(() => untilAborted(subagent.build(), root.signal));
  const agent = agentOf(parent, subagent, built);
  return { ...parent, thread, agent, depth: parent.depth + 1 };
}

function findSubagent(
  { extensions, depth, settings }: Scope,
  name: string,
  task: string,
): RegisteredSubagent {
  const all = extensions.subagents();
  const subagent =
    all.find((candidate) => candidate.name === name) ??
    all.find(({ fullName }) => fullName === name) ??
    all.find(({ aliases }) => aliases.includes(name));
  if (!subagent) {
    const hint = suggest(
      String(name),
      all.filter(({ isListed }) => isListed).map((candidate) => candidate.name),
    );
    throw invalidArgument(`There is no subagent "${name}".${hint}`);
  }
  if (typeof task !== "string" || !task.trim()) {
    throw invalidArgument("A subagent's task must be text, and not empty.");
  }
  if (depth >= settings.maxDepth) {
    const message = `Subagents may nest ${settings.maxDepth} deep (agent.max_depth). Do this task yourself.`;
    throw new TenonError("limit_reached", message);
  }
  return subagent;
}

function agentOf(
  { agent: parent, journal }: Scope,
  { name, role }: RegisteredSubagent,
  built: BuiltSubagent,
): Agent {
  const wanted = built.tools;
  // A name that the parent lacks, as when its group is switched off, is left out.
  const pick = (tool: string | RegisteredTool): RegisteredTool[] =>
    typeof tool === "string" ? parent.tools().filter(({ info }) => info.name === tool) : [tool];
  return {
    name,
    role,
    system: () =>
      "run" in built
        ? ""
        : [built.inheritPrompt && parent.system(), built.prompt].filter(Boolean).join("\n\n"),
    tools: wanted ? () => narrowed(journal, wanted.flatMap(pick)) : parent.tools,
  };
}

async function runCode(
  scope: Scope,
  { plugin, timeout }: RegisteredSubagent,
  built: Extract<BuiltSubagent, { run: unknown }>,
  overrun: string,
): Promise<Ending> {
  const task = scope.thread.messages.slice(0, 1).map(textOf).join("");
  const draft: Draft = [];
  const code = { plugin, key: "run", draft, timeout, overrun };
  const answer = await scope.invoke(scope, code, (invocation) => built.run(task, invocation));
  scope.journal.add(...draft);
  return { status: "done", text: typeof answer === "string" ? answer : JSON.stringify(answer) };
}

function answerOf(name: string, { status, text, reason }: Outcome): string {
  if (status === "done") return text || (reason ?? "");
  throw new TenonError(
    "subagent_failed",
    `The subagent ${name} did not finish (${status}): ${reason}`,
  );
}
