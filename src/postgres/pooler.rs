//! Finds out whether an address leads to a pooler that shares the server's connections.

use std::collections::BTreeSet;

use super::connect::{APPLICATION, Address, OnStop, Session};
use crate::error::{Result, bad_input};
use crate::os::stop::Stop;

const QUESTIONS: usize = 8;

/// Two clients that have a backend each see two different backends, every time. A pooler that hands
/// out the connection last used gives both the same, and one that takes them in turn gives one
/// client several. Asking changes nothing.
fn shares_connections(address: &Address, stop: Stop) -> Result<bool> {
    let connect = || Session::connect(address, APPLICATION, OnStop::Cancel(stop));
    let mut clients = [connect()?, connect()?];
    let mut backends = BTreeSet::new();
    for client in &mut clients {
        for _ in 0..QUESTIONS {
            let backend: i32 = client.row("SELECT pg_backend_pid()")?;
            if backend != client.pid {
                return Ok(true);
            }
            backends.insert(backend);
        }
    }
    Ok(backends.len() < clients.len())
}

/// A build must be watched in one backend, and would keep a pooled connection from its application.
pub fn refuse_shared_connections(address: &Address, stop: Stop) -> Result<()> {
    if shares_connections(address, stop)? {
        return Err(bad_input!(
            "{address:?} is a pooler that shares each connection between clients, where a build \
             cannot be watched and could disturb them; nothing was written. Give the address of \
             the server itself, or of a pool in session mode"
        ));
    }
    Ok(())
}
