/** Entry n takes the database from format n to n + 1. Never change a released entry. */
export const CHECKPOINTS: readonly string[] = [
  `
  CREATE TABLE tenon.entries (
    root_id text COLLATE "C" NOT NULL,
    seq integer NOT NULL,
    thread_id text NOT NULL,
    type text NOT NULL,
    time bigint NOT NULL,
    summary text NOT NULL,
    data text NOT NULL,
    PRIMARY KEY (root_id, seq)
  );

  -- A released lease keeps its row, with no holder, so that an epoch is never used twice.
  CREATE TABLE tenon.leases (
    root_id text COLLATE "C" PRIMARY KEY,
    epoch bigint NOT NULL,
    holder text,
    expires_at bigint NOT NULL
  ) WITH (fillfactor = 70);

  -- Whoever may connect can listen on any channel, so its name is for those who may read the tables.
  CREATE TABLE tenon.channel AS SELECT md5(gen_random_uuid()::text) AS name;

  -- Takes the lease if it has expired or is at dead_epoch. Returns it as it then stands.
  CREATE FUNCTION tenon.acquire(root text, claimant text, lifetime bigint, dead_epoch bigint)
  RETURNS SETOF tenon.leases LANGUAGE plpgsql SET lock_timeout = '1s' AS $$
  DECLARE
    seen record;
  BEGIN
    SELECT xmax AS locker, holder, expires_at <= tenon.now() OR epoch = dead_epoch AS is_free
      INTO seen FROM tenon.leases WHERE root_id = root;
    IF NOT FOUND OR seen.is_free THEN
      -- A holder that froze between sending a statement and its commit still locks the row.
      IF seen.holder IS NOT NULL THEN
        PERFORM pg_terminate_backend(pid) FROM pg_stat_activity
          WHERE backend_xid = seen.locker AND wait_event = 'ClientRead';
      END IF;
      INSERT INTO tenon.leases AS l VALUES (root, 1, claimant, tenon.now() + lifetime)
        ON CONFLICT (root_id) DO UPDATE
        SET epoch = l.epoch + 1, holder = claimant, expires_at = excluded.expires_at
        WHERE l.expires_at <= tenon.now() OR l.epoch = dead_epoch;
    END IF;
    RETURN QUERY SELECT * FROM tenon.leases WHERE root_id = root;
  END $$;

  -- Returns NULL if the lease is another's. Else it returns the seq that the batch had to start at,
  -- and the batch is in the log if that is first_seq.
  CREATE FUNCTION tenon.append(
    root text, held_epoch bigint, claimant text, lifetime bigint, first_seq integer,
    thread_ids text[], types text[], times bigint[], summaries text[], datas text[]
  ) RETURNS integer LANGUAGE plpgsql AS $$
  DECLARE
    next_seq integer;
  BEGIN
    UPDATE tenon.leases SET expires_at = tenon.now() + lifetime
      WHERE root_id = root AND epoch = held_epoch AND holder = claimant;
    IF NOT FOUND THEN RETURN NULL; END IF;

    SELECT coalesce(max(seq), 0) + 1 INTO next_seq FROM tenon.entries WHERE root_id = root;
    IF next_seq = first_seq THEN
      INSERT INTO tenon.entries
        SELECT root, first_seq + n - 1, thread_id, type, time, summary, data
        FROM unnest(thread_ids, types, times, summaries, datas)
          WITH ORDINALITY AS batch (thread_id, type, time, summary, data, n);
    ELSIF (
      SELECT (array_agg(time ORDER BY seq), array_agg(data ORDER BY seq)) = (times, datas)
      FROM tenon.entries WHERE root_id = root AND seq >= first_seq
    ) THEN
      -- An earlier try was committed, and its answer was lost.
      RETURN first_seq;
    END IF;
    RETURN next_seq;
  END $$;
  `,
  `
  CREATE TABLE tenon.files (hash text COLLATE "C" PRIMARY KEY, bytes bytea NOT NULL);
  ALTER TABLE tenon.files ALTER bytes SET STORAGE EXTERNAL;
  CREATE TABLE tenon.thread_files (
    root_id text COLLATE "C" NOT NULL,
    hash text COLLATE "C" NOT NULL REFERENCES tenon.files,
    added_at bigint NOT NULL,
    PRIMARY KEY (root_id, hash)
  );
  CREATE INDEX ON tenon.thread_files (hash);

  -- For files that most threads refer to. Its lock keeps a file from going, and holds up no other thread.
  CREATE FUNCTION tenon.share_files(root text, hashes text[], contents bytea[])
  RETURNS boolean LANGUAGE plpgsql AS $$
  DECLARE
    given record;
  BEGIN
    FOR given IN SELECT * FROM unnest(hashes, contents) AS f (hash, bytes) ORDER BY hash COLLATE "C" LOOP
      LOOP
        PERFORM FROM tenon.files WHERE hash = given.hash FOR KEY SHARE;
        EXIT WHEN FOUND;
        INSERT INTO tenon.files VALUES (given.hash, given.bytes) ON CONFLICT DO NOTHING;
      END LOOP;
      INSERT INTO tenon.thread_files VALUES (root, given.hash, tenon.now()) ON CONFLICT DO NOTHING;
    END LOOP;
    RETURN true;
  END $$;

  -- digest stands for the agent, the user and the key.
  CREATE TABLE tenon.idempotency_keys (
    digest text COLLATE "C" PRIMARY KEY,
    input_hash text NOT NULL,
    root_id text COLLATE "C" NOT NULL,
    after_seq integer NOT NULL,
    token uuid NOT NULL
  );
  CREATE INDEX ON tenon.idempotency_keys (root_id);

  CREATE TABLE tenon.inbox (
    root_id text COLLATE "C" NOT NULL,
    id text NOT NULL,
    data text NOT NULL,
    serial bigserial,
    PRIMARY KEY (root_id, id)
  );
  CREATE TABLE tenon.closed_inboxes (root_id text COLLATE "C" PRIMARY KEY, run integer NOT NULL);

  -- The lock on the lease's row puts this and tenon.read_or_close_inbox in one order.
  CREATE FUNCTION tenon.add_to_inbox(
    root text, new_id text, new_data text, for_run integer, most integer
  ) RETURNS text LANGUAGE plpgsql AS $$
  BEGIN
    PERFORM FROM tenon.leases WHERE root_id = root FOR UPDATE;
    IF NOT EXISTS (SELECT FROM tenon.entries WHERE root_id = root AND seq = 1)
      OR EXISTS (SELECT FROM tenon.closed_inboxes WHERE root_id = root AND run >= for_run)
    THEN RETURN 'closed'; END IF;
    IF (SELECT count(*) FROM tenon.inbox WHERE root_id = root AND id <> new_id) >= most THEN
      RETURN 'full';
    END IF;
    INSERT INTO tenon.inbox VALUES (root, new_id, new_data) ON CONFLICT DO NOTHING;
    RETURN 'added';
  END $$;

  CREATE FUNCTION tenon.read_or_close_inbox(root text, for_run integer)
  RETURNS SETOF tenon.inbox LANGUAGE plpgsql AS $$
  BEGIN
    PERFORM FROM tenon.leases WHERE root_id = root FOR UPDATE;
    RETURN QUERY SELECT * FROM tenon.inbox WHERE root_id = root;
    IF FOUND THEN RETURN; END IF;
    INSERT INTO tenon.closed_inboxes AS c VALUES (root, for_run)
      ON CONFLICT (root_id) DO UPDATE SET run = greatest(c.run, for_run);
  END $$;

  -- A lease's row goes with its thread. A later thread of that id must still get higher epochs.
  CREATE FUNCTION tenon.first_epoch() RETURNS trigger LANGUAGE plpgsql AS $$
  BEGIN
    NEW.epoch := (extract(epoch FROM clock_timestamp()) * 1000000)::bigint;
    RETURN NEW;
  END $$;
  CREATE TRIGGER first_epoch BEFORE INSERT ON tenon.leases
    FOR EACH ROW EXECUTE FUNCTION tenon.first_epoch();

  -- Returns false, and deletes nothing, if the lease is another's.
  CREATE FUNCTION tenon.erase(root text, held_epoch bigint) RETURNS boolean LANGUAGE plpgsql AS $$
  DECLARE
    hashes text[] := ARRAY(SELECT hash FROM tenon.thread_files WHERE root_id = root);
  BEGIN
    PERFORM FROM tenon.leases WHERE root_id = root AND epoch = held_epoch FOR UPDATE;
    IF NOT FOUND THEN RETURN false; END IF;
    DELETE FROM tenon.entries WHERE root_id = root;
    DELETE FROM tenon.idempotency_keys WHERE root_id = root;
    DELETE FROM tenon.inbox WHERE root_id = root;
    DELETE FROM tenon.closed_inboxes WHERE root_id = root;

    -- Else two threads that share a file, and go at once, would each leave it to the other.
    PERFORM FROM tenon.files WHERE hash = ANY (hashes) ORDER BY hash FOR UPDATE;
    DELETE FROM tenon.thread_files WHERE root_id = root AND hash = ANY (hashes);
    DELETE FROM tenon.files f WHERE hash = ANY (hashes)
      AND NOT EXISTS (SELECT FROM tenon.thread_files WHERE hash = f.hash);
    RETURN true;
  END $$;
  `,
];
