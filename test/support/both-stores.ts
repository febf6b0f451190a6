import { afterAll, beforeAll, beforeEach, describe } from "vitest";
import { folder } from "./folder.js";
import { noPostgres, startPostgres } from "./postgres.js";

export const internalsOf = (runtime) => runtime[Symbol.for("tenon.internals")];

/** Stops the thread's run with nothing more written, as the death of its process would. */
export const crash = (runtime, threadId) => internalsOf(runtime).runs.interrupt([threadId]);

/** Declares the tests once for each store. Within a test, `open` is `start` on one database. */
export function onBothStores<Start extends (options) => unknown>(
  start: Start,
  declare: (open: Start) => void,
) {
  describe.each(["SQLite", "PostgreSQL"])("on %s", (store) => {
    const isPostgres = store === "PostgreSQL";
    let server: Awaited<ReturnType<typeof startPostgres>> | undefined;
    let shared: { dir: string; config: object };
    let databases = 0;
    beforeAll(async () => {
      if (isPostgres && !noPostgres) server = await startPostgres();
    });
    afterAll(() => server?.stop());
    beforeEach(async ({ skip }) => {
      skip(isPostgres && Boolean(noPostgres), noPostgres);
      const name = `test_${++databases}`;
      await server?.sql(`CREATE DATABASE ${name}`);
      const dsn = `${server?.dsn}/${name}`;
      const persistence = { default_backend: "postgresql", postgres_base_dsn: dsn };
      shared = { dir: folder(), config: server ? { persistence } : {} };
    });
    declare((({ config, ...options } = {}) =>
      start({ ...options, dir: shared.dir, config: { ...shared.config, ...config } })) as Start);
  });
}
