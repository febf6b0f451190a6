import {
  accessSync,
  chmodSync,
  constants,
  mkdirSync,
  realpathSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { attempt, ConfigurationError } from "../../base/errors.js";
import { IN_MEMORY } from "../../base/files.js";
import { Database } from "./database.js";
import { type Connection, connect, explain, isBusy } from "./driver.js";
import { APPLICATION_ID, MIGRATIONS } from "./migrations.js";

const SMALLEST_DATABASE = 512;

/** Opens the file, or makes it, and brings it up to the current format. */
export async function openDatabase(path: string, busySeconds: number): Promise<Database> {
  const isFile = path !== IN_MEMORY;
  let connection: Connection | undefined;
  try {
    if (isFile) prepareFile(path);
    connection = connect(path);
    const busyMilliseconds = Math.round(busySeconds * 1000);
    connection.exec(`PRAGMA busy_timeout = ${busyMilliseconds}`);
    // Nothing is written before this has accepted the file.
    const format = formatOf(connection, path);
    if (isFile) keepPrivate(path);
    else connection.exec("PRAGMA temp_store = MEMORY");
    await useWal(connection, busySeconds);
    connection.exec("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON");
    if (format < MIGRATIONS.length) migrate(connection, path);
    return new Database(connection, path, busyMilliseconds);
  } catch (cause) {
    connection?.close();
    if (cause instanceof ConfigurationError) throw cause;
    const cure = "Check that the path names a file in a folder that you may write to.";
    throw refusal(path, explain(cause, cure), { cause });
  }
}

function refusal(path: string, why: string, options?: ErrorOptions): ConfigurationError {
  return new ConfigurationError(`The store ${path} cannot be opened: ${why}`, options);
}

function foreign(path: string): ConfigurationError {
  return refusal(path, "it is not a Tenon store. Move it away, or give the store another path.");
}

function prepareFile(path: string): void {
  const folder = dirname(path);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (create(path, "") && basename(folder) === ".tenon") {
    if (statSync(folder).uid === process.getuid?.()) chmodSync(folder, 0o700);
    create(join(folder, ".gitignore"), "*\n");
  }
  // SQLite would open a write-protected file read-only, and overwrite a file of one byte.
  accessSync(path, constants.R_OK | constants.W_OK);
  const file = statSync(path);
  if (!file.isFile() || (file.size > 0 && file.size < SMALLEST_DATABASE)) throw foreign(path);
}

/** A store that was copied or restored has the modes that the copy gave it. */
function keepPrivate(path: string): void {
  const real = realpathSync(path);
  for (const file of [real, `${real}-wal`, `${real}-shm`]) {
    try {
      if (statSync(file).mode & 0o077) chmodSync(file, 0o600);
    } catch {
      // It is absent, or another user's, or its disk has no modes.
    }
  }
}

/** Never opens a file that exists: closing it would drop this process's SQLite locks on it. */
function create(path: string, text: string): boolean {
  try {
    writeFileSync(path, text, { flag: "wx", mode: 0o600 });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
    throw error;
  }
}

/** 0 for an empty database. One query, so that it cannot see half of another process's set-up. */
function formatOf(connection: Connection, path: string): number {
  const sql = `SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) AS objects
    FROM pragma_application_id, pragma_user_version`;
  const [header] = connection.prepare(sql).all([]);
  const format = Number(header?.user_version);
  if (header?.application_id === 0 && format === 0 && header.objects === 0) return 0;
  if (header?.application_id !== APPLICATION_ID || format < 1) throw foreign(path);
  if (format > MIGRATIONS.length) {
    const known = `this version of Tenon reads up to format ${MIGRATIONS.length}`;
    throw refusal(path, `it has format ${format}, and ${known}. Upgrade Tenon.`);
  }
  return format;
}

/** When two processes switch a new file to WAL at once, SQLite fails one without waiting. */
async function useWal(connection: Connection, busySeconds: number): Promise<void> {
  const deadline = Date.now() + busySeconds * 1000;
  for (;;) {
    try {
      return connection.exec("PRAGMA journal_mode = WAL");
    } catch (error) {
      if (!isBusy(error) || Date.now() > deadline) throw error;
      await sleep(5 + Math.random() * 20);
    }
  }
}

function migrate(connection: Connection, path: string): void {
  connection.exec("BEGIN IMMEDIATE");
  try {
    // Read again under the lock: another process may have come first.
    for (const sql of MIGRATIONS.slice(formatOf(connection, path))) connection.exec(sql);
    connection.exec(`PRAGMA application_id = ${APPLICATION_ID}`);
    connection.exec(`PRAGMA user_version = ${MIGRATIONS.length}`);
    connection.exec("COMMIT");
  } catch (error) {
    // After a full disk SQLite has rolled back by itself.
    attempt(() => connection.exec("ROLLBACK"));
    throw error;
  }
}
