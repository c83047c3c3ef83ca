//! The registers that unwinding starts from, on each architecture.

use framehop::UnwindRegsNative;

pub struct Registers {
    pub instruction: u64,
    pub stack: u64,
    pub for_unwinder: UnwindRegsNative,
}

#[cfg(target_arch = "x86_64")]
impl Registers {
    /// bp, sp and ip.
    pub const MASK: u64 = 1 << 6 | 1 << 7 | 1 << 8;

    pub fn of_sample(values: &[u64]) -> Option<Registers> {
        let [bp, sp, ip] = *values else { return None };
        Some(Registers {
            instruction: ip,
            stack: sp,
            for_unwinder: UnwindRegsNative::new(ip, sp, bp),
        })
    }
}

#[cfg(target_arch = "aarch64")]
impl Registers {
    /// fp, lr, sp and pc.
    pub const MASK: u64 = 0b1111 << 29;

    pub fn of_sample(values: &[u64]) -> Option<Registers> {
        let [fp, lr, sp, pc] = *values else {
            return None;
        };
        Some(Registers {
            instruction: pc,
            stack: sp,
            for_unwinder: UnwindRegsNative::new(lr, sp, fp),
        })
    }
}
