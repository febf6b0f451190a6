import { z } from "zod";
import { IN_MEMORY } from "../../base/files.js";
import type { Json } from "../../base/json.js";
import { address, seconds, word, words } from "./fields.js";
import { knowledge } from "./knowledge.js";
import { mcpServers, pastedServers } from "./mcp-servers.js";
import { checkProfiles } from "./profiles.js";
import { server } from "./server.js";
import { corsOrigins, widget } from "./widget.js";

// Every value is known to be JSON before the schema sees it.
const json = z.unknown() as z.ZodType<Json>;
const object = z.record(z.string(), json);
const trust = z.enum(["trusted", "standard", "untrusted"]);
const backend = z.enum(["sqlite", "postgresql"]);
const alwaysOn = z
  .boolean()
  .refine((on) => on, "cannot be switched off. Remove this line.")
  .default(true)
  .describe("Always true.");

function named<T extends z.ZodType>(value: T): z.ZodPrefault<z.ZodRecord<z.ZodString, T>> {
  return z.record(z.string(), value).prefault({});
}

const provider = z.strictObject({
  type: word.optional().describe("The provider plugin. The default is this entry's name."),
  base_url: address.optional().describe("The address of the API."),
  api_key: z.string().optional().describe("The key. Write ${VAR} to keep it out of the file."),
  headers: named(z.string()).describe("HTTP headers sent with every request."),
  max_concurrency: z.int().min(1).optional().describe("The most requests under way at once."),
  options: named(json).describe("Whatever else this type of provider takes."),
});

const model = z
  .string()
  .regex(/^[^:\s]+:\S/, 'must be "provider:model", such as "ollama:qwen3:8b".');

const fallbacks = z
  // As text, it is a role like any other.
  .union([z.record(z.string(), z.array(model)), model], {
    error: 'must list models by role, such as { default: ["openai:gpt-6.1-terra"] }.',
  })
  .refine((given) => typeof given === "string" || !given.embedding, {
    path: ["embedding"],
    error: "is not allowed, as the vectors of two models cannot be compared. Remove it.",
  });

const models = z
  .object({
    fallbacks: fallbacks.optional().describe("By role, the models to try when its own is down."),
  })
  .catchall(model);

const role = word.refine(
  (name) => !name.includes(":"),
  'must be a role, such as "fast". Name its model under "models".',
);

const profile = z.strictObject({
  extends: word.optional().describe("The profile that this one adds to."),
  grants: words.describe("Permissions that need no asking."),
  ask: words.describe("Permissions that a person must approve."),
  deny: words.describe("Permissions that are always refused."),
  flow: z
    .enum(["allow", "ask", "deny"])
    .optional()
    .describe("Whether a thread that has read outside text and private data may send data out."),
});

const dollars = z.number().min(0);

const price = z.strictObject({
  prompt: dollars.describe("For input."),
  cached: dollars
    .optional()
    .describe("For input that is read from a cache. The default is prompt."),
  cache_write: dollars
    .optional()
    .describe("For input that is written to a cache. The default is prompt."),
  completion: dollars.describe("For output."),
});

const prices = named(price).describe(
  'US dollars for a million tokens, by "provider:model" or "model".',
);

const budget = z
  .strictObject({
    daily_limit_usd: dollars.optional().describe("US dollars in a day, by UTC."),
    monthly_limit_usd: dollars.optional().describe("US dollars in a calendar month, by UTC."),
    alert_threshold_pct: z
      .number()
      .min(0)
      .max(100)
      .default(80)
      .describe("The share of a limit at which a warning is logged."),
    prices,
  })
  .refine(
    (given) => (given.daily_limit_usd ?? given.monthly_limit_usd) !== undefined,
    "needs daily_limit_usd, monthly_limit_usd or both.",
  );

const policy = z
  .strictObject({
    enabled: alwaysOn,
    profile: word
      .default("standard")
      .describe("standard, guarded, readonly, ask, privileged, or a name in profiles."),
    profiles: named(profile).describe("Your own profiles, by name."),
    approvers: z
      .enum(["owner", "others"])
      .default("owner")
      .describe("Who decides a thread's approvals: its owner, or approvers other than its owner."),
  })
  .superRefine(checkProfiles);

const memory = z.strictObject({
  enabled: z.boolean().default(false).describe("Whether the agent remembers facts."),
  llm_chat_role: role.default("fast").describe("The model role that extracts facts."),
  llm_embed_role: role.default("embedding").describe("The model role that indexes facts."),
});

const planner = z.strictObject({
  model: role.default("think").describe("The model role that plans."),
  routing: z
    .enum(["auto", "always_planner", "always_direct"])
    .default("auto")
    .describe("When the agent plans."),
  max_parallel: z.int().min(1).default(4).describe("How many goals of a plan run at once."),
  max_retries: z.int().min(0).default(2).describe("Retries of a goal that failed."),
});

const durability = z.strictObject({
  enabled: alwaysOn,
  backend: backend.optional().describe("Overrides persistence.default_backend."),
});

const agent = z.strictObject({
  max_llm_calls: z.int().min(1).default(100).describe("The most model calls that are allowed."),
  max_retries: z.int().min(0).default(4).describe("Retries of a failed model request."),
  model_timeout: seconds.default(300).describe("Seconds that a model may stay silent."),
  max_depth: z.int().min(0).default(3).describe("How deep subagents may nest."),
  max_output_tokens: z.int().min(1).optional().describe("The most tokens in one response."),
  temperature: z.number().min(0).optional().describe("The model's sampling temperature."),
  protocols: z
    .strictObject({
      memory: memory.prefault({}).describe("Facts that outlive a thread."),
      planner: planner.prefault({}).describe("Planning."),
      policy: policy.prefault({}).describe("What the agent may do."),
      durability: durability.prefault({}).describe("How threads are kept."),
    })
    .prefault({})
    .describe("Memory, planner, policy and durability."),
});

const toolGroup = z
  .object({ enabled: z.boolean().default(true).describe("Whether the group is offered.") })
  .catchall(json);

export const MAX_OFFERED = 64;

const tools = z
  .object({
    timeout: seconds.default(120).describe("Seconds that a tool call may take."),
    flow: z
      .object({ enabled: z.boolean().optional().describe("For a tool group that is named flow.") })
      .catchall(z.array(z.enum(["private", "outside", "sends"])))
      .optional()
      .describe("By tool, its labels for the flow rule, in place of its own."),
    only: z
      // As a section, it is a tool group like any other.
      .union([z.array(word), toolGroup], { error: "must list tools, such as [web_search]." })
      .optional()
      .describe("The only built-in tools that the agent has. Plugins' tools stay."),
    max_offered: z
      .union([z.int().min(1), toolGroup], { error: "must be a whole number, 1 or more." })
      .default(MAX_OFFERED)
      .describe("The most tools that a thread starts with. It finds the others with find_tools."),
  })
  .catchall(toolGroup);

const subagent = z
  .object({
    enabled: z.boolean().default(true).describe("Whether the subagent is offered."),
    model_role: role.optional().describe("The model role that it uses."),
    timeout: seconds.default(3600).describe("Seconds that one task may take."),
    description: word.optional().describe("When to use it. With prompt, this declares a subagent."),
    prompt: word.optional().describe("A declared subagent's instructions."),
    tools: z.array(word).optional().describe("Its tools. The default is all of its parent's."),
  })
  .catchall(json);

const skills = z.strictObject({
  enabled: z.boolean().default(true).describe("Whether the agent has skills."),
  dirs: words.describe("Further folders that hold skills."),
  max_bytes: z.int().min(100).default(8000).describe("The size of the list in the system prompt."),
});

const agentsMd = z.strictObject({
  enabled: z.boolean().default(true).describe("Whether the agent is given AGENTS.md files."),
  max_chars: z.int().min(1).default(32_000).describe("The most characters taken from one file."),
});

/** What other programs take for a database's address, and would here name a file. */
const SQLITE_ADDRESS = /^\s*(:memory:|file:|sqlite3?:|[a-z][\w+]*:\/\/)/i;

const persistence = z.strictObject({
  default_backend: backend.default("sqlite").describe("The kind of store."),
  sqlite_path: word
    .refine(
      (path) => path === IN_MEMORY || !SQLITE_ADDRESS.test(path),
      'must be a plain path, such as data/agent.db, or exactly ":memory:". For a file that really has this name, put ./ before it.',
    )
    .default(".tenon/tenon.db")
    .describe('The SQLite file, or ":memory:" for a store that ends with the process.'),
  postgres_base_dsn: word.optional().describe("The PostgreSQL server's connection string."),
  postgres_databases: z
    .strictObject({
      metadata: word.optional().describe("Holds the thread index and plugins' storage."),
      checkpoints: word.optional().describe("Holds the threads' logs."),
    })
    .optional()
    .describe("Their names. The default is the database in the connection string, or tenon."),
  retention_days: z
    .number()
    .positive()
    .optional()
    .describe("Deletes a thread that has been idle for this many days. The default keeps it."),
});

const plugins = z.strictObject({
  enabled: words.describe("Names or patterns of the plugins to load, in the order of their hooks."),
  params: named(object).describe("Each plugin's own parameters."),
  trust: named(trust).describe("Each plugin's trust level. The default is standard."),
  grants: named(z.array(word)).describe("Further permissions for each plugin."),
  guards: words.describe("Plugins that fail closed."),
  dry_run: words.describe("Plugins whose hooks run and are recorded, and change nothing."),
  modules: named(word).describe("Plugins by name: ./path.ts, ./path.ts:Export, pkg or pkg:Export."),
  extra_plugin_dirs: words.describe("Further folders that hold plugins."),
  hook_timeout: seconds.default(10).describe("Seconds that a hook may take."),
  load_timeout: seconds.default(10).describe("Seconds that a plugin may take to load."),
  health_interval: seconds.default(30).describe("Seconds between health checks."),
  memory_mb: z
    .int()
    .min(64)
    .default(256)
    .describe(
      "Each confined plugin's heap, in MB. A confined program may take four times as much, and 1 GB more.",
    ),
  sandbox: z
    .enum(["preferred", "required"])
    .default("preferred")
    .describe("With required, no plugin is confined by Node's permission flag alone."),
  storage_quota_mb: z.number().positive().default(50).describe("Each plugin's storage, in MB."),
});

/** One item of the list form of `plugins`. */
export const pluginEntry = z.strictObject({
  name: word.describe("The name in the plugin's manifest."),
  module: word.optional().describe("./path.ts, ./path.ts:Export, pkg or pkg:Export."),
  config: object.optional().describe("The plugin's own parameters."),
  enabled: z.boolean().default(true).describe("Whether to load it."),
  trust: trust.optional().describe("Its trust level. The default is standard."),
});

const pythonPlugin = z.strictObject({
  module: word
    .regex(/^[\p{L}\p{N}_-]+(\.[\p{L}\p{N}_-]+)*$/u, 'write a dotted name, as in "my_pkg.tools".')
    .refine((name) => !name.endsWith(".py"), 'write the name without ".py".')
    .describe("The module's dotted name."),
  name: word
    .optional()
    .describe("The plugin's name. The default is the module's, with _ for dots."),
  python: word.default("python3").describe("The interpreter: a name on PATH, or a path."),
  path: word.optional().describe("The folder that the dotted name starts from."),
  tools: z.array(word).optional().describe("The tools to take. The default is all in __all__."),
});

const extensions = z.strictObject({
  mcp_servers: mcpServers.prefault([]).describe("MCP servers."),
  python_plugins: z.array(pythonPlugin).prefault([]).describe("Python modules that hold tools."),
});

/** The config file, once its other spellings have been brought into this one. */
export const fileSchema = z.strictObject({
  $schema: z.string().optional().describe("Where editors find this schema."),
  name: word.default("agent").describe("The agent's name."),
  description: z.string().optional().describe("What the agent is for."),
  system_prompt: z.string().optional().describe("The agent's instructions."),
  workspace: word.default(".").describe("The folder that the agent works in."),
  providers: named(provider).describe("Model providers, by a name of your choice."),
  models: models
    .prefault({})
    .describe('"provider:model" for each role. An unset role uses default.'),
  agent: agent.prefault({}).describe("The agent's limits and protocols."),
  tools: tools.prefault({}).describe("The tools' deadline, and a section for each tool group."),
  subagents: named(subagent).describe("Settings for each subagent."),
  skills: skills.prefault({}).describe("Instructions that the agent loads when it needs them."),
  agents_md: agentsMd.prefault({}).describe("The workspace's AGENTS.md files."),
  persistence: persistence.prefault({}).describe("Where threads are stored."),
  plugins: plugins.prefault({}).describe("Which plugins run, and what they may do."),
  extensions: extensions.prefault({}).describe("Tools from other programs."),
  mcpServers: pastedServers,
  knowledge: knowledge.prefault({}).describe("Sources that the agent can search."),
  server: server.prefault({}).describe("Who may use the agent over HTTP."),
  widget: widget.optional().describe("Lets anyone talk to the agent on a website, with no token."),
  cors_origins: corsOrigins.prefault([]).describe("The sites that may show the widget."),
  prices,
  budget: budget.optional().describe("What all of the agent's model calls may cost."),
});

export type FileSettings = z.output<typeof fileSchema>;
