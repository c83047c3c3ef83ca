//! The builds that forecasts are judged on. Nothing may be tuned on them.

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
    shortest_seconds: 3.0,
};
const LONG_SECONDS: f64 = 300.0;

impl Build {
    pub fn statement(&self) -> String {
        format!("CREATE INDEX t_idx ON t USING {}", self.index)
    }
}

pub const BUILDS: [Build; 35] = [
    Build {
        name: "btree, random uuids, no workers",
        columns: "uuidv4() v",
        rows: 14_000_000,
        index: "btree (v)",
        settings: &["max_parallel_maintenance_workers=0"],
        ..USUAL
    },
    Build {
        name: "btree, lower() of addresses",
        columns: "'Reader.' || (random() * 1e9)::int || '@example.org' v",
        rows: 10_000_000,
        index: "btree (lower(v))",
        ..USUAL
    },
    Build {
        name: "btree, prices with duplicates",
        columns: "(random() * 5000)::numeric(8, 2) v",
        rows: 20_000_000,
        index: "btree (v)",
        ..USUAL
    },
    Build {
        name: "btree, two columns of few values",
        columns: "'state-' || (random() * 6)::int s, date '2020-01-01' + (random() * 2000)::int d",
        rows: 14_000_000,
        index: "btree (s, d)",
        ..USUAL
    },
    Build {
        name: "btree, URLs in memory",
        columns: "'https://example.org/p/' || md5(i::text) v",
        rows: 7_000_000,
        index: "btree (v)",
        settings: &[
            "maintenance_work_mem=1GB",
            "max_parallel_maintenance_workers=0",
        ],
        ..USUAL
    },
    Build {
        name: "btree, ordered, on an expression",
        columns: "timestamp '2020-01-01' + i * interval '1 second' v",
        rows: 16_000_000,
        index: "btree (extract(epoch FROM v), extract(dow FROM v))",
        settings: &["max_parallel_maintenance_workers=0"],
        ..USUAL
    },
    Build {
        name: "hash, unique tokens",
        columns: "md5(i::text) v",
        rows: 12_000_000,
        index: "hash (v)",
        ..USUAL
    },
    Build {
        name: "hash, 30 rows a key",
        columns: "(random() * 500000)::bigint v",
        rows: 15_000_000,
        index: "hash (v)",
        ..USUAL
    },
    Build {
        name: "hash, 40 distinct keys",
        columns: "'region-' || (random() * 39)::int v",
        rows: 1_500_000,
        index: "hash (v)",
        ..USUAL
    },
    Build {
        name: "GIN, arrays of skewed tags",
        columns: "ARRAY[(random() ^ 3 * 50000)::int, (random() ^ 3 * 50000)::int, (random() * 300)::int, i / 50] v",
        rows: 7_000_000,
        index: "gin (v)",
        ..USUAL
    },
    Build {
        name: "GIN, jsonb documents",
        columns: "jsonb_build_object('id', i, 'kind', 'k' || i % 17, 'owner', (random() * 90000)::int, 'open', random() < 0.3) v",
        rows: 2_500_000,
        index: "gin (v)",
        ..USUAL
    },
    Build {
        name: "GIN, trigrams",
        columns: "translate(md5(i::text), '0123456789', 'ghilnorst ') v",
        rows: 2_000_000,
        index: "gin (v gin_trgm_ops)",
        ..USUAL
    },
    Build {
        name: "GIN, words of texts",
        columns: "(SELECT string_agg('w' || (exp(random() * 12))::int, ' ') FROM generate_series(1, 15 + i % 10)) v",
        rows: 800_000,
        index: "gin (to_tsvector('simple', v))",
        ..USUAL
    },
    Build {
        name: "GiST, points around towns",
        columns: "point(i % 97 * 50 + random() ^ 2 * 40, i % 89 * 50 + random() ^ 2 * 40) v",
        rows: 8_000_000,
        index: "gist (v)",
        ..USUAL
    },
    Build {
        name: "GiST, random bookings",
        columns: "(SELECT tsrange(s, s + random() * interval '9 days') FROM (SELECT timestamp '2000-01-01' + random() * interval '9000 days' + i * interval '0' s OFFSET 0) x) v",
        rows: 1_800_000,
        index: "gist (v)",
        ..USUAL
    },
    Build {
        name: "GiST, ordered triangles",
        columns: "polygon(3, circle(point(i / 10.0, random() * 40), 2)) v",
        rows: 1_200_000,
        index: "gist (v)",
        ..USUAL
    },
    Build {
        name: "SP-GiST, ordered order numbers",
        columns: "'ORD-' || lpad(i::text, 10, '0') v",
        rows: 6_000_000,
        index: "spgist (v)",
        ..USUAL
    },
    Build {
        name: "SP-GiST, random boxes",
        columns: "box(point(0, 0), point(random() * 3, random() * 3)) + point(random() * 9000, random() * 9000) v",
        rows: 3_000_000,
        index: "spgist (v)",
        ..USUAL
    },
    Build {
        name: "SP-GiST, points along a track",
        columns: "point(i * 3 + random(), i * 2 + random()) v",
        rows: 170_000,
        index: "spgist (v)",
        ..USUAL
    },
    Build {
        name: "SP-GiST, ordered periods",
        columns: "tsrange(timestamp '2020-01-01' + i * interval '1 hour', timestamp '2020-01-01' + (i + 3) * interval '1 hour') v",
        rows: 130_000,
        index: "spgist (v)",
        ..USUAL
    },
    Build {
        name: "BRIN, many ranges of amounts",
        columns: "(random() * 1e6)::numeric(12, 2) v",
        rows: 3_000_000,
        index: "brin (v numeric_minmax_multi_ops) WITH (pages_per_range = 16)",
        ..USUAL
    },
    Build {
        name: "BRIN, ordered, on an expression",
        columns: "timestamp '2020-01-01' + i * interval '1 second' v",
        rows: 20_000_000,
        index: "brin (extract(epoch FROM v), md5(extract(day FROM v)::text)) WITH (pages_per_range = 4)",
        settings: &["max_parallel_maintenance_workers=0"],
        ..USUAL
    },
    Build {
        name: "HNSW in memory",
        columns: "(SELECT array_agg(random() + i % 20 * (j % 3) / 10.0) FROM generate_series(1, 48) j)::vector(48) v",
        rows: 60_000,
        index: "hnsw (v vector_cosine_ops)",
        settings: &["maintenance_work_mem=512MB"],
        ..USUAL
    },
    Build {
        name: "HNSW past its memory",
        columns: "(SELECT array_agg(random() + i % 20 * (j % 3) / 10.0) FROM generate_series(1, 96) j)::vector(96) v",
        rows: 16_000,
        index: "hnsw (v vector_l2_ops)",
        settings: &[
            "maintenance_work_mem=8MB",
            "max_parallel_maintenance_workers=0",
        ],
        ..USUAL
    },
    Build {
        name: "btree, 60 equal partitions",
        columns: "i % 60 part, md5(i::text) v",
        rows: 7_000_000,
        index: "btree (v)",
        settings: &["maintenance_work_mem=4MB"],
        partitions: 60,
        ..USUAL
    },
    Build {
        name: "btree, 24 growing partitions",
        columns: "floor(24 * sqrt(random()))::int part, (random() * 1e5)::numeric(9, 1) v",
        rows: 7_000_000,
        index: "btree (v)",
        partitions: 24,
        ..USUAL
    },
    Build {
        name: "GIN, 12 partitions of tags",
        columns: "i % 12 part, ARRAY[(random() * 9000)::int, (random() ^ 2 * 400)::int, i % 31] v",
        rows: 5_000_000,
        index: "gin (v)",
        settings: &["max_parallel_maintenance_workers=0"],
        partitions: 12,
        ..USUAL
    },
    Build {
        name: "btree, 70% nulls",
        columns: "CASE WHEN random() < 0.3 THEN 'Ref ' || md5(i::text) END v",
        rows: 12_000_000,
        index: "btree (v)",
        ..USUAL
    },
    Build {
        name: "HNSW, 80% nulls",
        columns: "(CASE WHEN i % 5 = 0 THEN (SELECT array_agg(random() + i % 30 * (j % 4) / 15.0) FROM generate_series(1, 32) j) END)::vector(32) v",
        rows: 100_000,
        index: "hnsw (v vector_l2_ops)",
        settings: &[
            "maintenance_work_mem=32MB",
            "max_parallel_maintenance_workers=0",
        ],
        ..USUAL
    },
    Build {
        name: "btree, a field of compressed documents",
        columns: "jsonb_build_object('owner', md5(i::text), 'text', repeat('line ' || i % 1000, 2500)) v",
        rows: 150_000,
        index: "btree ((v ->> 'owner'))",
        ..USUAL
    },
    Build {
        name: "GIN, words of texts in TOAST",
        columns: "(SELECT string_agg(md5((i % 300 * j % 5000)::text), ' ') FROM generate_series(1, 120) j) v",
        rows: 25_000,
        index: "gin (to_tsvector('simple', v))",
        settings: &["max_parallel_maintenance_workers=0"],
        ..USUAL
    },
    Build {
        name: "IVFFlat, 400 lists",
        columns: "(SELECT array_agg(random() + i % 30 * (j % 4) / 15.0) FROM generate_series(1, 48) j)::vector(48) v",
        rows: 400_000,
        index: "ivfflat (v vector_l2_ops) WITH (lists = 400)",
        ..USUAL
    },
    Build {
        name: "HNSW, long",
        columns: "(SELECT array_agg(random() + i % 30 * (j % 4) / 15.0) FROM generate_series(1, 24) j)::vector(24) v",
        rows: 360_000,
        index: "hnsw (v vector_l2_ops) WITH (ef_construction = 200)",
        settings: &[
            "maintenance_work_mem=2GB",
            "max_parallel_maintenance_workers=0",
        ],
        shortest_seconds: LONG_SECONDS,
        ..USUAL
    },
    Build {
        name: "GiST, trigrams, long",
        columns: "md5(i::text) || ' ' || md5((i % 5000)::text) v",
        rows: 12_000_000,
        index: "gist (v gist_trgm_ops (siglen = 64))",
        shortest_seconds: LONG_SECONDS,
        ..USUAL
    },
    Build {
        name: "GiST, 8 partitions of amounts, long",
        columns: "i % 8 part, (SELECT numrange(a, a + (random() * 50)::numeric(6, 2)) FROM (SELECT (random() * 1e7 + 0 * i)::numeric(10, 2) a OFFSET 0) x) v",
        rows: 26_000_000,
        index: "gist (v)",
        partitions: 8,
        shortest_seconds: LONG_SECONDS,
        ..USUAL
    },
];
