// The loop's side of the flow rule: the marks of a thread tree, and the verdict on a tool call.
import { createHash } from "node:crypto";
import { oneLine } from "../../base/text.js";
import type { CallFlow, ToolFlow } from "../../extensions.js";
import type { Args } from "../../log/event-fields.js";
import { type EventData, entry } from "../../log/events.js";
import type { Verdict } from "../../sdk/services.js";
import type { Mark } from "../../sdk/tool.js";
import type { Journal } from "../journal.js";
import type { Code, Scope } from "../scope.js";

type Marked = EventData["tenon.flow.marked"];

/** By run, the commands that still run and could connect after it, as the marks they would leave. */
const jobs = new WeakMap<Journal, Set<Marked>>();
/** The runs that take no more marks. */
const over = new WeakSet<Journal>();

const isOver = (journal: Journal): boolean => journal.closed || over.has(journal);

/** Only the first of each mark is logged. It is stored with the next commit, so before its text. */
function addMark({ journal, thread }: Scope, marked: Marked): void {
  if (!isOver(journal) && !journal.tree.marks[marked.mark])
    journal.add(entry(thread, "tenon.flow.marked", marked));
}

export function addMarks(scope: Scope, marks: readonly Mark[], source: string): void {
  for (const mark of marks) addMark(scope, { mark, source });
}

/** For text that a plugin gives the thread other than through a tool. */
export function markPlugin(scope: Scope, plugin: string): void {
  addMarks(scope, scope.flow.marksOf(plugin), `the plugin ${plugin}`);
}

/** For the end of a run. Nothing can be logged when a job connects later, so it counts as done. */
export function markJobs(scope: Scope): void {
  for (const marked of jobs.get(scope.journal) ?? []) addMark(scope, marked);
  over.add(scope.journal);
}

/** Names both sources, if there are both. `reading` is private data that is about to be read. */
export function bothSources(scope: Scope, reading?: string): string | undefined {
  const { outside, private: data = reading } = scope.journal.tree.marks;
  if (!outside || !data) return undefined;
  return `This thread has outside text, from ${outside}, and private data, from ${data}.`;
}

/** The same for each repeat of a call. */
export function digestOf(tool: string, args: Args): string {
  return createHash("sha256")
    .update(JSON.stringify([tool, args]))
    .digest("hex")
    .slice(0, 16);
}

/** With `ask`, `sends` lists the hosts that a person's approval of this call opens. */
export function judgeFlow(
  scope: Scope,
  tool: string,
  args: Args,
  flow: ToolFlow,
  isAskedAnyway: boolean,
): Verdict & { sends?: string[] } {
  const { verdict } = scope.flow;
  if (verdict === "allow") return { decision: "allow" };
  const sources = bothSources(scope, flow.marks.includes("private") ? flow.source : undefined);
  const mayReach = (hosts: readonly string[]): string =>
    `${tool} may send data ${hosts.includes("*") ? "out" : `to ${hosts.join(", ")}`}. ${sources}`;
  if (verdict === "deny") {
    if (!sources || flow.sendsTo.length === 0) return { decision: "allow" };
    return { decision: "deny", reason: `${mayReach(flow.sendsTo)} ${flow.cure}` };
  }

  // Nobody can be asked in the middle of a call, so one that the gate stopped asks when it is repeated.
  const { refused } = scope.journal.tree;
  const tried = refused?.call === digestOf(tool, args) ? [refused.host] : [];
  const sends = tried.length > 0 || flow.commandHosts ? ["*"] : [...flow.sendsTo];
  const hosts = [...new Set([...flow.sendsTo, ...(flow.commandHosts ?? []), ...tried])];
  if (hosts.length === 0 && isAskedAnyway) hosts.push(...sends);
  if (!sources || hosts.length === 0) return { decision: "allow", sends };
  const wider = sends.includes("*") && !hosts.includes("*");
  const reason = mayReach(hosts) + (wider ? " If you approve, it may reach other hosts too." : "");
  return { decision: "ask", reason, sends };
}

/** What the services that `code` uses tell the flow rule, and ask of it. */
export function createCallFlow(scope: Scope, code: Code): CallFlow {
  const { journal, thread } = scope;
  const { tool } = code;
  const { verdict } = scope.flow;
  // An operator's labels are the whole truth, and a hook that only watches gives the thread nothing.
  const marksNothing = tool?.flow.isOverridden || code.observing || code.dryRun;
  const observed = (mark: Mark, what: string): Marked => {
    const source = `${tool?.name ?? `the plugin ${code.plugin}`} (${oneLine(what)})`;
    return { mark, source, observed: true };
  };
  const approved = tool?.flow.isExcused ? ["*"] : (tool?.cleared ?? []);
  // Until a call reads something private, a second request can tell its hosts no more than the first.
  let ownHosts = tool?.flow.marks.includes("private") ? [] : (tool?.flow.sendsTo ?? []);
  /** The host from which this call gave the thread its first outside text. */
  let markedBy: string | undefined;
  let wasRefused = false;
  return {
    get cleared() {
      return [...approved, ...ownHosts.filter((host) => !host.includes("*"))];
    },
    mark(mark, what) {
      if (mark === "private") ownHosts = [];
      if (marksNothing || journal.tree.marks[mark] || isOver(journal)) return;
      if (mark === "outside") markedBy = what;
      addMark(scope, observed(mark, what));
      // The call may save what it has read, and be cut off before it has a result.
      if (verdict !== "allow") journal.commitSoon();
    },
    handOver() {
      ownHosts = [];
      if (tool) addMarks(scope, tool.flow.marks, tool.flow.source);
      else markPlugin(scope, code.plugin);
    },
    mayConnectLater(line, ended) {
      if (marksNothing) return;
      const marked = observed("outside", `${line}, which outlived its run`);
      const running = jobs.get(journal) ?? new Set();
      jobs.set(journal, running.add(marked));
      void ended.then(() => running.delete(marked));
    },
    whyClosed(byCommand) {
      if (tool?.flow.isExcused) return undefined;
      if (byCommand && markedBy)
        return `A command can read private data, and this one has now read outside text, from ${markedBy}, so it may not connect again. Its work may be half done.`;
      // The thread may have gone on in another process, and a command can read what it wrote.
      const isLeftOver = byCommand && isOver(journal);
      return bothSources(scope) ?? (isLeftOver ? "The run that started it is over." : undefined);
    },
    refuse(host) {
      if (!tool || verdict !== "ask" || isOver(journal)) return false;
      const refused = { call: digestOf(tool.name, tool.args), host };
      if (!wasRefused) journal.add(entry(thread, "tenon.flow.refused", refused));
      wasRefused = true;
      return true;
    },
  };
}
