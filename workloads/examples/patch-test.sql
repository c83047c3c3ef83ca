-- Everything before the last CREATE INDEX is set-up, and is not timed.
CREATE TABLE readings AS
SELECT point(i * 7919 % 10007, i * 6151 % 10009) AS place
FROM generate_series(1::bigint, 100000) AS i;

SET maintenance_work_mem = '64MB';

CREATE INDEX ON readings USING spgist (place);
