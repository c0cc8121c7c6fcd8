import type { ClientBase } from 'pg'
import { PlanchartError } from '../../machines/model/errors.ts'
import { olderReleaseAtWork } from '../format.ts'
import type { StoredPlan } from '../store.ts'
import { decode, isIntact, planName } from './rows.ts'

export const CHANNEL = 'planchart'

/** Any number will do, as long as every release takes the same. */
const MIGRATION_LOCK = 0x706c616e

// Records are kept as text and users' words as bytes or digests, because `jsonb` and `text` refuse a NUL,
// and an index refuses a long value.
const TABLES = `
CREATE TABLE planchart.leases (token text PRIMARY KEY, length interval NOT NULL, renewed timestamptz NOT NULL)
  WITH (fillfactor = 50);

-- Nobody can renew while the server is down, so every lease starts afresh when it comes up.
CREATE VIEW planchart.live_leases AS
  SELECT * FROM planchart.leases WHERE greatest(renewed, pg_postmaster_start_time()) + length > clock_timestamp();

CREATE TABLE planchart.plans (
  id text COLLATE "C" PRIMARY KEY,
  revision integer NOT NULL,
  sequence integer NOT NULL,
  owner text,
  key uuid UNIQUE,
  terms uuid[] NOT NULL,
  write uuid NOT NULL,
  record text NOT NULL
) WITH (fillfactor = 70);
CREATE INDEX ON planchart.plans (reverse(id));

CREATE TABLE planchart.events (
  plan_id text COLLATE "C" REFERENCES planchart.plans ON DELETE CASCADE,
  sequence integer,
  write uuid NOT NULL,
  event text NOT NULL,
  PRIMARY KEY (plan_id, sequence)
);

CREATE TABLE planchart.terms (
  term uuid,
  plan_id text COLLATE "C" REFERENCES planchart.plans ON DELETE CASCADE,
  PRIMARY KEY (term, plan_id)
);
CREATE INDEX ON planchart.terms (plan_id);

CREATE TABLE planchart.parts (
  plan_id text COLLATE "C" REFERENCES planchart.plans ON DELETE CASCADE,
  id text COLLATE "C",
  PRIMARY KEY (plan_id, id)
);
CREATE INDEX ON planchart.parts (id);
CREATE INDEX ON planchart.parts (reverse(id));

CREATE TABLE planchart.documents (
  collection bytea,
  key bytea,
  version text NOT NULL,
  value text NOT NULL,
  PRIMARY KEY (collection, key)
);`

// One statement, so that a client that freezes can never be holding a lock.
const APPEND = `
CREATE FUNCTION planchart.append(
  given planchart.plans, new_events text[], new_parts text[], writer text, notice text
) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  stored planchart.plans;
  preceding integer := given.sequence - cardinality(new_events);
BEGIN
  SELECT * INTO stored FROM planchart.plans WHERE id = given.id FOR NO KEY UPDATE;
  IF given.revision <> coalesce(stored.revision, 0) + 1 THEN
    -- A write whose answer was lost is sent again, and then finds itself.
    PERFORM FROM planchart.events WHERE plan_id = given.id AND sequence = given.sequence AND write = given.write;
    RETURN CASE WHEN FOUND OR stored.write = given.write THEN 'written' ELSE 'stale' END;
  END IF;
  IF writer IN (stored.owner, given.owner) THEN
    PERFORM FROM planchart.live_leases WHERE token = writer;
    IF NOT FOUND THEN RETURN 'lapsed'; END IF;
  END IF;
  IF preceding <> coalesce(stored.sequence, 0) THEN RETURN 'gap'; END IF;

  IF stored.id IS NULL THEN
    INSERT INTO planchart.plans VALUES (given.*) ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
      PERFORM FROM planchart.plans WHERE id = given.id AND write = given.write;
      RETURN CASE WHEN FOUND THEN 'written' ELSE 'stale' END;
    END IF;
  ELSIF stored.key IS DISTINCT FROM given.key THEN
    RETURN 'rekeyed';
  ELSE
    UPDATE planchart.plans SET (revision, sequence, owner, terms, write, record) =
      (given.revision, given.sequence, given.owner, given.terms, given.write, given.record) WHERE id = given.id;
  END IF;

  INSERT INTO planchart.events
    SELECT given.id, preceding + place, given.write, event FROM unnest(new_events) WITH ORDINALITY AS e (event, place);
  IF stored.terms IS DISTINCT FROM given.terms THEN
    DELETE FROM planchart.terms WHERE plan_id = given.id AND term <> ALL (given.terms);
    INSERT INTO planchart.terms SELECT unnest(given.terms), given.id ON CONFLICT DO NOTHING;
  END IF;
  INSERT INTO planchart.parts SELECT given.id, unnest(new_parts) ON CONFLICT DO NOTHING;
  PERFORM pg_notify('${CHANNEL}', notice);
  RETURN 'written';
END $$;`

// A process of the first release reads the version only when it starts, so the function that it calls must refuse it.
// A call that is already inside the old function waits for our lock, and then finds no lease to take a plan with.
const FORMAT_2 = `
ALTER FUNCTION planchart.append RENAME TO append_2;
CREATE FUNCTION planchart.append(planchart.plans, text[], text[], text, text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  RAISE 'a newer release has migrated the database, which is now too new for this process. Upgrade Planchart';
END $$;
DELETE FROM planchart.leases;`

/** A database at version N has had the first N of these. Once released, one is never edited. */
export const MIGRATIONS: readonly string[] = [TABLES + APPEND, FORMAT_2]

async function versionOf(client: ClientBase): Promise<number> {
  const ledger = await client.query("SELECT FROM pg_tables WHERE schemaname = 'planchart' AND tablename = 'migrations'")
  if (ledger.rowCount === 0) return 0
  const { rows } = await client.query<{ version: number }>('SELECT max(version) AS version FROM planchart.migrations')
  const version = rows[0]?.version ?? 0
  if (version <= MIGRATIONS.length) return version
  const found = `The database has schema version ${version}, and this release knows only up to ${MIGRATIONS.length}`
  throw new PlanchartError('STORE_TOO_NEW', `${found}. Nothing was changed. Upgrade planchart.`)
}

async function refuseIfPlansRun(client: ClientBase): Promise<void> {
  const { rows } = await client.query<{ id: string; record: string }>(
    'SELECT id, record FROM planchart.plans JOIN planchart.live_leases ON token = owner LIMIT 1',
  )
  if (!rows[0]) return
  const { id, record } = rows[0]
  const owner = isIntact(planName(id), record) ? (decode(planName(id), record) as StoredPlan).owner : null
  throw olderReleaseAtWork('The database', id, owner)
}

/** Keeps plans from being taken up until the transaction ends. */
async function holdStill(client: ClientBase): Promise<void> {
  // Asked before the lock too, so that a refusal does not hold up the writes and leases of those who are at work.
  await refuseIfPlansRun(client)
  await client.query('LOCK planchart.plans, planchart.leases IN EXCLUSIVE MODE')
  await refuseIfPlansRun(client)
}

/**
 * Brings the schema up to date, in one transaction. Of processes that start together, one does it and the rest wait.
 * If it throws, close the connection, which rolls the transaction back.
 */
export async function migrate(client: ClientBase): Promise<void> {
  if ((await versionOf(client)) === MIGRATIONS.length) return
  await client.query(`
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '10s';
    SELECT pg_advisory_xact_lock(${MIGRATION_LOCK});
    CREATE SCHEMA IF NOT EXISTS planchart;
    CREATE TABLE IF NOT EXISTS planchart.migrations (version integer PRIMARY KEY, at timestamptz DEFAULT now())`)
  const found = await versionOf(client)
  if (found > 0 && found < MIGRATIONS.length) await holdStill(client)
  for (let version = found; version < MIGRATIONS.length; version++) {
    await client.query(`${MIGRATIONS[version]} INSERT INTO planchart.migrations VALUES (${version + 1})`)
  }
  await client.query('COMMIT')
}
