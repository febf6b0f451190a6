import { isRecord } from "../../base/json.js";
import type {
  BuiltSubagent,
  Extensions,
  Invocation,
  RegisteredHook,
  RegisteredTool,
} from "../../extensions.js";
import type { LoopInvocation } from "../../loop/calls/invocation.js";
import { steeringKey } from "../../loop/steering.js";
import type { Call, HookName } from "../../sdk/index.js";
import type { Playback } from "./playback.js";
import { idOf, type Recording } from "./recording.js";

/**
 * Today's plugins, in which only hooks run. Tools and subagents are checked and judged as ever,
 * and then the playback answers for them. `withheldInput` says that a guard took text from the message.
 */
export function stubExtensions(
  real: Extensions,
  recording: Recording,
  playback: Playback,
  withheldInput: boolean,
): Extensions {
  const stubTool = toolStubber(playback);

  const stubSubagent = (built: BuiltSubagent, plugin: string): BuiltSubagent => {
    const tools = built.tools?.map((tool) => (typeof tool === "string" ? tool : stubTool(tool)));
    if (!("run" in built)) return { ...built, tools };
    return {
      tools,
      run: (_, invocation) =>
        playback.playSubagent(inLoop(invocation).scope, inLoop(invocation).key, plugin),
    };
  };

  /** The field that this hook sees as the hooks left it last time, and so must not change twice. */
  const settledField = (
    name: HookName,
    { id, imported }: { id?: string; imported?: string },
    { threadId, rootThreadId }: Call,
    key: string,
  ): string | undefined => {
    if (name === "beforeInput" && imported) return "text";
    if (name === "beforeInput" && threadId === rootThreadId) {
      const steered = recording.steering.find(({ id }) => key.includes(steeringKey(id)));
      return (steered?.withheld ?? withheldInput) ? "text" : undefined;
    }
    if (name === "afterModel" && playback.withheldReplies.has(threadId)) return "response";
    if (name === "afterTool" && recording.results.get(idOf(threadId, id ?? ""))?.withheld)
      return "result";
    return undefined;
  };

  const wrapHook = (name: HookName, hook: RegisteredHook): RegisteredHook => ({
    ...hook,
    async run(input: { id?: string; purpose?: string; ran?: boolean }, invocation) {
      const { scope, key, call } = inLoop(invocation);
      const step: Call["step"] = async (name, fn) => {
        const id = idOf(call.threadId, `${key}:${name}`);
        return call.step(
          name,
          recording.steps.has(id) ? () => recording.steps.get(id) as never : fn,
        );
      };
      const field = settledField(name, input, call, key);
      if (field) recording.inexact.add(idOf(call.threadId, key));
      const withSteps = Object.create(invocation, { call: { value: { ...call, step } } });
      const returned = await playback
        .duringHook(() => hook.run(input, withSteps))
        .finally(() => playback.countModelCalls(scope, key));
      if (!isRecord(returned) || hook.dryRun) return returned;
      if (name === "beforeTool" && returned.result) playback.skip(call.threadId, input.id ?? "");
      if (name === "beforeModel" && returned.response && input.purpose === "agent")
        playback.skip(call.threadId, scope.thread.steps + 1);
      return field ? { ...returned, [field]: undefined } : returned;
    },
  });

  const tools = real.tools().map(stubTool);
  return {
    guards: real.guards,
    tools: () => tools,
    hooks: (name) => real.hooks(name).map((hook) => wrapHook(name, hook)),
    hookOrder: () => real.hookOrder(),
    subagents: () =>
      real.subagents().map((subagent) => ({
        ...subagent,
        build: async () => stubSubagent(await subagent.build(), subagent.plugin),
      })),
    // The log has a command's prompt, not the command.
    commands: () => [],
    instructions: () => real.instructions(),
    isConfined: (plugin) => real.isConfined(plugin),
    require: (...request) => real.require(...request),
  };
}

export function toolStubber(playback: Playback): (tool: RegisteredTool) => RegisteredTool {
  return (tool) => ({
    ...tool,
    // Waiting for a turn is not the tool's slowness.
    timeout: Number.POSITIVE_INFINITY,
    run: (_, invocation) =>
      playback.playTool(inLoop(invocation).scope, inLoop(invocation).key, tool.plugin),
  });
}

function inLoop(invocation: Invocation): LoopInvocation {
  return invocation as LoopInvocation;
}
