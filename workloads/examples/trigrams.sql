-- A trigram index on short texts.
CREATE EXTENSION pg_trgm;
CREATE TABLE notes AS SELECT md5(i::text) || ' ' || md5((-i)::text) AS body FROM generate_series(1, 20000) i;
CREATE INDEX ON notes USING gin (body gin_trgm_ops);
