import { mkdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { STORE_KEY } from "../../base/secrets.js";
import { CODE_RANGE_MB, canSandbox, capMemory, confine, type Launch } from "../../sandbox/index.js";
import { standInsFor } from "../gate/stand-ins.js";
import { HOST, packagePlaces } from "../load/import/resolve-package.js";

export interface LaunchOptions {
  /** The plugin's bundle, own files and packages. */
  code: readonly string[];
  dataDir: string;
  grants: readonly string[];
  memoryMb: number;
}

/** What Node itself needs beyond the heap: thread stacks, compiled code and the young generation. */
const NODE_OVERHEAD_MB = 256;
const LARGEST_FILE_MB = 1024;
const GUEST = join(HOST, "dist/host/confined/guest/main.js");
const GUEST_PACKAGES = [
  "zod",
  "zod-to-json-schema",
  "fastest-levenshtein",
  "@cfworker/json-schema",
];

// The unit of -f is 512 bytes or 1024, depending on the shell.
const WITH_LIMITS = `ulimit -c 0; ulimit -f ${LARGEST_FILE_MB * 1024}; exec "$@"`;

/**
 * How to start a plugin's process: under Node's permission flag, in the OS sandbox if one works.
 * Without a `dataDir`, it can write nowhere.
 */
export async function launchOf(
  { code, dataDir, grants, memoryMb }: Omit<LaunchOptions, "dataDir"> & { dataDir?: string },
  script: readonly string[] = [GUEST],
): Promise<Launch> {
  const isSandboxed = await canSandbox();
  if (dataDir) mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  const write = dataDir ? [realpathSync(dataDir)] : [];
  const [home = "/"] = write;
  const libraries = GUEST_PACKAGES.flatMap((name) => packagePlaces(name, HOST));
  const read = [
    ...new Set([join(HOST, "dist"), join(HOST, "package.json"), ...libraries, ...code]),
  ];
  const node = [
    process.execPath,
    ...permissionFlags([...read, ...write], write, isSandboxed),
    `--max-old-space-size=${memoryMb}`,
    "--no-warnings",
    ...script,
  ];
  const launch = {
    argv: node,
    cwd: home,
    // Without HOME, `os.homedir()` throws in the sandbox, and many libraries call it.
    env: { HOME: home, ...grantedVariables(grants), ...standInsFor(grants, process.env) },
    hasNoInput: true,
    hasWire: true,
  };
  const seen = { read, write, hidden: [], readOnly: [], network: false };
  const inner = isSandboxed ? await confine(launch, seen, { sees: "node" }) : launch;
  const argv = ["/bin/sh", "-c", WITH_LIMITS, "tenon", ...inner.argv];
  const reserved = Number.parseInt(process.versions.node, 10) > 22 ? CODE_RANGE_MB : 0;
  // Heap flags do not count buffers.
  return capMemory({ ...inner, argv }, memoryMb + NODE_OVERHEAD_MB + reserved);
}

function grantedVariables(grants: readonly string[]): Record<string, string> {
  const names = grants.filter((grant) => grant.startsWith("env:")).map((grant) => grant.slice(4));
  return Object.fromEntries(
    names.flatMap((name) =>
      process.env[name] === undefined || name === STORE_KEY ? [] : [[name, process.env[name]]],
    ),
  );
}

function permissionFlags(
  read: readonly string[],
  write: readonly string[],
  isSandboxed: boolean,
): string[] {
  const knows = (flag: string): boolean => process.allowedNodeEnvironmentFlags.has(flag);
  const readable = patterns(read);
  const starred = readable.find((pattern) => pattern.endsWith("*"));
  if (starred && !isSandboxed) {
    throw new Error(
      `Without an OS sandbox, a plugin cannot be confined to a path with "*" in it (${starred}). Rename it.`,
    );
  }
  return [
    knows("--permission") ? "--permission" : "--experimental-permission",
    ...readable.map((pattern) => `--allow-fs-read=${pattern}`),
    ...patterns(write).map((pattern) => `--allow-fs-write=${pattern}`),
    // The wire is a socket. It is the OS sandbox that keeps a plugin off the network.
    ...(knows("--allow-net") ? ["--allow-net"] : []),
    // SQLite opens files without asking the flag.
    ...(!isSandboxed && knows("--experimental-sqlite") ? ["--no-experimental-sqlite"] : []),
  ];
}

/**
 * To Node, a `*` stands for all that follows it, and cannot be escaped. Node 20 mistakes a list in
 * which one entry covers another.
 */
function patterns(paths: readonly string[]): string[] {
  const outermost = (all: readonly string[], stem: (path: string) => string): string[] =>
    [...new Set(all)].filter(
      (path) => !all.some((other) => other !== path && path.startsWith(stem(other))),
    );
  const cut = outermost(paths, (path) => `${path}/`).map((path) => path.replace(/\*.*/s, "*"));
  return outermost(cut, (path) => (path.endsWith("*") ? path.slice(0, -1) : `${path}/`));
}
