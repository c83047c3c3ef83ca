//! Where `--like-index` reads its table when there is no `--from`.

use super::label::Labelled;
use super::servers::ServerArgument;
use crate::error::{Result, bad_input};
use crate::postgres::connect::Address;

/// The address that every `--server` names. Rows go from one server to another only by `--from`.
pub fn only_running_server(arguments: &[ServerArgument]) -> Result<Address> {
    let mut addresses = Vec::new();
    for argument in arguments {
        if let ServerArgument::Server(text) = argument {
            let value = Labelled::parse_server(text)?.value;
            if Address::looks_like(value) {
                addresses.push(Address::parse(value)?);
            }
        }
    }
    let are_all_running = addresses.len() == arguments.len();
    addresses.dedup();
    match addresses.pop() {
        Some(address) if are_all_running && addresses.is_empty() => Ok(address),
        _ => Err(bad_input!(
            "--like-index needs --from URL, the server that has the index; that may be left out \
             only if it is also the one --server"
        )),
    }
}
