//! Which of a server's errors are the fault of its machine, and not of the statement or the code.

use super::libpq::Diagnostic;
use crate::error::{Error, MachineFault};
use crate::os::disk::WorkFolder;

const INSUFFICIENT_RESOURCES: &str = "53000";
const DISK_FULL: &str = "53100";
const OUT_OF_MEMORY: &str = "53200";
const TOO_MANY_CONNECTIONS: &str = "53300";
const ADMIN_SHUTDOWN: &str = "57P01";
const CRASH_SHUTDOWN: &str = "57P02";
const IO_ERROR: &str = "58030";
const INTERNAL_ERROR: &str = "XX000";
/// The server's source file that makes the shared memory of parallel workers.
const SHARED_MEMORY_FILE: &str = "dsm_impl.c";
/// The source file of PL/pgSQL's `RAISE`, which may give any SQLSTATE.
const RAISE_FILE: &str = "pl_exec.c";

/// `message` is the error as it is to be shown. `is_own_server` says that its data is in TMPDIR.
pub fn of_refusal(refusal: &Diagnostic, message: &str, is_own_server: bool) -> Option<Error> {
    if refusal.file == RAISE_FILE {
        return None;
    }
    let fault = match refusal.sqlstate.as_str() {
        DISK_FULL => MachineFault::FULL_DISK,
        OUT_OF_MEMORY => MachineFault::NoMemory,
        INSUFFICIENT_RESOURCES | TOO_MANY_CONNECTIONS => MachineFault::ResourceLimit,
        ADMIN_SHUTDOWN | CRASH_SHUTDOWN => MachineFault::Killed,
        IO_ERROR => MachineFault::Device,
        // PostgreSQL has no SQLSTATE for a quota, or for a limit on a file's size.
        INTERNAL_ERROR => MachineFault::reported_in(refusal.sentences.first()?)?,
        _ => return None,
    };
    if fault != MachineFault::FULL_DISK {
        return Some(fault.error(message));
    }
    let named = MachineFault::FullDisk { is_named: true }.error(message);
    Some(if refusal.file == SHARED_MEMORY_FILE {
        named.then(
            "the server's /dev/shm is full; enlarge it, as with Docker's --shm-size, or lower \
             maintenance_work_mem",
        )
    } else if is_own_server {
        WorkFolder::temporary().name_if_full(fault.error(message))
    } else {
        named.then("the server's disk is full")
    })
}
