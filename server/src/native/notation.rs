//! The protocol's building blocks, under the names that its specification gives them.

use std::net::{IpAddr, SocketAddr};

use bytes::BufMut;
use quoit_model::Consistency;
use quoit_model::encoding::{Malformed, Reader};

/// Takes values from the front of a frame's body, without copying them.
pub(super) trait Take<'a> {
    fn short(&mut self) -> Result<u16, Malformed>;
    fn int(&mut self) -> Result<i32, Malformed>;
    fn long(&mut self) -> Result<i64, Malformed>;
    fn short_bytes(&mut self) -> Result<&'a [u8], Malformed>;
    /// The specification's `[bytes]`, where a negative length means null.
    fn nullable_bytes(&mut self) -> Result<Option<&'a [u8]>, Malformed>;

    fn string(&mut self) -> Result<&'a str, Malformed> {
        text(self.short_bytes()?)
    }

    fn long_string(&mut self) -> Result<&'a str, Malformed> {
        text(self.nullable_bytes()?.ok_or(Malformed("a string has a negative length"))?)
    }

    fn consistency(&mut self) -> Result<Consistency, Malformed> {
        let level = Consistency::NAMED.get(usize::from(self.short()?));
        level.copied().ok_or(Malformed("it names an unknown consistency level"))
    }
}

impl<'a> Take<'a> for Reader<'a> {
    fn short(&mut self) -> Result<u16, Malformed> {
        self.array().map(u16::from_be_bytes)
    }

    fn int(&mut self) -> Result<i32, Malformed> {
        self.array().map(i32::from_be_bytes)
    }

    fn long(&mut self) -> Result<i64, Malformed> {
        self.array().map(i64::from_be_bytes)
    }

    fn short_bytes(&mut self) -> Result<&'a [u8], Malformed> {
        let length = self.short()?;
        self.take(length.into())
    }

    fn nullable_bytes(&mut self) -> Result<Option<&'a [u8]>, Malformed> {
        usize::try_from(self.int()?).ok().map(|length| self.take(length)).transpose()
    }
}

fn text(bytes: &[u8]) -> Result<&str, Malformed> {
    str::from_utf8(bytes).map_err(|_| Malformed("a string is not UTF-8"))
}

pub(super) trait Put: BufMut {
    fn put_short_bytes(&mut self, bytes: &[u8]) {
        self.put_u16(bytes.len() as u16);
        self.put_slice(bytes);
    }

    fn put_long_bytes(&mut self, bytes: &[u8]) {
        self.put_i32(bytes.len() as i32);
        self.put_slice(bytes);
    }

    /// Cuts off what does not fit: an error message may quote a long statement.
    fn put_string(&mut self, text: &str) {
        self.put_short_bytes(&text.as_bytes()[..text.floor_char_boundary(u16::MAX.into())]);
    }

    fn put_strings(&mut self, strings: &[impl AsRef<str>]) {
        self.put_u16(strings.len() as u16);
        strings.iter().for_each(|string| self.put_string(string.as_ref()));
    }

    fn put_consistency(&mut self, consistency: Consistency) {
        let code = Consistency::NAMED.iter().position(|&level| level == consistency);
        self.put_u16(code.expect("every level has a code") as u16);
    }

    fn put_inet(&mut self, address: SocketAddr) {
        let octets = match address.ip() {
            IpAddr::V4(ip) => &ip.octets()[..],
            IpAddr::V6(ip) => &ip.octets()[..],
        };
        self.put_u8(octets.len() as u8);
        self.put_slice(octets);
        self.put_i32(address.port().into());
    }
}

impl Put for Vec<u8> {}
