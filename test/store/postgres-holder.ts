import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { expect, onTestFinished } from "vitest";
import { entry } from "./contract.js";

/** A process that holds thread t, and appends to it when it is sent a line. */
export async function startHolder(dsn: string, leaseSeconds: number) {
  const built = (name) => new URL(`../../dist/store/postgres/${name}.js`, import.meta.url);
  const code = `
    import { addressesOf } from "${built("address")}";
    import { openPostgresStore } from "${built("index")}";
    const store = await openPostgresStore(addressesOf("${dsn}"), { leaseSeconds: ${leaseSeconds} });
    const lease = await store.lease("t");
    console.log("holding");
    for await (const _ of process.stdin) {
      console.log(await lease.append([${JSON.stringify(entry(1))}]).catch((error) => error.code));
    }`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", code]);
  onTestFinished(() => void child.kill("SIGKILL"));
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const line = async () => (await lines.next()).value;
  expect(await line()).toBe("holding");
  return { child, line };
}
