const THREADS = `
  -- revision orders the threads by their last change, whatever the clocks do.
  CREATE TABLE tenon.threads (
    id text COLLATE "C" PRIMARY KEY,
    agent text NOT NULL,
    title text NOT NULL,
    status text NOT NULL,
    last_run text NOT NULL,
    tags text[] NOT NULL,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    revision bigserial UNIQUE,
    -- Of the last lease under which the row was written.
    epoch bigint NOT NULL DEFAULT 0
  );
  CREATE INDEX ON tenon.threads (id) WHERE last_run = 'running';
`;

const QUOTAS = `
  CREATE TABLE tenon.plugin_usage (plugin text PRIMARY KEY, bytes bigint NOT NULL);

  -- Every write of a plugin starts here, so that they take turns and its total stays true.
  CREATE FUNCTION tenon.lock_plugin(who text) RETURNS void LANGUAGE plpgsql AS $$
  BEGIN
    INSERT INTO tenon.plugin_usage VALUES (who, 0) ON CONFLICT DO NOTHING;
    PERFORM FROM tenon.plugin_usage WHERE plugin = who FOR UPDATE;
  END $$;

  -- A plugin whose quota was lowered may still shrink what it has.
  CREATE FUNCTION tenon.charge(who text, change numeric, quota float8)
  RETURNS void LANGUAGE plpgsql AS $$
  DECLARE
    total bigint;
  BEGIN
    IF coalesce(change, 0) = 0 THEN RETURN; END IF;
    UPDATE tenon.plugin_usage SET bytes = bytes + change WHERE plugin = who
      RETURNING bytes INTO total;
    IF change > 0 AND total > quota THEN
      RAISE 'over the quota' USING ERRCODE = 'TN001', DETAIL = total;
    END IF;
  END $$;
`;

const VALUES = `
  -- A key may be too long for an index, so its digest stands in.
  CREATE TABLE tenon.plugin_values (
    plugin text NOT NULL,
    digest uuid NOT NULL,
    key text NOT NULL,
    bytes integer NOT NULL,
    expires_at bigint,
    value text NOT NULL,
    PRIMARY KEY (plugin, digest)
  );
  CREATE INDEX ON tenon.plugin_values (plugin, expires_at) WHERE expires_at IS NOT NULL;

  -- The recent increments, so that one which is sent twice counts once.
  CREATE TABLE tenon.increments (
    id uuid PRIMARY KEY,
    plugin text NOT NULL,
    time bigint NOT NULL,
    total float8 NOT NULL
  );
  CREATE INDEX ON tenon.increments (plugin, time);

  -- A value of NULL deletes the key.
  CREATE FUNCTION tenon.set_value(
    who text, quota float8, key_digest uuid, new_key text, key_bytes integer,
    new_value text, expiry bigint
  ) RETURNS void LANGUAGE plpgsql AS $$
  DECLARE
    size integer := key_bytes + octet_length(new_value);
    moment bigint := tenon.now();
    freed bigint;
    replaced integer;
  BEGIN
    PERFORM tenon.lock_plugin(who);
    WITH expired AS (
      DELETE FROM tenon.plugin_values WHERE plugin = who AND expires_at <= moment RETURNING bytes
    ) SELECT sum(bytes) INTO freed FROM expired;
    PERFORM tenon.charge(who, -freed, quota);

    DELETE FROM tenon.plugin_values WHERE plugin = who AND digest = key_digest
      RETURNING bytes INTO replaced;
    PERFORM tenon.charge(who, coalesce(size, 0) - coalesce(replaced, 0), quota);
    IF new_value IS NOT NULL THEN
      INSERT INTO tenon.plugin_values VALUES (who, key_digest, new_key, size, expiry, new_value);
    END IF;
  END $$;

  -- Returns NULL if the key holds something other than a number.
  CREATE FUNCTION tenon.increment(
    who text, quota float8, key_digest uuid, new_key text, key_bytes integer,
    step float8, request uuid
  ) RETURNS float8 LANGUAGE plpgsql SET extra_float_digits = 1 AS $$
  DECLARE
    moment bigint := tenon.now();
    known tenon.plugin_values;
    result float8;
  BEGIN
    PERFORM tenon.lock_plugin(who);
    SELECT total INTO result FROM tenon.increments WHERE id = request;
    IF FOUND THEN RETURN result; END IF;

    SELECT * INTO known FROM tenon.plugin_values
      WHERE plugin = who AND digest = key_digest AND (expires_at IS NULL OR expires_at > moment);
    IF known.value !~ '^-?[0-9]' THEN RETURN NULL; END IF;
    result := coalesce(known.value::float8, 0) + step;
    PERFORM tenon.set_value(
      who, quota, key_digest, new_key, key_bytes, result::text, known.expires_at
    );
    DELETE FROM tenon.increments WHERE plugin = who AND time < moment - 600000;
    INSERT INTO tenon.increments VALUES (request, who, moment, result);
    RETURN result;
  END $$;
`;

const ITEMS = `
  -- English stems, without the stop words of PostgreSQL's own configuration.
  CREATE TEXT SEARCH DICTIONARY tenon.stems (TEMPLATE = snowball, LANGUAGE = english);
  CREATE TEXT SEARCH CONFIGURATION tenon.words (COPY = simple);
  ALTER TEXT SEARCH CONFIGURATION tenon.words ALTER MAPPING FOR asciiword WITH tenon.stems;

  -- id is a digest of the plugin and the name.
  CREATE TABLE tenon.collections (id uuid PRIMARY KEY, plugin text NOT NULL, name text NOT NULL);
  CREATE INDEX ON tenon.collections (plugin);

  -- facets has a digest for each value of each field. words also has the collection's id, so that
  -- one index answers a search. vector is a plain array, so that storing needs no extension.
  CREATE TABLE tenon.items (
    item bigserial PRIMARY KEY,
    collection uuid NOT NULL,
    id text COLLATE "C" NOT NULL,
    time bigint NOT NULL,
    bytes integer NOT NULL,
    dimensions integer,
    model text,
    facets uuid[] NOT NULL,
    words tsvector NOT NULL,
    fields text NOT NULL,
    title text,
    text text NOT NULL,
    data text,
    vector real[],
    UNIQUE (collection, id)
  );
  ALTER TABLE tenon.items ALTER vector SET STORAGE EXTERNAL, ALTER vector SET STATISTICS 0;
  CREATE INDEX items_time ON tenon.items (collection, time, item);
  CREATE INDEX items_dimensions ON tenon.items (dimensions, collection) WHERE dimensions > 0;
  CREATE INDEX items_facets ON tenon.items USING gin (facets) WITH (gin_pending_list_limit = 256);
  CREATE INDEX items_words ON tenon.items USING gin (words) WITH (gin_pending_list_limit = 256);

  CREATE FUNCTION tenon.upsert_items(
    who text, quota float8, target uuid, target_name text, most_collections integer,
    ids text[], batch json
  ) RETURNS void LANGUAGE plpgsql AS $$
  DECLARE
    replaced bigint;
    added bigint;
  BEGIN
    PERFORM tenon.lock_plugin(who);
    INSERT INTO tenon.collections VALUES (target, who, target_name) ON CONFLICT DO NOTHING;
    IF FOUND AND (SELECT count(*) FROM tenon.collections WHERE plugin = who) > most_collections THEN
      RAISE 'too many collections' USING ERRCODE = 'TN002';
    END IF;

    WITH gone AS (
      DELETE FROM tenon.items WHERE collection = target AND id = ANY (ids) RETURNING bytes
    ) SELECT coalesce(sum(bytes), 0) INTO replaced FROM gone;
    WITH written AS (
      INSERT INTO tenon.items (
        collection, id, time, bytes, dimensions, model, facets, words, fields, title, text, data,
        vector
      )
      SELECT target, id, time, bytes, cardinality(vector), model, facets,
        setweight(to_tsvector('tenon.words', title_words), 'A')
          || to_tsvector('tenon.words', text_words) || target::text::tsvector,
        fields, title, text, data, vector
      FROM json_to_recordset(batch) AS given (
        id text, time bigint, bytes integer, model text, facets uuid[], title_words text,
        text_words text, fields text, title text, text text, data text, vector real[]
      )
      RETURNING bytes
    ) SELECT sum(bytes) INTO added FROM written;
    PERFORM tenon.charge(who, added - replaced, quota);
  END $$;

  CREATE FUNCTION tenon.delete_items(who text, target uuid, doomed bigint[])
  RETURNS bigint LANGUAGE plpgsql AS $$
  DECLARE
    deleted bigint;
    freed bigint;
  BEGIN
    PERFORM tenon.lock_plugin(who);
    WITH gone AS (DELETE FROM tenon.items WHERE item = ANY (doomed) RETURNING bytes)
      SELECT count(*), sum(bytes) INTO deleted, freed FROM gone;
    PERFORM tenon.charge(who, -freed, 0);
    DELETE FROM tenon.collections
      WHERE id = target AND NOT EXISTS (SELECT FROM tenon.items WHERE collection = target);
    RETURN deleted;
  END $$;
`;

const OWNERS = `
  -- '' is nobody. NULL is a row that was written in format 1, whose owner has yet to be found.
  ALTER TABLE tenon.threads ADD COLUMN owner text;
  CREATE INDEX ON tenon.threads (owner, revision);
  ALTER TABLE tenon.threads ADD COLUMN is_id_chosen boolean NOT NULL DEFAULT false;
`;

const DELETIONS = `
  -- Those that have begun and not ended. With '' for root_id, it is the owner who is forgotten.
  CREATE TABLE tenon.deletions (
    root_id text COLLATE "C" NOT NULL,
    owner text NOT NULL,
    agent text NOT NULL,
    time bigint NOT NULL,
    PRIMARY KEY (root_id, owner)
  );
`;

/** Entry n takes the database from format n to n + 1. Never change a released entry. */
export const METADATA: readonly string[] = [THREADS + QUOTAS + VALUES + ITEMS, OWNERS + DELETIONS];
