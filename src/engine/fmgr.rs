//! The function manager: a call fills a record on the stack and goes through a descriptor.

use super::layout::scatter;

const DEFAULT_COLLATION: u32 = 100;

/// A call descriptor. `X` is what the function remembers between calls.
#[derive(Debug)]
pub struct FmgrInfo<F, X = ()> {
    pub function: F,
    pub extra: X,
}

/// The call record.
pub struct CallInfo<'f, A, B, X = ()> {
    pub extra: &'f X,
    pub collation: u32,
    pub args: (A, B),
    pub arg_is_null: [bool; 2],
    pub result_is_null: bool,
}

/// A function of two by-value integers.
pub type IntFn = fn(&mut CallInfo<i64, i64>) -> i64;

/// Fills a record and makes the call, inside the caller.
#[inline(always)]
pub fn invoke<A, B, X>(
    function: &impl Fn(&mut CallInfo<A, B, X>) -> i64,
    extra: &X,
    args: (A, B),
) -> i64 {
    let mut record = CallInfo {
        extra,
        collation: DEFAULT_COLLATION,
        args,
        arg_is_null: [false; 2],
        result_is_null: false,
    };
    let result = function(&mut record);
    assert!(!record.result_is_null, "a support function returned null");
    result
}

#[inline(never)]
pub fn function_call2_coll<const L: usize, A, B, X, F>(
    info: &FmgrInfo<F, X>,
    first: A,
    second: B,
) -> i64
where
    F: Fn(&mut CallInfo<A, B, X>) -> i64,
{
    scatter!(L);
    invoke(&info.function, &info.extra, (first, second))
}

/// A call without a descriptor.
#[inline(never)]
pub fn direct_function_call2_coll<const L: usize, A>(
    function: fn(&mut CallInfo<A, A>) -> i64,
    first: A,
    second: A,
) -> i64 {
    scatter!(L);
    invoke(&function, &(), (first, second))
}

#[inline(never)]
pub fn btint4cmp<const L: usize>(call: &mut CallInfo<i64, i64>) -> i64 {
    scatter!(L);
    (call.args.0 as i32).cmp(&(call.args.1 as i32)) as i64
}

#[inline(never)]
pub fn btint8cmp<const L: usize>(call: &mut CallInfo<i64, i64>) -> i64 {
    scatter!(L);
    call.args.0.cmp(&call.args.1) as i64
}

/// What a range function needs to know about its element type.
#[derive(Debug)]
pub struct TypeCache {
    pub type_oid: u32,
    pub element_size: usize,
    pub compare: FmgrInfo<IntFn>,
}
