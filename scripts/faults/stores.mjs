// For each store: its config, and how to lock it and to fill its disk.

import { once } from "node:events";
import { join } from "node:path";
import pg from "pg";
import { connect } from "../../dist/store/sqlite/driver.js";
import { startPostgres } from "../../test/support/postgres.js";
import { tenon } from "../chaos/worker.mjs";
import { withSite } from "./site.mjs";

const sqlite = async () => ({
  async lock(site) {
    const connection = connect(join(site.dir, ".tenon/tenon.db"));
    connection.exec("PRAGMA busy_timeout = 60000; BEGIN IMMEDIATE");
    return () => connection.exec("ROLLBACK");
  },
  // The system refuses to let the write-ahead log grow.
  runOutOfSpace: (site, job, level) => site.run(job, 500 + 90 * level),
  stop() {},
});

async function postgresql() {
  const server = await startPostgres();
  const persistence = { default_backend: "postgresql", postgres_base_dsn: server.dsn };
  await withSite({ persistence }, ({ dir }) => once(tenon(dir, "db", "init"), "close"));
  return {
    persistence,
    async lock() {
      const client = new pg.Client({ ...server.connection, database: "tenon" });
      await client.connect();
      await client.query("BEGIN; LOCK tenon.entries");
      return () => client.end();
    },
    // The disk is not filled: a trigger raises the error that a full one gives.
    async runOutOfSpace(site, job, level) {
      const fill = `CREATE FUNCTION no_space() RETURNS trigger LANGUAGE plpgsql
          AS 'BEGIN RAISE disk_full USING MESSAGE = ''No space left on device''; END';
        CREATE TRIGGER no_space BEFORE INSERT ON tenon.entries FOR EACH ROW
          WHEN (NEW.seq > ${6 + 9 * level}) EXECUTE FUNCTION no_space()`;
      await server.sql(fill, "tenon");
      return site.run(job).finally(() => server.sql("DROP FUNCTION no_space CASCADE", "tenon"));
    },
    stop: server.stop,
  };
}

export const STORES = { sqlite, postgresql };
