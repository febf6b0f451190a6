import { isWithin, realPath } from "../../policy/index.js";
import { describeSandbox } from "../../sandbox/index.js";
import { Blame } from "../blame.js";
import type { ConfinedOptions } from "../confined/index.js";
import type { Candidate } from "../discover/candidates.js";
import type { Found } from "../discover/found.js";
import type { Hashed } from "../lock/hash.js";
import type { HostOptions } from "../options.js";
import type { Program } from "../program.js";
import { adapterFor } from "./foreign.js";
import { importBundle } from "./import/import-bundle.js";
import { HOST } from "./import/resolve-package.js";
import { type ImportScope, importScopeOf } from "./import/scope.js";
import { Instance } from "./instance/index.js";
import { assertNoLinks } from "./state-links.js";

/** A plugin that is opened only to be looked at has no users to blame. */
type Lifetime = Pick<ConfinedOptions, "signal" | "onCrash"> &
  Partial<Pick<ConfinedOptions, "blame" | "onBlame">>;

/** Imports a plugin where its trust level says: here, or in a process of its own. */
export async function openPlugin(
  candidate: Candidate,
  options: HostOptions,
  lifetime: Lifetime,
): Promise<Program> {
  const { found, trust } = candidate;
  if (trust === "standard" || trust === "untrusted") assertNoLinks(candidate, options);
  if (!found) return new Instance(await candidate.import?.(options));
  if (found.problem) throw new Error(found.problem);
  assertOutOfReach(found, []);
  if (found.format) {
    await pinnedCode(candidate, options);
    return new Instance(await adapterFor(candidate, found, options));
  }
  if (trust !== "trusted") return openConfined(candidate, found, options, lifetime);
  const pinned = await pinnedCode(candidate, options);
  const file = pinned?.file ?? (await bundleOf(found, options));
  return new Instance(await importBundle(file, found));
}

async function bundleOf(
  found: Found,
  { cacheDir }: HostOptions,
  scope?: ImportScope,
): Promise<string> {
  const { bundleWithInputs } = await import("./import/index.js");
  const { file, inputs } = await bundleWithInputs(found.path, { cacheDir, scope });
  const read = inputs.flatMap(({ probe, seen }) => {
    if (seen && "file" in probe && (probe.isSource || probe.isSetting)) return realPath(probe.file);
    return seen && "specifier" in probe && !isWithin(HOST, seen) ? seen : [];
  });
  assertOutOfReach(found, read);
  return file;
}

/** A command's change to a protected path lasts for a moment, and a reload may fall in it. */
function assertOutOfReach({ path, wasInReach }: Found, read: readonly string[]): void {
  const file = wasInReach && [path, ...read].find(wasInReach);
  if (!file) return;
  throw new Error(
    `A command or server that is running could have written ${file}. Read the file, and reload when that has ended, or start Tenon again.`,
  );
}

/** Throws if the plugin is pinned, and its code or its grants are not those that were accepted. */
async function pinnedCode(
  { found, grants }: Candidate,
  options: HostOptions,
): Promise<Hashed | undefined> {
  if (!found?.pin) return undefined;
  const { verifyCode, verifyGrants } = await import("../lock/verify.js");
  verifyGrants(grants, found.pin, options);
  return verifyCode(found, found.pin, options);
}

async function openConfined(
  candidate: Candidate,
  found: Found,
  options: HostOptions,
  lifetime: Lifetime,
): Promise<Program> {
  const { name, grants, storage } = candidate;
  const { plugins, logger } = options;
  await checkSandbox(candidate, options);
  const { ConfinedProgram } = await import("../confined/index.js");
  const pinned = await pinnedCode(candidate, options);
  const scope = pinned?.scope ?? importScopeOf(found, options.policy);
  const bundle = pinned?.file ?? (await bundleOf(found, options, scope));
  const code = [bundle, ...scope.paths()];
  return ConfinedProgram.open({
    blame: new Blame(name),
    onBlame() {},
    ...lifetime,
    name,
    logger,
    entry: { name, bundle, path: found.path, exportName: found.exportName },
    launchOptions: { code, grants, dataDir: options.dataDir(storage), memoryMb: plugins.memory_mb },
    loadSeconds: plugins.load_timeout,
    beforeRestart: () => pinnedCode(candidate, options),
  });
}

async function checkSandbox(
  { name, trust }: Candidate,
  { plugins, logger }: HostOptions,
): Promise<void> {
  const { problem } = await describeSandbox();
  if (!problem) return;
  if (trust === "untrusted") throw new Error(`An untrusted plugin needs an OS sandbox. ${problem}`);
  if (plugins.sandbox === "required") throw new Error(`plugins.sandbox is "required". ${problem}`);
  logger.warn(
    `${name} is confined by Node's permission flag alone, which does not stop it from opening sockets, ` +
      `sending signals or following links in its own folder. By those, a hostile plugin can gain all your rights. ${problem}`,
  );
}
