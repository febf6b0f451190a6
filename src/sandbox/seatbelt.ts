import { once } from "node:events";
import { mkdtemp, realpath, rm } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { below, realPath } from "../policy/paths.js";
import type { Launch } from "./launch.js";
import { accessTo, foldersToPin, type Rule } from "./layout.js";
import { type Fixtures, privateFolder } from "./private-folder.js";
import { type ProcessProxy, withProxyVariables } from "./proxy/route.js";

export const SANDBOX_EXEC = "/usr/bin/sandbox-exec";

// `(deny default)` leaves three things open: another process's arguments and environment, XPC
// services, and the fcntl commands 80 and 110, which change a file that was opened for reading.
// Of the sysctls, kern.procargs2 and kern.proc are left out on purpose: they tell of other processes.
const BASE = `(version 1)
(deny default)
(deny process-info*)
(deny mach-lookup (xpc-service-name-prefix ""))
(deny system-fcntl (fcntl-command 80 110))
(allow process-fork process-exec ipc-posix-sem pseudo-tty)
(allow signal process-info* (target self))
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.")
  (sysctl-name-prefix "kern.os") (sysctl-name-prefix "kern.max")
  (sysctl-name "kern.argmax" "kern.hostname" "kern.version" "kern.usrstack64" "vm.loadavg"
    "kern.secure_kernel" "sysctl.proc_cputype"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"
  "com.apple.system.opendirectoryd.membership" "com.apple.bsd.dirhelper"
  "com.apple.PowerManagement.control"))
(allow file-read-metadata)
(allow file-read* (literal "/" "/dev/random" "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null" "/dev/zero") (subpath "/dev/fd"))
(allow file-read* file-write* file-ioctl (literal "/dev/ptmx")
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))`;

// Internet sockets, name look-up and certificate checks; no other local socket.
const NETWORK = `(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
(allow sysctl-read (sysctl-name-prefix "net.routetable."))
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.ocspd" "com.apple.networkd"
  "com.apple.SystemConfiguration.configd" "com.apple.SystemConfiguration.DNSConfiguration"))`;

/** All of the network, none, or only the proxy on this port of loopback. */
type Network = boolean | { port: number };

// Behind the proxy there is no name look-up, and no trustd, which fetches the addresses that a
// certificate names. Either would carry data past the gate.
function networkRules(network: Network): string[] {
  if (typeof network === "boolean") return network ? [NETWORK] : [];
  return [`(allow network-outbound (remote tcp "localhost:${network.port}"))`];
}

/** The arguments of sandbox-exec. Paths are parameters, so none can be read as part of a rule. */
export function seatbeltOptions(
  rules: readonly Rule[],
  network: Network,
  pinned: readonly string[] = [],
): string[] {
  const definitions: string[] = [];
  const parameter = (path: string): string => {
    const name = `P${definitions.length}`;
    definitions.push(`-D${name}=${path}`);
    return `(param "${name}")`;
  };
  // Of the rules that match, the last one decides.
  const lines = rules.flatMap(({ path, access }) => {
    const filter = `(subpath ${parameter(path)})`;
    return [
      `(${access === "none" ? "deny" : "allow"} file-read* ${filter})`,
      `(${access === "write" ? "allow" : "deny"} file-write* ${filter})`,
    ];
  });
  for (const path of [...foldersToPin(rules), ...pinned]) {
    lines.push(`(deny file-write-unlink (literal ${parameter(path)}))`);
  }
  return ["-p", [BASE, ...networkRules(network), ...lines].join("\n"), ...definitions];
}

/** Seatbelt cannot mount, so the process gets folders of its own as TMPDIR and HOME. */
export async function inSeatbelt(
  launch: Launch,
  rules: readonly Rule[],
  way: boolean | ProcessProxy,
  keptIn?: string,
): Promise<Launch> {
  const network = typeof way === "boolean" ? way : await listenFor(way);
  const env =
    typeof network === "boolean" ? launch.env : withProxyVariables(launch.env, network.port, []);
  const own = keptIn
    ? keptFolders(realPath(keptIn), rules)
    : { TMPDIR: await realpath(await mkdtemp(join(tmpdir(), "tenon-command-"))) };
  const folders = Object.values(own);
  const writable = folders.map((path): Rule => ({ path, access: "write" }));
  const options = seatbeltOptions([...rules, ...writable], network, folders);
  return {
    ...launch,
    argv: [SANDBOX_EXEC, ...options, "--", ...launch.argv],
    // macOS itself keeps the loader's variables (DYLD_*) from acting on sandbox-exec.
    env: { ...env, ...own },
    ...(!keptIn && { cleanUp: () => rm(own.TMPDIR, { recursive: true, force: true }) }),
  };
}

/** What the process may reach in the real home is linked from its own, so `~` still finds it. */
function keptFolders(keptIn: string, rules: readonly Rule[]): { TMPDIR: string; HOME?: string } {
  const TMPDIR = privateFolder(join(keptIn, "tmp"), new Map()).path;
  const home = realPath(homedir());
  if (accessTo(home, rules) !== "none") return { TMPDIR };
  const shown = rules.filter(({ path, access }) => access !== "none" && below(home, path));
  const links = shown
    .filter(({ path }) => !shown.some((other) => below(other.path, path)))
    .map(({ path }) => [below(home, path), path] as const);
  return { TMPDIR, HOME: privateFolder(join(keptIn, "home"), new Map(links) as Fixtures).path };
}

/** The process shares the host's loopback, so its proxy gets a port there. */
async function listenFor(proxy: ProcessProxy): Promise<AddressInfo> {
  const listener = createServer().listen({ host: "127.0.0.1", port: 0, exclusive: true });
  await once(listener, "listening");
  proxy.serve(listener);
  return listener.address() as AddressInfo;
}
