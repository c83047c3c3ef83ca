//! How addresses are read, divided and written.

use bytemuck::Zeroable;

use super::arrange::move_to_front;
use super::keys::read_keys;
use super::partition::{Division, Item, Space, write_packed};
use super::radix::{self, Radix};
use crate::engine::build_error::BuildError;
use crate::engine::calls::count_call;
use crate::engine::datum::align8;
use crate::engine::opclass::inet::prefix_of;
use crate::engine::page::Page;
use crate::engine::rows::Rows;
use crate::engine::tuple::LEAF_HEADER;
use crate::engine::value::inet::{Family, Inet};

struct Addresses;

/// An `Inet` without the padding that aligns its address, which would double the bytes to move.
#[derive(Clone, Copy, Zeroable)]
struct Address {
    bits: [u8; 16],
    mask: u8,
    is_v6: bool,
}

impl Address {
    #[inline(always)]
    fn of(inet: Inet) -> Address {
        Address {
            bits: inet.address.to_ne_bytes(),
            mask: inet.mask,
            is_v6: inet.family == Family::V6,
        }
    }

    #[inline(always)]
    fn inet(&self) -> Inet {
        Inet {
            family: if self.is_v6 { Family::V6 } else { Family::V4 },
            mask: self.mask,
            address: u128::from_ne_bytes(self.bits),
        }
    }
}

/// The smallest network that holds all the items, or `None` if they are of both families.
fn common_network(items: &[Item<Address>]) -> Option<Inet> {
    let first = items[0].key.inet();
    let (mut differing, mut mask) = (0, first.mask);
    for item in items {
        let inet = item.key.inet();
        if inet.family != first.family {
            return None;
        }
        differing |= inet.address ^ first.address;
        mask = mask.min(inet.mask);
    }
    Some(first.cut_to(mask.min(differing.leading_zeros() as u8)))
}

impl Space for Addresses {
    type Key = Address;

    #[inline(always)]
    fn leaf_size(&self, key: &Address) -> usize {
        LEAF_HEADER + align8(1 + key.inet().body(&mut [0; 18]).len())
    }

    #[inline(always)]
    fn write_value(&self, key: &Address, value: &mut [u8]) {
        write_packed(key.inet().body(&mut [0; 18]), value);
    }

    #[inline(never)]
    fn divide(&self, items: &mut [Item<Address>], _level: u32) -> Division {
        count_call();
        let Some(network) = common_network(items) else {
            let v4 = move_to_front(items, |item| !item.key.is_v6);
            return Division::unlabelled(Vec::new(), vec![v4, items.len() - v4]);
        };
        // The first two nodes are for masks that end here. In each pair, the next bit decides.
        let next_bit = (1u128 << 127).checked_shr(network.mask.into()).unwrap_or(0);
        let ending = move_to_front(items, |item| item.key.mask == network.mask);
        let (ending, longer) = items.split_at_mut(ending);
        let by_next_bit = |items: &mut [Item<Address>]| {
            let zeros = move_to_front(items, |item| item.key.inet().address & next_bit == 0);
            [zeros, items.len() - zeros]
        };
        let counts = [ending, longer].map(by_next_bit).concat();
        Division::unlabelled(prefix_of(network), counts)
    }
}

impl Radix for Addresses {
    /// A leaf holds the whole address.
    fn saving(&self, _: &[Item<Address>]) -> usize {
        0
    }
}

pub fn addresses(rows: &Rows) -> Result<Vec<Page>, BuildError> {
    let keys = read_keys(rows, |value| Some(Address::of(Inet::decode(value))));
    radix::build(&Addresses, keys.expect("every address has a key"))
}
