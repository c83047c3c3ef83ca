//! PostgreSQL's families of functions, by their names. Extensions call the same ones, and the
//! engine's have the same names in snake case.

use std::sync::LazyLock;

use regex::RegexSet;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    /// Finds something in a catalog or a cache of one, which holds for the whole build.
    Lookup,
    Allocate,
    Free,
    Copy,
    /// Calls a function that it is given.
    FunctionManager,
    Shim,
    GenericSort,
    Detoast,
    Reset,
    ToText,
    FromText,
    Comparator,
}

/// For names in lower case without underscores. The first that matches decides.
const PATTERNS: [(Family, &str); 12] = [
    (
        Family::Lookup,
        "^(indexgetproc(info|id)|lookup(typecache|rowtype|collation).*|.*gettypcache|fmgrinfo.*\
         |search(sys|cat)cache.*|getsyscache.*|get(typ|opfamily|opclass|opcode|basetype|func).*\
         |pgnewlocalefromcollation|lc(collate|ctype)isc|relationidgetrelation)$",
    ),
    (
        Family::Allocate,
        "^(palloc(0|extended)?|memorycontextalloc.*|malloc|calloc)$",
    ),
    (Family::Free, "^(pfree|free)$"),
    (Family::Copy, "^(memset|memcpy|memmove)$"),
    (
        Family::FunctionManager,
        "^(direct|oid|callerfinfo)?functioncall[0-9]coll$",
    ),
    (Family::Shim, "^comparisonshim$"),
    (
        Family::GenericSort,
        "^(pgqsort|qsort|qsortr|qsortarg|qsortinterruptible)$",
    ),
    (
        Family::Detoast,
        "^(pgdetoastdatum.*|detoastattr|heaptupleuntoastattr)$",
    ),
    (Family::Reset, "^memorycontextreset(only)?$"),
    (
        Family::ToText,
        "^([a-z0-9]+out(internal)?|(oid)?outputfunctioncall|getstrfromvar|(pg)?v?sn?printf)$",
    ),
    (
        Family::FromText,
        "^((float[48]|int[248]|numeric)in(internal.*)?|(oid)?inputfunctioncall|(pg)?strto[dfli].*)$",
    ),
    (Family::Comparator, "cmp|compar"),
];

pub fn family(symbol: &str) -> Option<Family> {
    static SET: LazyLock<RegexSet> = LazyLock::new(|| {
        RegexSet::new(PATTERNS.map(|(_, pattern)| pattern)).expect("valid patterns")
    });
    let name = symbol.replace('_', "").to_lowercase();
    SET.matches(&name).iter().next().map(|at| PATTERNS[at].0)
}
