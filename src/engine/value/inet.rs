//! inet: an IPv4 or IPv6 address with a mask length.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};

use super::bad_value::BadValue;
use crate::engine::datum::Datum;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    V4 = 2,
    V6 = 3,
}

impl Family {
    pub fn bits(self) -> u8 {
        match self {
            Family::V4 => 32,
            Family::V6 => 128,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Inet {
    pub family: Family,
    pub mask: u8,
    /// The address from the top bit down, so that both families count their bits alike.
    pub address: u128,
}

impl Inet {
    pub fn parse(text: &str) -> Result<Inet, BadValue> {
        Inet::read(text.trim()).ok_or_else(|| {
            BadValue::new(text, "is not an address such as 10.1.2.3/24 or 2001:db8::1")
        })
    }

    fn read(text: &str) -> Option<Inet> {
        let byte = |digits: &str| {
            digits
                .parse::<u8>()
                .ok()
                .filter(|_| !digits.starts_with('+'))
        };
        let (host, mask) = match text.split_once('/') {
            Some((host, mask)) => (host, Some(byte(mask)?)),
            None => (text, None),
        };
        let (family, address) = if host.contains(':') {
            (Family::V6, host.parse::<Ipv6Addr>().ok()?.to_bits())
        } else {
            // Unlike Rust, PostgreSQL takes leading zeros, and fewer octets if the mask allows.
            let octets = host.split('.').map(byte).collect::<Option<Vec<u8>>>()?;
            if octets.len() > 4 || octets.len() < usize::from(mask.unwrap_or(32) / 8) {
                return None;
            }
            (Family::V4, top_aligned(&octets))
        };
        let mask = mask.unwrap_or(family.bits());
        (mask <= family.bits()).then_some(Inet {
            family,
            mask,
            address,
        })
    }

    #[inline(always)]
    pub fn checked_decode(body: &[u8]) -> Option<Inet> {
        let ([family, mask], octets) = body.split_first_chunk()?;
        let family = [Family::V4, Family::V6]
            .into_iter()
            .find(|known| *known as u8 == *family)?;
        if octets.len() * 8 != usize::from(family.bits()) || *mask > family.bits() {
            return None;
        }
        Some(Inet {
            family,
            mask: *mask,
            address: top_aligned(octets),
        })
    }

    #[inline(always)]
    pub fn decode(datum: Datum) -> Inet {
        Inet::checked_decode(datum.body()).expect("values are checked where they are read")
    }

    /// The bytes after the header.
    pub fn body(self, buffer: &mut [u8; 18]) -> &[u8] {
        buffer[..2].copy_from_slice(&[self.family as u8, self.mask]);
        buffer[2..].copy_from_slice(&self.address.to_be_bytes());
        &buffer[..2 + usize::from(self.family.bits() / 8)]
    }

    /// The network of the first `bits` bits.
    pub fn cut_to(self, bits: u8) -> Inet {
        let host_bits = u128::MAX.checked_shr(bits.into()).unwrap_or(0);
        Inet {
            mask: bits,
            address: self.address & !host_bits,
            ..self
        }
    }

    /// The leading bits that both networks share.
    #[inline(always)]
    pub fn common_bits(self, other: Inet) -> u8 {
        ((self.address ^ other.address).leading_zeros() as u8)
            .min(self.mask)
            .min(other.mask)
    }
}

#[inline(always)]
fn top_aligned(octets: &[u8]) -> u128 {
    let mut bytes = [0; 16];
    bytes[..octets.len()].copy_from_slice(octets);
    u128::from_be_bytes(bytes)
}

impl fmt::Display for Inet {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.family {
            Family::V4 => write!(
                out,
                "{}/{}",
                Ipv4Addr::from_bits((self.address >> 96) as u32),
                self.mask
            ),
            Family::V6 => write!(out, "{}/{}", Ipv6Addr::from_bits(self.address), self.mask),
        }
    }
}
