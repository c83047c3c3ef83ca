CREATE FUNCTION simhash(text) RETURNS int4 AS 'fuzzy' LANGUAGE C IMMUTABLE STRICT;
CREATE TABLE t AS SELECT md5(i::text) AS v FROM generate_series(1, 40000) i;
CREATE INDEX ON t USING btree (simhash(v));
