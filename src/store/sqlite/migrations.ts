/** "Teno" in ASCII. It stands in the file's header, and tells a store from any other database. */
export const APPLICATION_ID = 0x54656e6f;

/**
 * Entry n takes a store from format n to n + 1. Add to the end, and never change a released entry.
 * Times are milliseconds since 1970.
 */
export const MIGRATIONS: readonly string[] = [
  `
  CREATE TABLE entries (
    root_id TEXT NOT NULL,
    seq INTEGER NOT NULL,
    thread_id TEXT NOT NULL,
    type TEXT NOT NULL,
    time INTEGER NOT NULL,
    summary TEXT NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (root_id, seq)
  );

  -- A released lease keeps its row, with no holder, so that an epoch is never used twice.
  CREATE TABLE leases (
    root_id TEXT PRIMARY KEY,
    epoch INTEGER NOT NULL,
    holder TEXT,
    expires_at INTEGER NOT NULL
  ) WITHOUT ROWID;

  -- revision orders the threads by their last change, whatever the clock does.
  CREATE TABLE threads (
    id TEXT NOT NULL PRIMARY KEY,
    agent TEXT NOT NULL,
    title TEXT NOT NULL,
    status TEXT NOT NULL,
    last_run TEXT NOT NULL,
    tags TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    revision INTEGER NOT NULL UNIQUE
  );

  CREATE TABLE plugin_values (
    plugin TEXT NOT NULL,
    key TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    expires_at INTEGER,
    value TEXT NOT NULL,
    PRIMARY KEY (plugin, key)
  );
  CREATE INDEX plugin_values_expiry ON plugin_values (plugin, expires_at)
    WHERE expires_at IS NOT NULL;

  -- A running total, so that checking a quota does not read all of a plugin's rows.
  CREATE TABLE plugin_usage (plugin TEXT PRIMARY KEY, bytes INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TRIGGER plugin_value_added AFTER INSERT ON plugin_values BEGIN
    INSERT INTO plugin_usage VALUES (new.plugin, new.bytes)
      ON CONFLICT (plugin) DO UPDATE SET bytes = bytes + new.bytes;
  END;
  CREATE TRIGGER plugin_value_changed AFTER UPDATE ON plugin_values BEGIN
    UPDATE plugin_usage SET bytes = bytes + new.bytes - old.bytes WHERE plugin = new.plugin;
  END;
  CREATE TRIGGER plugin_value_removed AFTER DELETE ON plugin_values BEGIN
    UPDATE plugin_usage SET bytes = bytes - old.bytes WHERE plugin = old.plugin;
  END;

  CREATE TABLE collections (
    id INTEGER PRIMARY KEY,
    plugin TEXT NOT NULL,
    name TEXT NOT NULL,
    UNIQUE (plugin, name)
  );

  -- item is the collection's id times 2^32, plus a serial number.
  CREATE TABLE items (
    item INTEGER PRIMARY KEY,
    collection INTEGER NOT NULL,
    id TEXT NOT NULL,
    time INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    fields TEXT NOT NULL,
    title TEXT,
    text TEXT NOT NULL,
    data TEXT,
    UNIQUE (collection, id)
  );
  CREATE INDEX items_time ON items (collection, time);

  -- One row for each value of each field. The value is JSON.
  CREATE TABLE item_fields (
    collection INTEGER NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    item INTEGER NOT NULL,
    PRIMARY KEY (item, name, value)
  ) WITHOUT ROWID;
  CREATE INDEX item_fields_value ON item_fields (collection, name, value);

  CREATE VIRTUAL TABLE item_words USING fts5(
    title, text, tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'"
  );
  INSERT INTO item_words (item_words, rank) VALUES ('secure-delete', 1);

  -- The signs stand apart from the vectors, so that a search scans a small table.
  CREATE TABLE item_vectors (item INTEGER PRIMARY KEY, vector BLOB NOT NULL);
  CREATE TABLE item_signs (
    item INTEGER PRIMARY KEY,
    model TEXT NOT NULL,
    dimensions INTEGER NOT NULL,
    signs BLOB NOT NULL,
    serial INTEGER NOT NULL
  );
  CREATE INDEX item_signs_serial ON item_signs (serial);
  -- One row. It only counts up, so a process can ask for the signs that it has not seen.
  CREATE TABLE signs_written (serial INTEGER NOT NULL);
  INSERT INTO signs_written VALUES (0);

  CREATE TRIGGER item_added AFTER INSERT ON items BEGIN
    INSERT INTO plugin_usage SELECT plugin, new.bytes FROM collections WHERE id = new.collection
      ON CONFLICT (plugin) DO UPDATE SET bytes = bytes + new.bytes;
  END;
  CREATE TRIGGER item_removed AFTER DELETE ON items BEGIN
    UPDATE plugin_usage SET bytes = bytes - old.bytes
      WHERE plugin = (SELECT plugin FROM collections WHERE id = old.collection);
    DELETE FROM item_fields WHERE item = old.item;
    DELETE FROM item_vectors WHERE item = old.item;
    DELETE FROM item_signs WHERE item = old.item;
  END;
  `,
  `
  -- '' is nobody. NULL is a row that was written in format 1, whose owner has yet to be found.
  ALTER TABLE threads ADD COLUMN owner TEXT;
  CREATE INDEX threads_owner ON threads (owner, revision);
  ALTER TABLE threads ADD COLUMN is_id_chosen INTEGER NOT NULL DEFAULT 0;

  CREATE TABLE files (hash TEXT NOT NULL PRIMARY KEY, bytes BLOB NOT NULL);
  CREATE TABLE thread_files (
    root_id TEXT NOT NULL,
    hash TEXT NOT NULL,
    added_at INTEGER NOT NULL,
    PRIMARY KEY (root_id, hash)
  ) WITHOUT ROWID;
  CREATE INDEX thread_files_hash ON thread_files (hash);

  -- digest stands for the agent, the user and the key.
  CREATE TABLE idempotency_keys (
    digest TEXT PRIMARY KEY,
    input_hash TEXT NOT NULL,
    root_id TEXT NOT NULL,
    after_seq INTEGER NOT NULL
  ) WITHOUT ROWID;
  CREATE INDEX idempotency_keys_root ON idempotency_keys (root_id);

  CREATE TABLE inbox (
    serial INTEGER PRIMARY KEY,
    root_id TEXT NOT NULL,
    id TEXT NOT NULL,
    data TEXT NOT NULL,
    UNIQUE (root_id, id)
  );
  CREATE TABLE closed_inboxes (root_id TEXT PRIMARY KEY, run INTEGER NOT NULL) WITHOUT ROWID;

  -- Those that have begun and not ended. With '' for root_id, it is the owner who is forgotten.
  CREATE TABLE deletions (
    root_id TEXT NOT NULL,
    owner TEXT NOT NULL,
    agent TEXT NOT NULL,
    time INTEGER NOT NULL,
    PRIMARY KEY (root_id, owner)
  ) WITHOUT ROWID;
  `,
];
