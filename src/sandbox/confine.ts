import { readFile } from "node:fs/promises";
import { text } from "node:stream/consumers";
import { messageOf, TenonError } from "../base/errors.js";
import { inBubblewrap, type Moved, type View } from "./bubblewrap.js";
import { findProgram, pathFolders } from "./command-line.js";
import { gitSettings } from "./git-settings.js";
import type { Launch, Limits } from "./launch.js";
import { layOut, withLinks } from "./layout.js";
import { withHandOver } from "./proxy/hand-over.js";
import { NODE_PRELOAD, type ProcessProxy } from "./proxy/route.js";
import { inSeatbelt, SANDBOX_EXEC } from "./seatbelt.js";
import { startProcess } from "./start-process.js";
import { nodeFiles, SYSTEM_SECRETS, systemFolders, toolchains } from "./system-paths.js";

type Sandbox = { kind: "bubblewrap" | "seatbelt"; program: string; problem?: undefined };
/** `problem` says why there is none, and the cure. */
type SandboxStatus = Sandbox | { kind: "none"; problem: string };

interface ConfineOptions {
  sees?: "system" | "toolchains" | "node";
  proxy?: ProcessProxy | undefined;
  /** A folder in which its home and /tmp are kept. Without one, both are discarded when it ends. */
  keptIn?: string | undefined;
  /** A folder that it may write, and sees in the place of another. Only bubblewrap can give that. */
  copy?: { from: string; to: string } | undefined;
}

type Extras = Pick<View, "keptIn" | "moved"> & Pick<ConfineOptions, "proxy">;

/** The one folder that is new in every sandbox of bubblewrap's, whatever else is shown. */
const GIT_SETTINGS = "/dev/.git-settings";

const PROBE_MILLISECONDS = 10_000;
const APPARMOR_SWITCH = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
// Ubuntu's own profile, which 24.04 ships and does not load. It lifts the rule for bubblewrap alone.
const APPARMOR_CURE = `AppArmor restricts user namespaces, as on Ubuntu 24.04. To allow them for bubblewrap, run:
  sudo apt install apparmor-profiles
  sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/
  sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict
If Tenon is in a container, the container must allow them too.`;

let probed: Promise<SandboxStatus> | undefined;

/** Which OS sandbox works here. It is tried out once in a process. */
export function describeSandbox(): Promise<SandboxStatus> {
  probed ??= probe();
  return probed;
}

export async function canSandbox(): Promise<boolean> {
  return (await describeSandbox()).kind !== "none";
}

/**
 * The same launch, inside the OS sandbox. Throws where none works. Besides its limits it `sees` the
 * system's folders; or those, the programs on the host's PATH and settings for git; or only what
 * Node needs to run. With a `proxy`, that is its only way to the network.
 *
 * @example
 * const child = await startProcess(await confine({ argv, cwd, env }, limits));
 */
export async function confine(
  launch: Launch,
  limits: Limits,
  { sees = "system", proxy, keptIn, copy }: ConfineOptions = {},
): Promise<Launch> {
  const found = await describeSandbox();
  if (found.kind === "none") throw new TenonError("permission_denied", found.problem);
  const wrap = proxy ? throughProxy(proxy) : enclose;
  if (sees === "node") return wrap(found, launch, limits, nodeFiles(), { keptIn });
  if (sees === "system") return wrap(found, launch, limits, systemFolders(), { keptIn });

  const canMount = found.kind === "bubblewrap";
  const git = await gitSettings(launch.cwd, limits, canMount ? GIT_SETTINGS : undefined);
  try {
    const seen = [
      ...systemFolders(),
      ...toolchains(limits.write),
      ...(canMount ? [] : [git.folder]),
    ];
    const moved: Moved[] = [
      { from: git.folder, to: GIT_SETTINGS, access: "read" },
      ...git.placeholders,
    ];
    if (copy) moved.push({ ...copy, access: "write" });
    const env = { ...launch.env, ...git.env };
    const inner = await wrap(found, { ...launch, env }, limits, seen, { keptIn, moved });
    return { ...inner, cleanUp: () => git.remove().finally(inner.cleanUp) };
  } catch (error) {
    await git.remove();
    throw error;
  }
}

function throughProxy(proxy: ProcessProxy): typeof enclose {
  return async (sandbox, launch, limits, system, extras) => {
    const own = {
      read: [...(limits.own?.read ?? []), NODE_PRELOAD],
      write: limits.own?.write ?? [],
    };
    const closed = { ...limits, own, network: false };
    const inner = await enclose(sandbox, launch, closed, [...system, ...nodeFiles()], {
      ...extras,
      proxy,
    });
    const cleanUp = async (): Promise<void> => {
      proxy.close();
      await inner.cleanUp?.();
    };
    return { ...inner, failures: proxy.failures, cleanUp };
  };
}

async function enclose(
  sandbox: Sandbox,
  launch: Launch,
  limits: Limits,
  system: readonly string[],
  { proxy, ...extras }: Extras = {},
): Promise<Launch> {
  const rules = layOut({ ...limits, hidden: [...limits.hidden, ...SYSTEM_SECRETS] }, system);
  const { read, write, own, links = [] } = limits;
  if (sandbox.kind === "seatbelt")
    return inSeatbelt(launch, withLinks(rules, links), proxy ?? limits.network, extras.keptIn);
  const names = [...system, ...read, ...write, ...(own ? [...own.read, ...own.write] : [])];
  const inner = proxy ? withHandOver(launch, proxy) : launch;
  return inBubblewrap(sandbox.program, inner, {
    rules,
    names,
    links,
    network: limits.network,
    ...extras,
  });
}

async function probe(): Promise<SandboxStatus> {
  const sandbox = locate();
  if (sandbox.kind === "none") return sandbox;
  const failure = await tryOut(sandbox).catch(messageOf);
  if (failure === undefined) return sandbox;
  const cure = await cureFor(sandbox);
  return { kind: "none", problem: `${sandbox.program} does not work here (${failure}). ${cure}` };
}

async function cureFor({ kind }: Sandbox): Promise<string> {
  if (kind === "seatbelt") return "It cannot run inside another sandbox.";
  const restricted = await readFile(APPARMOR_SWITCH, "utf8").catch(() => "0");
  return restricted.trim() === "1"
    ? APPARMOR_CURE
    : "It needs user namespaces, which containers often forbid.";
}

function locate(): SandboxStatus {
  if (process.platform === "darwin") return { kind: "seatbelt", program: SANDBOX_EXEC };
  if (process.platform !== "linux") {
    return { kind: "none", problem: "Only Linux and macOS have a sandbox that Tenon can use." };
  }
  // npm and virtual environments put a project's folders first, and a command can write to those.
  const folders = pathFolders(process.env.PATH).filter((path) => !path.includes("/node_modules/"));
  const program = findProgram("bwrap", [...folders.filter((f) => f === "/usr/bin"), ...folders]);
  if (program) return { kind: "bubblewrap", program };
  return { kind: "none", problem: 'bwrap is not on PATH. Install the package "bubblewrap".' };
}

/** Runs an empty command in the sandbox. Returns what went wrong, if anything did. */
async function tryOut(sandbox: Sandbox): Promise<string | undefined> {
  const launch = { argv: ["/bin/sh", "-c", ":"], cwd: "/usr", env: {} };
  // Whichever has more to go wrong: Seatbelt's longer profile, or bubblewrap's own network.
  const network = sandbox.kind === "seatbelt";
  const limits = { read: [], write: [], hidden: [], readOnly: [], network };
  const signal = AbortSignal.timeout(PROBE_MILLISECONDS);
  const child = await startProcess(await enclose(sandbox, launch, limits, systemFolders()), signal);
  const [exitCode, said] = await Promise.all([child.exited, text(child.stderr)]);
  return exitCode === 0 ? undefined : said.trim() || "it did not finish";
}
