//! A shape as a short SQL workload. It draws by hashing, so that every version gets the same rows.
//!
//! Row `i` gets the value of rank `n`, which lies at `x`, from 0 to 1, along the type's order.

use serde::Serialize;

use super::{Feature, KeyType, RowOrder, TableShape};
use crate::error::Result;
use crate::text::Text;
use crate::workload::script::Script;
use crate::workload::sql::Statement;

const DEFAULT_BUILD: &str = "CREATE INDEX ON t (k)";
/// The share of the space that clusters fill.
const CLUSTERED_SHARE: f64 = 0.01;
pub(super) const TEXT_KEY_BYTES: u32 = 13;
pub(super) const DEFAULT_ITEMS: u32 = 5;
pub(super) const DEFAULT_DIMENSIONS: u32 = 16;

#[derive(Debug, Clone, Serialize)]
pub struct ShapeWorkload {
    pub shape: TableShape,
    /// The file of `--setup`.
    pub setup: Option<Text>,
    pub build: Option<Statement>,
}

impl ShapeWorkload {
    pub fn script(&self) -> Result<Script> {
        // The set-up comes first, so that its lines keep their numbers in an error.
        let file = self
            .setup
            .as_ref()
            .map_or("the shape's SQL", |setup| &setup.name);
        Script::parse(&Text::new(file, self.sql()), &self.shape.to_string())
    }

    pub fn sql(&self) -> String {
        let mut sql = String::new();
        if let Some(setup) = &self.setup {
            let content = setup.content.trim_end();
            let end = if content.ends_with(';') { "" } else { "\n;" };
            sql += &format!("{content}{end}\n");
        }
        sql += &TableSql::of(&self.shape).statements();
        let build = self
            .build
            .as_ref()
            .map_or(DEFAULT_BUILD, |build| &build.text);
        sql + build + ";\n"
    }
}

/// A shape with every default filled in.
struct TableSql<'a> {
    shape: &'a TableShape,
    order: RowOrder,
    distinct: Option<usize>,
    skew: Option<f64>,
    nulls: Option<f64>,
    width: Option<u32>,
    prefix: u32,
    clusters: Option<u32>,
    overlap: u32,
    memory: Option<u32>,
    workers: u32,
}

impl TableSql<'_> {
    fn of(shape: &TableShape) -> TableSql<'_> {
        let mut table = TableSql {
            shape,
            order: RowOrder::Shuffled,
            distinct: None,
            skew: None,
            nulls: None,
            width: None,
            prefix: 0,
            clusters: None,
            overlap: 1,
            memory: None,
            workers: 0,
        };
        for feature in shape.features() {
            match *feature {
                Feature::Order(order) => table.order = order,
                Feature::Distinct(count) => table.distinct = Some(count),
                Feature::Skew(power) => table.skew = Some(power),
                Feature::Nulls(share) => table.nulls = Some(share),
                Feature::Width(width) => table.width = Some(width),
                Feature::Prefix(length) => table.prefix = length,
                Feature::Clusters(count) => table.clusters = Some(count),
                Feature::Overlap(count) => table.overlap = count,
                Feature::Memory(megabytes) => table.memory = Some(megabytes),
                Feature::Workers(count) => table.workers = count,
            }
        }
        table
    }

    fn statements(&self) -> String {
        let TableShape {
            key_type,
            rows,
            seed,
            ..
        } = *self.shape;
        let mut lines = Vec::new();
        if matches!(key_type, KeyType::Vector(_)) {
            lines.push("CREATE EXTENSION IF NOT EXISTS vector;".into());
        }
        lines.push(format!(
            "CREATE FUNCTION draw(n bigint, salt int) RETURNS float8 IMMUTABLE LANGUAGE sql\n\
             AS 'SELECT (hashint8(n * 4096 + salt + {}) & 2147483647) / 2147483648::float8';",
            (seed % (1 << 20)) << 42
        ));
        let mut value = self.value();
        if let Some(share) = self.nulls {
            value = format!("CASE WHEN draw(i, 2) >= {share} THEN {value} END");
        }
        lines.push(format!(
            "CREATE TABLE t AS\nSELECT {value} AS k\nFROM generate_series(0, {}) i,\n     \
             LATERAL (SELECT {} AS n) ranked,\n     LATERAL (SELECT {}) placed\nORDER BY {}, i;",
            rows - 1,
            self.rank(),
            self.place(),
            self.sort_key()
        ));
        if let Some(megabytes) = self.memory {
            lines.push(format!("SET maintenance_work_mem = '{megabytes}MB';"));
        }
        if self.workers > 0 {
            lines.push(format!(
                "ALTER TABLE t SET (parallel_workers = {});",
                self.workers
            ));
        }
        // In this form, servers before version 11 pass over it.
        lines.push(format!(
            "SELECT set_config(name, '{}', false) FROM pg_settings\n\
             WHERE name = 'max_parallel_maintenance_workers';\n",
            self.workers
        ));
        lines.join("\n")
    }

    fn ranks(&self) -> usize {
        self.distinct.unwrap_or(self.shape.rows)
    }

    fn rank(&self) -> String {
        let ranks = self.ranks();
        match (self.skew, self.distinct) {
            (Some(power), _) => format!("floor({ranks} * draw(i, 1) ^ {power})::bigint"),
            (None, Some(_)) => format!("i % {ranks}"),
            (None, None) => "i".into(),
        }
    }

    /// The column `x`, and the number of the cluster as `c`.
    fn place(&self) -> String {
        let ranks = self.ranks();
        let even = format!("n / {ranks}::float8");
        match self.clusters {
            None => format!("{even} AS x"),
            Some(count) => {
                let cluster = format!("n::bigint * {count} / {ranks}");
                let start = 1.0 - CLUSTERED_SHARE;
                format!(
                    "{cluster} AS c,\n              \
                     {start} * ({cluster}) / {count} + {CLUSTERED_SHARE} * {even} AS x"
                )
            }
        }
    }

    /// A further coordinate from 0 to 1, for which `salt` is SQL.
    fn coordinate(&self, salt: &str) -> String {
        match self.clusters {
            None => format!("draw(n, {salt})"),
            Some(count) => {
                let extent = CLUSTERED_SHARE / f64::from(count);
                format!("(draw(c, {salt}) + {extent} * draw(n, {salt}))")
            }
        }
    }

    fn sort_key(&self) -> String {
        match self.order {
            RowOrder::Shuffled => "draw(i, 3)".into(),
            RowOrder::Sorted => "n".into(),
            RowOrder::Reversed => "n DESC".into(),
            RowOrder::Sawtooth => "floor(20 * draw(i, 3)), n".into(),
            RowOrder::NearlySorted => {
                "CASE WHEN draw(i, 3) < 0.02 THEN draw(i, 4) ELSE x END".into()
            }
        }
    }

    /// The share of the space that one value takes up, so as to overlap as many others as asked.
    fn extent(&self, dimensions: f64) -> f64 {
        let share = (f64::from(self.overlap) / self.ranks() as f64).min(1.0);
        match self.clusters {
            None => share.powf(1.0 / dimensions),
            Some(count) => {
                let count = f64::from(count);
                CLUSTERED_SHARE / count * (share * count).powf(1.0 / dimensions)
            }
        }
    }

    fn value(&self) -> String {
        let key_type = self.shape.key_type;
        let digits = format!("lpad(to_hex((x * 4e15)::bigint), {TEXT_KEY_BYTES}, '0')");
        let instant = |type_name: &str, at: &str| {
            format!("{type_name} '2000-01-01 00:00+00' + {at} * interval '100000 hours'")
        };
        let end = format!("(x + {:.3e})", self.extent(1.0));
        let range = |bound: &dyn Fn(&str) -> String| {
            format!("{key_type}({},\n       {}, '[]')", bound("x"), bound(&end))
        };
        let y = self.coordinate("5");
        match key_type {
            KeyType::Integer => "(x * 2e9)::integer".into(),
            KeyType::Bigint => "(x * 4e15)::bigint".into(),
            KeyType::Text => self.text(&digits),
            KeyType::Uuid => {
                let zeros = (2 * self.prefix).min(32 - TEXT_KEY_BYTES);
                format!("rpad(repeat('0', {zeros}) || {digits}, 32, md5(n::text))::uuid")
            }
            KeyType::Timestamp | KeyType::Timestamptz => instant(&key_type.to_string(), "x"),
            KeyType::Int4Range => range(&|at| format!("({at} * 1e9)::integer")),
            KeyType::Int8Range => range(&|at| format!("({at} * 1e15)::bigint")),
            KeyType::TsRange => range(&|at| instant("timestamp", at)),
            KeyType::TstzRange => range(&|at| instant("timestamptz", at)),
            KeyType::Point => format!("point(1e6 * x, 1e6 * {y})"),
            KeyType::Box => {
                let side = 1e6 * self.extent(2.0);
                format!("box(point(0, 0), point({side:.3}, {side:.3})) + point(1e6 * x, 1e6 * {y})")
            }
            KeyType::Inet if self.prefix > 0 => "inet '2001:db8::' + (x * 4e15)::bigint".into(),
            KeyType::Inet => "inet '0.0.0.0' + (x * 4e9)::bigint".into(),
            KeyType::IntegerArray => format!("ARRAY(SELECT item {})", self.items()),
            KeyType::TextArray => format!("ARRAY(SELECT 'w' || item {})", self.items()),
            KeyType::Jsonb => format!("(SELECT jsonb_object_agg('f' || j, item) {})", self.items()),
            KeyType::Tsvector => {
                format!(
                    "(SELECT string_agg('w' || item, ' ') {})::tsvector",
                    self.items()
                )
            }
            KeyType::Vector(dimensions) => self.vector(dimensions),
        }
    }

    fn text(&self, digits: &str) -> String {
        let mut sql = digits.to_string();
        if let Some(width) = self.width {
            sql = format!(
                "left({sql} ||\n            (SELECT string_agg(md5(n || '.' || j), '') \
                 FROM generate_series(0, {}) j), {width})",
                width / 32
            );
        }
        match self.prefix {
            0 => sql,
            bytes => format!("repeat('a', {bytes}) || {sql}"),
        }
    }

    /// The shared items come first, then one that follows `x`, and then random ones.
    fn items(&self) -> String {
        let width = self.width.unwrap_or(DEFAULT_ITEMS);
        let vocabulary =
            (self.ranks() as u64 * u64::from(width) / u64::from(self.overlap)).clamp(1, 1 << 30);
        format!(
            "FROM generate_series({}, {width}) j, LATERAL (\n         \
             SELECT (CASE WHEN j < 1 THEN j - 1 WHEN j = 1 THEN x * 2e9\n                 \
             ELSE draw(n, 10 + j) * {vocabulary} END)::integer AS item) items",
            1 - i64::from(self.prefix)
        )
    }

    fn vector(&self, dimensions: Option<u32>) -> String {
        let dimensions = dimensions.or(self.width).unwrap_or(DEFAULT_DIMENSIONS);
        let shared = self.prefix.min(dimensions - 1);
        format!(
            "ARRAY(SELECT CASE WHEN j <= {shared} THEN 1 WHEN j = {} THEN x ELSE {} END\n             \
             FROM generate_series(1, {dimensions}) j)::vector({dimensions})",
            shared + 1,
            self.coordinate("10 + j")
        )
    }
}
