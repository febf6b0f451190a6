import { existsSync, statSync } from "node:fs";
import { messageOf } from "../base/errors.js";
import { IN_MEMORY } from "../base/files.js";
import type { Config } from "../config/index.js";
import type { Addresses } from "../store/postgres/address.js";
import { openSqliteStore } from "../store/sqlite/index.js";
import type { Store } from "../store/store.js";

const IN_MEMORY_WARNING = "The store is in memory, so its threads end with the process.";

/** There is no fallback: a store that cannot open is a `ConfigurationError`. */
export async function openStore(config: Config): Promise<Store> {
  const addresses = await postgresAddresses(config);
  if (!addresses) return openSqliteStore(config.settings.persistence.sqlite_path);
  const { openPostgresStore } = await import("../store/postgres/index.js");
  return openPostgresStore(addresses);
}

/** Nothing if the store is SQLite. `sharePool` gives the store's own pool for an address. */
export async function postgresAddresses(config: Config): Promise<Addresses | undefined> {
  const { default_backend, postgres_base_dsn, postgres_databases } = config.settings.persistence;
  if (default_backend === "sqlite") return undefined;
  const path = ["persistence", "postgres_base_dsn"];
  config.need(path);
  if (postgres_base_dsn === undefined) {
    const example = "postgresql://user:password@localhost:5432";
    throw config.error(path, `must be set for the PostgreSQL store, such as to ${example}.`);
  }
  const { addressesOf } = await import("../store/postgres/address.js");
  try {
    return addressesOf(postgres_base_dsn, postgres_databases);
  } catch (error) {
    throw config.error(path, messageOf(error));
  }
}

/** Makes what is missing of the store. `warning` says why a search by vector will not work. */
export async function setUpStore(config: Config): Promise<{
  databases: { database: string; holds: string[]; created: boolean }[];
  warning?: string;
}> {
  const addresses = await postgresAddresses(config);
  if (addresses) return (await import("../store/postgres/set-up.js")).setUp(addresses);
  const database = config.settings.persistence.sqlite_path;
  if (isInMemory(config)) return { databases: [], warning: IN_MEMORY_WARNING };
  const created = !existsSync(database);
  await (await openStore(config)).close();
  return { databases: [{ database, holds: ["metadata", "checkpoints"], created }] };
}

/** Where the store is, in words that hold no password. */
export async function describeStore(config: Config): Promise<{ place: string; warning?: string }> {
  const addresses = await postgresAddresses(config);
  if (isInMemory(config)) return { place: IN_MEMORY, warning: IN_MEMORY_WARNING };
  if (!addresses) return { place: config.settings.persistence.sqlite_path };
  const { vectorProblem } = await import("../store/postgres/set-up.js");
  const labels = new Set(Object.values(addresses).map(({ label }) => label));
  return {
    place: `PostgreSQL: ${[...labels].join(" and ")}`,
    warning: await vectorProblem(addresses),
  };
}

export function hasNoStore(config: Config): boolean {
  const { default_backend, sqlite_path } = config.settings.persistence;
  return isInMemory(config) || (default_backend === "sqlite" && isAbsent(sqlite_path));
}

export function isInMemory({ settings }: Config): boolean {
  const { default_backend, sqlite_path } = settings.persistence;
  return default_backend === "sqlite" && sqlite_path === IN_MEMORY;
}

/** A file that is out of reach is not absent: opening it says what is wrong. */
function isAbsent(path: string): boolean {
  try {
    statSync(path);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ENOENT";
  }
}
