//! Function names: one spelling for a function, whoever compiled or printed it.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::printable;

pub const UNKNOWN: &str = "[unknown]";

/// Whether a tool printed an address or a placeholder where it had no name.
pub fn is_unknown(symbol: &str) -> bool {
    let is_hex = |digits: &str| !digits.is_empty() && digits.bytes().all(|b| b.is_ascii_hexdigit());
    symbol == UNKNOWN
        || symbol == "0000000000000000"
        || symbol.strip_prefix("0x").is_some_and(is_hex)
}

/// The one name for all of a binary's code that has no symbol.
pub fn unknown_in(module: &str) -> String {
    let path = module.trim_end_matches(" (deleted)");
    let file = path.rsplit('/').next().unwrap_or(path);
    match file.trim_matches(['[', ']']) {
        "" | "unknown" => UNKNOWN.to_string(),
        file => format!("[unknown in {file}]"),
    }
}

/// Whether `unknown_in` made the name.
pub fn is_unknown_code(name: &str) -> bool {
    name.starts_with("[unknown")
}

/// Drops what compilers append to their clones of a function, and libc's symbol versions, and makes
/// the name safe to print.
pub fn clean(name: &str) -> String {
    static SUFFIXES: LazyLock<Regex> = LazyLock::new(|| {
        let clone = r"\.(isra|constprop|part|cold|localalias|lto_priv|llvm)(\.\d+)?";
        Regex::new(&format!(
            r"({clone}| \[clone ({clone})+\]| \(inlined\)|_\[[kij]\]|\+0x[0-9a-f]+|@@?GLIBC_[0-9.]+)+$"
        ))
        .expect("a valid pattern")
    });
    match SUFFIXES.replace(name.trim(), "").trim() {
        "" => UNKNOWN.to_string(),
        name => printable(&readable(name)).into_owned(),
    }
}

/// A name that another tool left mangled. It keeps its path and its arguments, as `c++filt` does.
fn readable(name: &str) -> Cow<'_, str> {
    if !name.starts_with("_Z") && !name.starts_with("_R") {
        return name.into();
    }
    if rustc_demangle::try_demangle(name).is_ok() {
        return demangle(name).into();
    }
    let cpp = cpp_demangle::Symbol::new(name).ok();
    let cpp = cpp.and_then(|symbol| symbol.demangle().ok());
    cpp.map_or(name.into(), Cow::Owned)
}

/// `memset` for any of the C library's versions of it, and so on. Which one runs depends on the
/// processor, and Valgrind poses as another. `memcpy` and `memmove` are one routine there.
pub fn libc_routine(name: &str) -> &str {
    static VERSION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^__(mem[a-z]+|str[a-z]+)_(sse|ssse|avx|evex|erms|generic|simd|sve|zva)")
            .expect("a valid pattern")
    });
    let version = name.starts_with("__").then(|| VERSION.captures(name));
    let routine = version.flatten().and_then(|found| found.get(1));
    match routine.map_or(name, |routine| routine.as_str()) {
        "memmove" => "memcpy",
        routine => routine,
    }
}

/// Whether `libc_routine` could have given the name.
pub fn is_libc_routine(name: &str) -> bool {
    let rest = name.strip_prefix("mem").or(name.strip_prefix("str"));
    rest.is_some_and(|it| ["cpy", "set", "cmp", "chr", "len", "ncmp", "ncpy", "coll"].contains(&it))
}

/// What the engine's name for a function and PostgreSQL's have in common: `spg_do_insert` is
/// `spgdoinsert`, and `memset` is any of the C library's versions of it.
pub fn match_key(name: &str) -> String {
    let name = libc_routine(name.strip_suffix("()").unwrap_or(name));
    let key = name.replace('_', "").to_lowercase();
    match key.as_str() {
        "spgistgettypesize" | "spgistgetleaftuplesize" | "spgistgetinnertypesize" => {
            "spggettypesize"
        }
        "spgistpageaddnewitem" => "spgpageaddnewitem",
        "spgistgetbuffer" => "spggetbuffer",
        "spgistsetlastusedpage" => "spgsetlastusedpage",
        "pageadditemextended" => "pageadditem",
        "palloc" => "memorycontextalloc",
        other => other,
    }
    .to_string()
}

/// A linker symbol as people write it. Our own functions go by their bare names.
pub fn demangle(symbol: &str) -> String {
    if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        let path = format!("{rust:#}");
        let Some(own) = path.strip_prefix("spgbench::") else {
            return path;
        };
        let is_noise = |part: &&str| part.starts_with('{') || part.ends_with('>');
        return own
            .rsplit("::")
            .find(|part| !is_noise(part))
            .unwrap_or(own)
            .to_string();
    }
    demangle_cpp(symbol).unwrap_or_else(|| symbol.to_string())
}

fn demangle_cpp(symbol: &str) -> Option<String> {
    // Without this prefix, a short C name would be read as the code of a type.
    if !symbol.starts_with("_Z") {
        return None;
    }
    let without_arguments = cpp_demangle::DemangleOptions::new()
        .no_params()
        .no_return_type();
    let parsed = cpp_demangle::Symbol::new(symbol).ok()?;
    parsed.demangle_with_options(&without_arguments).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clones_take_their_functions_name() {
        for clone in [
            "f.isra.0",
            "f.constprop.1.isra.0",
            "f.part.0.cold",
            "f.localalias (inlined)",
            "f+0x1c",
            "f [clone .cold]",
        ] {
            assert_eq!(clean(clone), "f");
        }
        assert_eq!(clean("libc.so.6"), "libc.so.6");
    }

    #[test]
    fn engine_and_server_names_match() {
        for (engine, server) in [
            ("spg_do_insert", "spgdoinsert"),
            ("index_get_proc_info", "index_getprocinfo"),
            ("function_call2_coll", "FunctionCall2Coll"),
            ("spg_get_type_size", "SpGistGetLeafTupleSize"),
            ("memset", "__memset_avx2_unaligned_erms"),
        ] {
            assert_eq!(match_key(engine), match_key(server));
        }
    }
}
