import { own } from "../base/json.js";

export type Product = "claude" | "gemini";

interface Names extends Partial<Record<Product, string>> {
  formerly?: readonly string[];
  /** Other tools of theirs whose work it does, so that a list which has one means it too. */
  covers?: readonly string[];
}

/** Tenon's tools, with the names that Claude Code and Gemini CLI have for them. */
export const FOREIGN_NAMES: Readonly<Record<string, Names>> = {
  run_command: { claude: "Bash", gemini: "run_shell_command" },
  tail_job: { covers: ["Bash", "run_shell_command", "BashOutput", "TaskOutput"] },
  kill_job: { covers: ["Bash", "run_shell_command", "KillShell", "KillBash", "TaskStop"] },
  read_file: {
    claude: "Read",
    gemini: "read_file",
    formerly: ["view_file"],
    covers: ["NotebookRead", "read_many_files"],
  },
  write_file: { claude: "Write", gemini: "write_file" },
  edit_file: {
    claude: "Edit",
    gemini: "replace",
    formerly: ["str_replace_editor", "str_replace"],
    covers: ["MultiEdit", "NotebookEdit"],
  },
  list_dir: { claude: "LS", gemini: "list_directory", covers: ["Glob"] },
  glob: { claude: "Glob", gemini: "glob" },
  grep: { claude: "Grep", gemini: "grep_search", formerly: ["search_file_content"] },
  lsp: { covers: ["LSP"] },
  web_fetch: { claude: "WebFetch", gemini: "web_fetch" },
  web_search: { claude: "WebSearch", gemini: "google_web_search" },
  update_plan: {
    claude: "TodoWrite",
    gemini: "write_todos",
    covers: ["TodoRead", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet"],
  },
  ask_user: { claude: "AskUserQuestion", gemini: "ask_user" },
  task: { claude: "Agent", gemini: "task", formerly: ["Task"] },
  workflow: { claude: "Workflow" },
  invoke_skill: { claude: "Skill", gemini: "activate_skill" },
  search_skills: { covers: ["Skill", "activate_skill"] },
  search_subagents: { covers: ["Agent", "Task"] },
};

/** Tenon's name for the tool that a product calls `name`. */
export function toolNamed(product: Product, name: string): string {
  const core = Object.entries(FOREIGN_NAMES).find(([, names]) => names[product] === name);
  return core?.[0] ?? name.replace(/^mcp_/, "");
}

/**
 * Those of the `known` tools that an entry of a tool list means. It is a name, ours or theirs, and
 * may end in `*`. What follows in brackets, as in `Bash(git:*)`, is passed over.
 */
export function toolsMeant(entry: string, known: readonly string[]): string[] {
  const written = entry.replace(/\(.*/s, "").trim();
  if (known.includes(written)) return [written];
  const name = withoutMcpPrefix(written);
  if (name.endsWith("*")) return known.filter((tool) => tool.startsWith(name.slice(0, -1)));
  return known.filter(
    (tool) =>
      tool === name ||
      Object.values(own(FOREIGN_NAMES, tool) ?? {})
        .flat()
        .includes(name),
  );
}

/** Tenon calls an MCP tool `<server>_<tool>`. A server's name alone means all its tools. */
function withoutMcpPrefix(name: string): string {
  const [, server, tool = "*"] = /^mcp__(?:plugin_[^_]+_)?(.+?)(?:__(.+))?$/.exec(name) ?? [];
  return server ? `${server}_${tool}` : name.replace(/^mcp_(?!\*)/, "");
}
