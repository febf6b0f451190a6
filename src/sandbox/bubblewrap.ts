import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { isFolder } from "../base/files.js";
import { below, isWithin, realPath } from "../policy/paths.js";
import type { Launch } from "./launch.js";
import { accessTo, foldersToPin, type Rule } from "./layout.js";
import { type Fixtures, privateFolder } from "./private-folder.js";
import { reserve } from "./watcher.js";

export interface View {
  rules: readonly Rule[];
  /** Paths as they were given, which may lead through links to those of the rules. */
  names: readonly string[];
  /** Links that must stay as they are. */
  links?: readonly string[];
  network: boolean;
  /** Where its home and /tmp are kept. Without it, both are discarded when it ends. */
  keptIn?: string | undefined;
  /** Files and folders that are shown at another path than their own, in the place of all that is there. */
  moved?: readonly Moved[];
}

export interface Moved {
  from: string;
  to: string;
  access: "read" | "write";
}

/** For each path, the options that put something there. */
type Steps = Map<string, string[]>;

/**
 * The environment and the mounts go through a pipe. So they are not shown by `ps`, and a variable
 * such as LD_PRELOAD acts only inside the sandbox, not on bubblewrap itself.
 */
export function inBubblewrap(program: string, launch: Launch, view: View): Launch {
  const cwd = realPath(launch.cwd);
  const options = [
    ...["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"],
    ...(view.network ? ["--share-net"] : []),
    ...mounts(view, cwd),
    ...["--chdir", cwd],
    ...Object.entries({ ...launch.env, TMPDIR: "/tmp" }).flatMap((pair) => ["--setenv", ...pair]),
  ];
  // A NUL ends an option, so the text after it would be read as a further one.
  if (options.some((option) => option.includes("\0"))) {
    throw new TypeError("A path or an environment variable holds a NUL character.");
  }
  return {
    argv: [program, "--args", "3", "--", ...launch.argv],
    cwd: "/",
    env: {},
    hasNoInput: launch.hasNoInput,
    hasWire: launch.hasWire,
    onChannel: launch.onChannel,
    options: options.map((option) => `${option}\0`).join(""),
    ...reserve(view.rules, view.links),
  };
}

function mounts({ rules, names, keptIn, moved = [] }: View, cwd: string): string[] {
  // To cover a missing path, bubblewrap would create it. Such a path is reserved instead.
  const present = rules.filter(({ path }) => existsSync(path));
  const isShown = (path: string): boolean => accessTo(path, present) !== "none";
  const steps: Steps = new Map();
  let covers: string[] = [];

  const home = realPath(homedir());
  if (!isShown(home) && home !== "/") steps.set(home, ["--tmpfs", home]);
  if (!isShown(cwd) && cwd !== home) steps.set(cwd, ["--dir", cwd]);
  if (accessTo("/tmp", present) !== "write") steps.set("/tmp", ["--tmpfs", "/tmp"]);
  for (const path of foldersToPin(present)) steps.set(path, ["--bind", path, path]);
  for (const { path, access } of present) {
    if (access !== "none") {
      steps.set(path, [access === "write" ? "--bind" : "--ro-bind", path, path]);
    } else if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) {
      steps.set(path, ["--tmpfs", path]);
      covers.push(path);
    } else {
      // Such a mount allows no devices, so the file cannot even be opened.
      steps.set(path, ["--ro-bind", "/dev/null", path]);
    }
  }
  const links = names.filter((name) => realPath(name) !== name && !isShown(name));
  for (const name of links) {
    const isOutermost = !links.some((other) => other !== name && isWithin(other, name));
    if (isOutermost) steps.set(name, ["--symlink", realPath(name), name]);
  }
  steps.set("/proc", ["--proc", "/proc"]).set("/dev", ["--dev", "/dev"]);
  if (!isShown("/")) covers.push("/");
  for (const { from, to, access } of moved) {
    for (const path of steps.keys()) if (isWithin(to, path)) steps.delete(path);
    covers = covers.filter((path) => !isWithin(to, path));
    steps.set(to, [access === "write" ? "--bind" : "--ro-bind", from, to]);
  }
  // The home may lie in /tmp, so it goes first.
  for (const [name, top] of Object.entries({ home, tmp: "/tmp" })) {
    const isEmpty = steps.get(top)?.[0] === "--tmpfs" && !covers.includes(top);
    if (keptIn && isEmpty) keep(steps, top, join(keptIn, name));
  }

  return [
    ...[...steps].sort(([a], [b]) => a.length - b.length).flatMap(([, step]) => step),
    ...covers.flatMap((path) => ["--remount-ro", path]),
  ];
}

/** Puts the private folder that is kept in `base` at `top`, around whatever is mounted there. */
function keep(steps: Steps, top: string, base: string): void {
  const isMount = (path: string): boolean =>
    !["--dir", "--symlink", undefined].includes(steps.get(path)?.[0]);
  const inside = [...steps.keys()].filter((path) => below(top, path));
  const mounted = inside.filter(isMount);
  const wanted = inside
    .filter((path) => !mounted.some((other) => below(other, path)))
    .map((path) => {
      const [option, source = ""] = steps.get(path) ?? [];
      if (!isMount(path)) steps.delete(path);
      const isFile = option?.endsWith("bind") && !isFolder(source);
      return [
        below(top, path),
        option === "--symlink" ? source : isFile ? "file" : "folder",
      ] as const;
    });

  const { path: folder, fixtures } = privateFolder(base, new Map(wanted) as Fixtures);
  steps.set(top, ["--bind", folder, top]);
  for (const [name, kind] of fixtures) {
    const path = join(top, name);
    if (!kind.startsWith("/") && !mounted.some((other) => isWithin(other, path)))
      steps.set(path, ["--bind", join(folder, name), path]);
  }
}
