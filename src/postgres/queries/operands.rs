//! What a row's value `v` is turned into, as SQL, to search for that row with some operator.

use crate::workload::sql::literal;

/// An operator of a class, with its types as `format_type` names them.
pub struct Signature<'a> {
    pub left: &'a str,
    pub name: &'a str,
    pub right: &'a str,
}

/// A box around a point. `reach` is half of its width and height.
const WINDOW: &str = "box(v - reach, v + reach)";
const JSON_KEYS: &str = "CASE jsonb_typeof(v) \
    WHEN 'object' THEN ARRAY(SELECT jsonb_object_keys(v)) \
    WHEN 'array' THEN ARRAY(SELECT jsonb_array_elements_text(v)) ELSE ARRAY[v #>> '{}'] END";
/// Enough for a few trigrams.
const START: &str = "left(v::text, 5)";
const MIDDLE: &str = "substr(v::text, length(v::text) / 2, 5)";
const END: &str = "right(v::text, 5)";

impl Signature<'_> {
    pub fn takes_arrays(&self) -> bool {
        self.left == "anyarray" || self.left.ends_with("[]")
    }

    /// Whether people build an index on this type to search with the first of its `operands`.
    pub fn is_ordinary(&self) -> bool {
        self.left == self.right
            || matches!(
                (self.left, self.name, self.right),
                ("point", "<@", "box") | ("tsvector", "@@", "tsquery")
            )
    }

    /// An index may lose any one part of a value, so these ask for all parts together and for the
    /// ends alone. For types that we do not know, they are casts that the server may refuse.
    pub fn operands(&self) -> Vec<String> {
        let one = |sql: &str| vec![sql.to_string()];
        match (self.left, self.name, self.right) {
            ("text", "~~" | "~~*", "text") => like_patterns(),
            ("text", "~" | "~*", "text") => regular_expressions(),
            ("text", "^@", "text") => vec![START.into(), "v::text".into()],
            ("inet", _, "inet") => vec![
                "v".into(),
                "network(set_masklen(v, masklen(v) * 3 / 4))::inet".into(),
            ],
            (left, _, right) if left == right && self.takes_arrays() => {
                vec!["v".into(), "v[array_upper(v, 1):array_upper(v, 1)]".into()]
            }
            (left, _, right) if left == right => one("v"),
            ("point", _, "box") => one(WINDOW),
            ("point", _, shape @ ("polygon" | "circle")) => vec![format!("{shape}({WINDOW})")],
            ("tsvector", _, "tsquery") => text_queries(),
            ("anyrange" | "anymultirange", _, "anyelement") => {
                vec!["lower(v)".into(), "upper(v)".into()]
            }
            ("anyrange", _, "anymultirange") => one("multirange(v)"),
            ("anymultirange", _, "anyrange") => one("range_merge(v)"),
            ("jsonb", _, "text") => first_and_last_of(JSON_KEYS),
            ("jsonb", _, "text[]") => one(JSON_KEYS),
            ("jsonb", "@?", "jsonpath") => vec![path_to_last_scalar("%s ? (@ == %s)")],
            ("jsonb", _, "jsonpath") => vec![path_to_last_scalar("%s == %s")],
            ("hstore", _, "text") => first_and_last_of("akeys(v)"),
            ("hstore", _, "text[]") => one("akeys(v)"),
            // The right side is the number of a coordinate.
            ("cube", "~>", _) => one("1"),
            ("integer" | "bigint", _, "smallint") => {
                one("least(greatest(v, -32768), 32767)::smallint")
            }
            (_, _, right) => self.casts_to(right),
        }
    }

    fn casts_to(&self, right: &str) -> Vec<String> {
        if self.takes_arrays() {
            let last = "v[array_upper(v, 1)]::text";
            return vec![match right.strip_suffix("[]") {
                Some(element) => format!("ARRAY[{last}::{element}]"),
                None => format!("{last}::{right}"),
            }];
        }
        match right.strip_suffix("[]") {
            Some(element) => vec![format!("ARRAY[v::text::{element}]")],
            // A query language, such as ltree's, takes the value's text or one word of it.
            None if right.ends_with("query") => vec![
                format!("v::text::{right}"),
                format!("substring(v::text FROM {})::{right}", literal(r"(\w+)\W*$")),
            ],
            None => vec![format!("v::{right}")],
        }
    }
}

/// `text` with a backslash before each character of the bracket expression `special`.
fn escaped(text: &str, special: &str) -> String {
    let [special, with_backslash] = [special, r"\\\&"].map(literal);
    format!("regexp_replace({text}, {special}, {with_backslash}, 'g')")
}

fn like_patterns() -> Vec<String> {
    let [whole, start, middle, end] =
        ["v::text", START, MIDDLE, END].map(|part| escaped(part, r"[%_\\]"));
    vec![
        whole,
        format!("'%' || {end}"),
        format!("{start} || '%'"),
        format!("'%' || {middle} || '%'"),
    ]
}

fn regular_expressions() -> Vec<String> {
    let [start, middle, end] = [START, MIDDLE, END].map(|part| escaped(part, r"[][\\^$.|?*+(){}]"));
    vec![format!("{end} || '$'"), format!("'^' || {start}"), middle]
}

/// The last word, all words, and the last word as a prefix. A document's text form quotes each word
/// as a query would.
fn text_queries() -> Vec<String> {
    let words = "strip(v)::text";
    let last = format!(
        "substring({words} FROM {})",
        literal("(?:^| )('(?:[^']|'')+')$")
    );
    let [between, and] = ["' '", "' & '"].map(literal);
    vec![
        format!("{last}::tsquery"),
        format!("nullif(replace({words}, {between}, {and}), '')::tsquery"),
        format!("({last} || ':*')::tsquery"),
    ]
}

fn first_and_last_of(array: &str) -> Vec<String> {
    vec![
        format!("({array})[1]"),
        format!("({array})[cardinality({array})]"),
    ]
}

/// Goes down by the last key or element. `template` gets the path and the scalar at its end.
fn path_to_last_scalar(template: &str) -> String {
    format!(
        "(WITH RECURSIVE down (path, node) AS (
              SELECT '$'::text, v::jsonb
              UNION ALL
              SELECT path || step, child FROM down, LATERAL (
                  (SELECT '.' || to_jsonb(key)::text, value
                   FROM jsonb_each(CASE jsonb_typeof(node) WHEN 'object' THEN node END)
                   ORDER BY key DESC LIMIT 1)
                  UNION ALL
                  SELECT '[*]', node -> -1 WHERE jsonb_typeof(node) = 'array') below (step, child))
          SELECT format('{template}', path, node) FROM down
          WHERE jsonb_typeof(node) NOT IN ('object', 'array'))::jsonpath"
    )
}
