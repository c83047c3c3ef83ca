//! The builds that forecasts are judged on. Nothing may be tuned on them: one that leads to a change
//! is replaced by a new one of its kind.

pub struct Build {
    pub name: &'static str,
    /// Of the table `t`, from the row's number `i`.
    pub columns: &'static str,
    /// The fewest.
    pub rows: u64,
    /// What follows USING.
    index: &'static str,
    pub settings: &'static [&'static str],
    /// How many there are, for the values of the column `part` from 0 on.
    pub partitions: u32,
    pub shortest_seconds: f64,
}

const USUAL: Build = Build {
    name: "",
    columns: "",
    rows: 0,
    index: "",
    settings: &[],
    partitions: 0,
    shortest_seconds: 10.0,
};
const LONG_SECONDS: f64 = 300.0;

impl Build {
    pub fn statement(&self) -> String {
        format!("CREATE INDEX t_idx ON t USING {}", self.index)
    }
}

pub const BUILDS: [Build; 35] = [
    Build {
        name: "btree, random bigints, no workers",
        columns: "(random() * 9e15)::bigint v",
        rows: 30_000_000,
        index: "btree (v)",
        settings: &["max_parallel_maintenance_workers=0"],
        ..USUAL
    },
    Build {
        name: "btree, upper() of names",
        columns: "'user_' || substr(md5(i::text), 1, 6 + i % 12) v",
        rows: 13_000_000,
        index: "btree (upper(v))",
        ..USUAL
    },
    Build {
        name: "btree, weights with duplicates",
        columns: "(random() ^ 2 * 800)::numeric(7, 3) v",
        rows: 24_000_000,
        index: "btree (v)",
        ..USUAL
    },
    Build {
        name: "btree, tenant and time",
        columns: "(random() ^ 3 * 4000)::int tenant, timestamptz '2021-01-01' + random() * interval '900 days' seen",
        rows: 28_000_000,
        index: "btree (tenant, seen)",
        ..USUAL
    },
    Build {
        name: "btree, paths in memory",
        columns: "'bucket/' || i % 50 || '/' || md5(i::text) || '.jpg' v",
        rows: 8_000_000,
        index: "btree (v)",
        settings: &[
            "maintenance_work_mem=2GB",
            "max_parallel_maintenance_workers=0",
        ],
        ..USUAL
    },
    Build {
        name: "btree, unique order, with INCLUDE",
        columns: "i::numeric v, md5(i::text) note",
        rows: 24_000_000,
        index: "btree (v) INCLUDE (note)",
        settings: &["max_parallel_maintenance_workers=0"],
        ..USUAL
    },
    Build {
        name: "hash, uuids",
        columns: "uuidv4() v",
        rows: 14_000_000,
        index: "hash (v)",
        ..USUAL
    },
    Build {
        name: "hash, 12 rows a key",
        columns: "'session-' || (random() * 1.2e6)::int v",
        rows: 14_000_000,
        index: "hash (v)",
        ..USUAL
    },
    Build {
        name: "hash, 90 distinct keys",
        columns: "(random() * 89)::int v",
        rows: 2_400_000,
        index: "hash (v)",
        ..USUAL
    },
    Build {
        name: "GIN, arrays of labels",
        columns: "ARRAY['team-' || (random() ^ 2 * 3000)::int, 'day-' || i / 9000, 'host-' || (random() * 400000)::int] v",
        rows: 5_000_000,
        index: "gin (v)",
        ..USUAL
    },
    Build {
        name: "GIN, paths of jsonb",
        columns: "jsonb_build_object('order', i, 'buyer', jsonb_build_object('id', (random() * 5e5)::int, 'country', (random() ^ 4 * 200)::int), 'paid', i % 9 > 0) v",
        rows: 5_000_000,
        index: "gin (v jsonb_path_ops)",
        ..USUAL
    },
    Build {
        name: "GIN, trigrams of addresses",
        columns: "(random() * 999)::int || ' ' || translate(substr(md5((i % 70000)::text), 1, 11), '0123456789', 'mnprstuvwy') || ' street' v",
        rows: 5_000_000,
        index: "gin (v gin_trgm_ops)",
        ..USUAL
    },
    Build {
        name: "GIN, stored lexemes",
        columns: "(SELECT to_tsvector('simple', string_agg('t' || (exp(random() * 13))::int, ' ')) FROM generate_series(1, 6 + i % 20)) v",
        rows: 1_200_000,
        index: "gin (v)",
        settings: &["maintenance_work_mem=256MB"],
        ..USUAL
    },
    Build {
        name: "GiST, points along roads",
        columns: "point(i % 300 * 10 + random(), random() * 3000) v",
        rows: 9_000_000,
        index: "gist (v)",
        ..USUAL
    },
    Build {
        name: "GiST, random ranges of days",
        columns: "(SELECT daterange(a, a + (random() ^ 3 * 400)::int + 1) FROM (SELECT date '1900-01-01' + (random() * 6e4 + 0 * i)::int a OFFSET 0) x) v",
        rows: 5_500_000,
        index: "gist (v)",
        ..USUAL
    },
    Build {
        name: "GiST, circles in rows",
        columns: "circle(point(i % 2000, i / 2000), 0.5 + random()) v",
        rows: 1_800_000,
        index: "gist (v)",
        ..USUAL
    },
    Build {
        name: "SP-GiST, ordered log paths",
        columns: "'logs/' || i / 100000 || '/' || to_char(i, 'FM00000000') v",
        rows: 11_000_000,
        index: "spgist (v)",
        ..USUAL
    },
    Build {
        name: "SP-GiST, random addresses",
        columns: "'0.0.0.0'::inet + (random() * 4e9)::bigint v",
        rows: 5_000_000,
        index: "spgist (v)",
        ..USUAL
    },
    Build {
        name: "SP-GiST, points of a rising curve",
        columns: "point(i, sqrt(i) * 40 + random() / 100) v",
        rows: 300_000,
        index: "spgist (v)",
        ..USUAL
    },
    Build {
        name: "SP-GiST, ordered ranges of ids",
        columns: "int4range(10 * i, 10 * i + 25) v",
        rows: 190_000,
        index: "spgist (v)",
        ..USUAL
    },
    Build {
        name: "BRIN, many ranges of two columns",
        columns: "(i / 100.0 + random() * 5e4)::numeric(12, 2) v, uuidv4() id",
        rows: 14_000_000,
        index: "brin (v numeric_minmax_multi_ops, id uuid_minmax_multi_ops) WITH (pages_per_range = 24)",
        ..USUAL
    },
    Build {
        name: "BRIN, bloom filters of an expression",
        columns: "(random() * 1e7)::int v",
        rows: 28_000_000,
        index: "brin (md5(v::text) text_bloom_ops) WITH (pages_per_range = 8)",
        settings: &["max_parallel_maintenance_workers=0"],
        ..USUAL
    },
    Build {
        name: "HNSW in memory",
        columns: "(SELECT array_agg(random() + (i % 35 * j % 7) / 6.0) FROM generate_series(1, 64) j)::vector(64) v",
        rows: 90_000,
        index: "hnsw (v vector_ip_ops)",
        settings: &["maintenance_work_mem=1GB"],
        ..USUAL
    },
    Build {
        name: "HNSW past its memory",
        columns: "(SELECT array_agg(random() + (i % 13 * j % 7) / 6.0) FROM generate_series(1, 72) j)::vector(72) v",
        rows: 26_000,
        index: "hnsw (v vector_cosine_ops)",
        settings: &[
            "maintenance_work_mem=12MB",
            "max_parallel_maintenance_workers=0",
        ],
        ..USUAL
    },
    Build {
        name: "btree, 90 equal partitions",
        columns: "i % 90 part, uuidv4() v",
        rows: 36_000_000,
        index: "btree (v)",
        partitions: 90,
        ..USUAL
    },
    Build {
        name: "btree, 30 shrinking partitions",
        columns: "floor(30 * random() ^ 1.6)::int part, 'sku-' || (random() * 3e6)::int v",
        rows: 22_000_000,
        index: "btree (v)",
        partitions: 30,
        ..USUAL
    },
    Build {
        name: "GIN, 16 partitions of jsonb",
        columns: "i % 16 part, jsonb_build_object('level', i % 5, 'code', (random() ^ 2 * 7000)::int) v",
        rows: 8_000_000,
        index: "gin (v)",
        settings: &["max_parallel_maintenance_workers=0"],
        partitions: 16,
        ..USUAL
    },
    Build {
        name: "btree, 85% nulls",
        columns: "CASE WHEN random() < 0.15 THEN (random() * 1e8)::numeric(12, 2) END v",
        rows: 40_000_000,
        index: "btree (v)",
        ..USUAL
    },
    Build {
        name: "HNSW, 65% nulls",
        columns: "(CASE WHEN i % 20 < 7 THEN (SELECT array_agg(random() + (i % 9 * j % 7) / 6.0) FROM generate_series(1, 28) j)::vector(28) END)::vector(28) v",
        rows: 190_000,
        index: "hnsw (v vector_l2_ops)",
        settings: &[
            "maintenance_work_mem=128MB",
            "max_parallel_maintenance_workers=0",
        ],
        ..USUAL
    },
    Build {
        name: "btree, a hash of compressed texts",
        columns: "repeat('row ' || i || ' of the report; ', 900) v",
        rows: 650_000,
        index: "btree (md5(v))",
        ..USUAL
    },
    Build {
        name: "GIN, arrays in TOAST",
        columns: "(SELECT array_agg((random() ^ 2 * 2e5)::int) FROM generate_series(i, i + 699)) v",
        rows: 50_000,
        index: "gin (v)",
        settings: &["max_parallel_maintenance_workers=0"],
        ..USUAL
    },
    Build {
        name: "IVFFlat, 700 lists",
        columns: "(SELECT array_agg(random() + (i % 45 * j % 7) / 6.0) FROM generate_series(1, 40) j)::vector(40) v",
        rows: 1_100_000,
        index: "ivfflat (v vector_cosine_ops) WITH (lists = 700)",
        settings: &["maintenance_work_mem=512MB"],
        ..USUAL
    },
    Build {
        name: "HNSW, long",
        columns: "(SELECT array_agg(random() + (i % 17 * j % 7) / 6.0) FROM generate_series(1, 20) j)::vector(20) v",
        rows: 450_000,
        index: "hnsw (v vector_cosine_ops) WITH (m = 24, ef_construction = 160)",
        settings: &[
            "maintenance_work_mem=3GB",
            "max_parallel_maintenance_workers=0",
        ],
        shortest_seconds: LONG_SECONDS,
        ..USUAL
    },
    Build {
        name: "GiST, trigrams, long",
        columns: "md5((i % 900)::text) || ' ' || md5(i::text) || ' ' || i v",
        rows: 14_000_000,
        index: "gist (v gist_trgm_ops (siglen = 128))",
        shortest_seconds: LONG_SECONDS,
        ..USUAL
    },
    Build {
        name: "GiST, 6 partitions of polygons, long",
        columns: "i % 6 part, polygon(4, circle(point(random() * 1e5, random() * 1e5), 1 + random() * 9)) v",
        rows: 36_000_000,
        index: "gist (v)",
        partitions: 6,
        shortest_seconds: LONG_SECONDS,
        ..USUAL
    },
];
