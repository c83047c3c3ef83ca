CREATE FUNCTION shingles(text) RETURNS int4[] AS 'fuzzy' LANGUAGE C IMMUTABLE STRICT;
CREATE TABLE t AS SELECT md5(i::text) AS v FROM generate_series(1, 25000) i;
CREATE INDEX ON t USING gin (shingles(v));
