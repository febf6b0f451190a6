import type { Call, Services, TrustLevel } from "../sdk/index.js";
import type { CheckPins } from "./mcp/pins.js";
import type { SkillFiller } from "./skills/render.js";

/** What the operator has decided about a foreign plugin, and its adapter cannot see in `ctx`. */
export interface AdapterOptions extends AdapterPrograms {
  name: string;
  /** The plugin's own folder. */
  root: string;
  trust: TrustLevel;
  grants: readonly string[];
  guard: boolean;
  /** A folder that its programs can read and not write, so that the host may safely write there. */
  readOnlyDir: string;
  /** Those of the host's variables that it may read. */
  variables(): Record<string, string>;
  /** Set for each plugin that is a bundle. */
  bundleOf(plugin: string): BundleServers | undefined;
  /** Whether this plugin's language server is the one, among all bundles', that takes the file. */
  isFirstFor(path: string): boolean;
  isReplay: boolean;
  /** How long one of its MCP servers may take to start. */
  startSeconds: number;
  checkPins: CheckPins;
  /** Has the host mask a value. */
  keepSecret(value: string): void;
  /** Runs a script in a confined process, for the call that is under way. `show` gets its progress. */
  runWorkflow(start: WorkflowStart, show: (line: string) => void): Promise<string>;
  /** The services for all but its servers. A replay starts those, and must run nothing else. */
  hookServices(services: Services): Services;
}

/** What the host does for an adapter, about the programs that it starts. */
export interface AdapterPrograms {
  /** The programs that `work` starts get the home of this thread's user, also outside a call. */
  forUserOf<T>(metadata: Call["metadata"], work: () => T): T;
  /** Has `text` run before the thread's later commands, in the place of what `hook` gave before. */
  keepEnvFile(threadId: string, hook: string, text: string): void;
  /** Says what fills the plugin's skills when they are used. */
  fillSkills(fill: SkillFiller): void;
  /** Whether this grant would give its programs something that they lack. */
  wouldHelp(grant: string): boolean;
}

export interface WorkflowStart {
  /** Which of the `scripts` to run. It may run the others through `workflow()`. */
  name: string;
  scripts: readonly { name: string; file: string; body: string }[];
  args: unknown;
}

/** A bundle's name at home, and those of its MCP servers as their tools start with them. */
export interface BundleServers {
  name: string;
  servers: readonly string[];
}

/** The same `log`, but silent on a message that it has had before. */
export function once(log: (message: string) => void): (message: string) => void {
  const told = new Set<string>();
  return (message) => {
    if (!told.has(message)) log(message);
    told.add(message);
  };
}
