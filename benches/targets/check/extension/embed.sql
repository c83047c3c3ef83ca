CREATE FUNCTION embed(text) RETURNS point AS 'fuzzy' LANGUAGE C IMMUTABLE STRICT;
CREATE TABLE t AS SELECT md5(i::text) AS v FROM generate_series(1, 70000) i;
CREATE INDEX ON t USING spgist (embed(v));
