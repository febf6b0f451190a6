import { Command, Option } from "commander";
import { manifest } from "../base/package.js";
import { LISTED_STATUSES } from "../store/store.js";
import { checkConsent } from "./consent.js";
import { EXIT } from "./exit.js";
import {
  collect,
  collectNames,
  collectSecret,
  parseCount,
  parseDate,
  parsePort,
  parseSeconds,
} from "./flags.js";

/** Gets the flags and then the arguments, and returns the exit code if it can be other than 0. */
type Handler = (flags: never, ...args: never[]) => Promise<number> | Promise<void>;

const MODEL = new Option("--model <provider:model>", "use this model instead of models.default");
const WATCH = new Option("--watch", "reload a plugin when its files change");
const THREAD = new Option("--thread <id>", "the exact id of a new thread, or of one to go on with");

/** Declares the commands. Each one's code is imported only when it runs, to keep the start quick. */
export function createProgram(finish: (exitCode: number) => void): Command {
  const program = new Command("tenon")
    .description("Runs LLM agents that are assembled from a config file and plugins.")
    .version(manifest.version)
    .option("--config <file>", "the config (default: tenon.yaml, .toml or .json in this folder)")
    .option("--json", "print JSON; for a run, one event a line")
    .option("--verbose", "show every event, debug messages and stack traces")
    .option("--confined", "trust nothing of the config, and say what that leaves out")
    .configureHelp({ showGlobalOptions: true })
    // It is thrown too, and reported by whoever parses.
    .configureOutput({ outputError() {} })
    .exitOverride();

  function add(usage: string, about: string, load: () => Promise<Handler>, to = program): Command {
    const command = to.command(usage).description(about);
    return command.action(async () => {
      await checkConsent(command);
      const handler = await load();
      const code = await handler(command.optsWithGlobals<never>(), ...(command.args as never[]));
      finish(code ?? EXIT.done);
    });
  }

  function addRun(usage: string, about: string, load: () => Promise<Handler>): Command {
    return add(usage, about, load)
      .addOption(MODEL)
      .option(
        "--secret <name>",
        "give the run this variable as a secret; may be repeated",
        collectSecret,
      )
      .option("--drop-guards", "go on although a guard that the thread has had is gone");
  }

  addRun(
    "run [prompt]",
    "run one task, given here or on standard input",
    async () => (await import("./commands/run.js")).run,
  )
    .addOption(THREAD)
    .addOption(WATCH)
    .option("--user <name>", "run as this user, who owns the thread and has a memory apart")
    .option("--system <text>", "add this to the system prompt, for this run")
    .option("--tools <names>", "offer only these tools, parted by commas", collectNames)
    .option("--file <file>", "attach an image or a PDF; may be repeated", collect)
    .option("--tag <tag>", "tag the thread; may be repeated", collect);
  addRun("chat", "talk with the agent", async () => (await import("./commands/chat.js")).chat)
    .addOption(THREAD)
    .addOption(WATCH);
  addRun(
    "resume <id>",
    "go on with a run that did not finish",
    async () => (await import("./commands/run.js")).resume,
  );
  addRun(
    "approve <id>",
    "allow or deny a waiting tool call, and go on",
    async () => (await import("./commands/run.js")).approve,
  )
    .option("--deny", "refuse the call")
    .option("--reason <text>", "with --deny: tell the model why")
    .option("--args <json>", "run the call with these arguments in place of its own")
    .option("--always", "allow this tool with these permissions for the rest of the thread")
    .option("--by <name>", "who decides (default: operator)");
  addRun(
    "answer <id> <text>",
    "answer a waiting question, and go on",
    async () => (await import("./commands/run.js")).answer,
  );

  const threads = program
    .command("threads")
    .description("list, show, export, archive or delete threads");
  const addThreads = (usage: string, about: string, name: ThreadsCommand): Command =>
    add(usage, about, async () => (await import("./commands/threads.js"))[name], threads);
  const status = new Option(
    "--status <status>",
    "only those with this status, or whose last run has it",
  );
  addThreads("list", "list threads, the last changed first", "list")
    .addOption(status.choices(LISTED_STATUSES))
    .option("--user <name>", "only those that this user owns")
    .option("--tag <tag>", "only those with this tag")
    .option("--since <date>", "only those last changed at or after this time", parseDate)
    .option("--until <date>", "only those last changed at or before this time", parseDate)
    .option("--limit <count>", "at most this many", parseCount);
  addThreads("show <id>", "show a thread's conversation, and what it waits for", "show");
  addThreads("messages <id>", "print its conversation as the AI SDK's UI messages", "messages");
  addThreads("fork <id>", "copy a thread to a new one", "fork").option(
    "--before <message>",
    "only what comes before the message with this id",
  );
  addThreads("export <id>", "print a thread's whole log, one JSON event a line", "exportLog");
  addThreads("archive <id>", "hide a thread from the list; its log stays", "archive");
  const deleting = () => import("./commands/delete.js");
  add(
    "delete <id>",
    "delete a thread for good, with its subagents and files",
    async () => (await deleting()).deleteThread,
    threads,
  );
  add(
    "prune",
    "delete the threads that have been idle for persistence.retention_days",
    async () => (await deleting()).prune,
    threads,
  );
  add(
    "forget <user>",
    "delete a user's threads, files and memory for good",
    async () => (await deleting()).forget,
  );

  const memory = program.command("memory").description("list, search or delete remembered facts");
  const addMemory = (usage: string, about: string, name: MemoryCommand): Command =>
    add(usage, about, async () => (await import("./commands/memory.js"))[name], memory).option(
      "--user <name>",
      "only this user's (default: everyone's)",
    );
  addMemory("list", "list facts, the newest first", "list")
    .option("--tag <tag>", "only those with one of these tags; may be repeated", collect)
    .option("--limit <count>", "at most this many", parseCount);
  addMemory("search <text...>", "find facts as the agent does", "search")
    .option("--tag <tag>", "only those with one of these tags; may be repeated", collect)
    .option("--limit <count>", "at most this many (default: 5)", parseCount);
  addMemory("forget [ids...]", "delete facts for good", "forget").option(
    "--all",
    "delete them all",
  );

  add(
    "explain <thread>",
    "show what each plugin changed in a thread, step by step; give an id or an exported file",
    async () => (await import("./commands/explain.js")).explain,
  );
  add(
    "replay <thread>",
    "run a recorded thread against today's plugins and config, and report the first difference",
    async () => (await import("./commands/replay.js")).replay,
  );

  const plugins = program.command("plugin").description("work with plugins");
  const addPlugin = (usage: string, about: string, load: () => Promise<Handler>): Command =>
    add(usage, about, load, plugins);
  addPlugin(
    "list",
    "list the plugins that were found, and their state",
    async () => (await import("./commands/plugin/list.js")).list,
  );
  const addInstalling = (usage: string, about: string, load: () => Promise<Handler>): Command =>
    addPlugin(usage, about, load)
      .option("-y, --yes", "accept its code and permissions without being asked; grants nothing")
      .option(
        "--grant <permission>",
        'grant this too, or all that is "needed"; may be repeated',
        collect,
      );
  addInstalling(
    "add [source]",
    "add and pin NAME@MARKETPLACE, an npm package, a git URL, a tarball or a path; with no source, restore tenon.lock",
    async () => (await import("./commands/plugin/install.js")).add,
  );
  addPlugin(
    "outdated",
    "list the pinned plugins for which there is an update",
    async () => (await import("./commands/plugin/install.js")).outdated,
  );
  addInstalling(
    "update [name]",
    "show what has changed in a pinned plugin, or in all, and pin the new version",
    async () => (await import("./commands/plugin/install.js")).update,
  );
  addPlugin(
    "search [words...]",
    "find plugins in the marketplaces that you have added",
    async () => (await import("./commands/plugin/marketplace.js")).search,
  );
  const marketplaces = plugins.command("marketplace").description("work with lists of plugins");
  for (const [name, argument, about] of [
    ["add", " <source>", "add one by owner/repo, a git URL, a folder or the URL of its file"],
    ["list", "", "list those that you have added"],
    ["update", " [name]", "fetch one again, or all; changes no plugin"],
    ["remove", " <name>", "forget one; its plugins stay"],
  ] as const) {
    const load = async (): Promise<Handler> =>
      (await import("./commands/plugin/marketplace.js"))[name];
    add(name + argument, about, load, marketplaces);
  }
  addPlugin(
    "remove <name>",
    "take an added plugin out of tenon.lock and the config",
    async () => (await import("./commands/plugin/install.js")).remove,
  );
  addPlugin(
    "new <name>",
    "write a new plugin, with a test",
    async () => (await import("./commands/plugin/new.js")).newPlugin,
  );
  addPlugin(
    "test [plugin]",
    "check a plugin confined, and run its tests; give a name or a path (default: this folder)",
    async () => (await import("./commands/plugin/test.js")).testPlugin,
  );
  addPlugin(
    "reload [name]",
    "reload a plugin, or all, in the Tenon processes that run in this folder",
    async () => (await import("./commands/plugin/reload.js")).reload,
  );

  add(
    "serve [folder]",
    "serve the agent over HTTP, or every agent in a folder",
    async () => (await import("./commands/serve.js")).serve,
  )
    .option("--port <number>", "listen on this port; 0 takes a free one", parsePort, 7733)
    .option("--host <address>", "listen here", "127.0.0.1")
    .option("--allow-host <name>", "answer to this name too; may be repeated", collect)
    .option("--trust-proxy <address>", "believe its X-Forwarded-For; may be repeated", collect)
    .option("--rate <count>", "requests that each token may make a minute", parseCount, 600)
    .option("--drain <seconds>", "on SIGTERM, how long runs may go on", parseSeconds, 20)
    .addOption(MODEL)
    .addOption(WATCH);

  add(
    "sync [sources...]",
    "fetch what is new in the knowledge sources; name some of them, or a folder of agents",
    async () => (await import("./commands/sync.js")).sync,
  );

  const mcp = add(
    "mcp",
    "serve the agent's tools to an MCP client, over stdio or, with --port, HTTP",
    async () => (await import("./commands/mcp.js")).mcp,
  )
    .option("--port <number>", "serve Streamable HTTP on this port; 0 takes a free one", parsePort)
    .option("--host <address>", "with --port: listen here (default: 127.0.0.1)")
    .option("--allow-host <name>", "with --port: answer to this name too; may be repeated", collect)
    .option("--trust-proxy <address>", "with --port: believe its X-Forwarded-For", collect)
    .addOption(MODEL)
    .addOption(WATCH);
  add(
    "add <name> <command-or-url...>",
    'add an MCP server to the config; put "--" before a command',
    async () => (await import("./commands/mcp-add.js")).add,
    mcp,
  )
    .option("--env <NAME=value>", "a variable for the command; may be repeated", collect)
    .option("--header <Name: value>", "a header for the URL; may be repeated", collect)
    .addOption(
      new Option("--trust <level>", "below trusted, it runs confined").choices([
        "trusted",
        "standard",
        "untrusted",
      ]),
    )
    .option("--grant <permission>", "grant it this too; may be repeated", collect);
  add(
    "login <server>",
    "log in to an MCP server of the config or of a plugin, in a browser",
    async () => (await import("./commands/mcp-login.js")).login,
    mcp,
  );
  add(
    "logout <server>",
    "forget the login to an MCP server",
    async () => (await import("./commands/mcp-login.js")).logout,
    mcp,
  );
  add("tools", "list the agent's tools", async () => (await import("./commands/tools.js")).tools);
  add(
    "trust [folder]",
    "show what the config needs your consent for, and accept it; or that of every agent in a folder",
    async () => (await import("./commands/trust.js")).trust,
  )
    .option("--show", "only show it")
    .addOption(new Option("--revoke", "withdraw what you accepted").conflicts("show"));
  add(
    "init",
    "write a config and an example plugin",
    async () => (await import("./commands/init.js")).init,
  );
  add(
    "init",
    "create the store's databases and tables; it is safe to repeat",
    async () => (await import("./commands/db.js")).init,
    program.command("db").description("work with the store"),
  );
  add(
    "doctor",
    "check the set-up, and say how to mend it",
    async () => (await import("./commands/doctor.js")).doctor,
  )
    .option("--live", "try each model with a few small requests, which a provider may charge for")
    .option(
      "--timeout <seconds>",
      "with --live, how long each model may take (default: 60)",
      parseCount,
    );
  return program;
}

type ThreadsCommand = keyof typeof import("./commands/threads.js");
type MemoryCommand = keyof typeof import("./commands/memory.js");
