//! Decodes requests. Every string and value stays in the frame that brought it.

use quoit_model::encoding::{Malformed, Reader};
use quoit_query::{Parameters, Value};
use smallvec::SmallVec;

use super::error::Error;
use super::frame::{Header, flag};
use super::notation::Take;

pub(super) mod opcode {
    pub const STARTUP: u8 = 0x01;
    pub const OPTIONS: u8 = 0x05;
    pub const QUERY: u8 = 0x07;
    pub const PREPARE: u8 = 0x09;
    pub const EXECUTE: u8 = 0x0a;
    pub const REGISTER: u8 = 0x0b;
    pub const BATCH: u8 = 0x0d;
    pub const AUTH_RESPONSE: u8 = 0x0f;
}

// Which arguments are present. 0x02 lets a server leave out a result's columns: see `Rows`.
const VALUES: u8 = 0x01;
const PAGE_SIZE: u8 = 0x04;
const PAGING_STATE: u8 = 0x08;
const SERIAL_CONSISTENCY: u8 = 0x10;
const TIMESTAMP: u8 = 0x20;
const NAMES: u8 = 0x40;

#[derive(Debug, PartialEq)]
pub(super) enum Request<'a> {
    Options,
    Startup(Vec<(&'a str, &'a str)>),
    AuthResponse,
    Register(Vec<&'a str>),
    Prepare(&'a str),
    /// The rest of the body is for [`Values::decode`].
    Query(&'a str, &'a [u8]),
    /// A prepared id, and the rest of the body.
    Execute(&'a [u8], &'a [u8]),
}

impl<'a> Request<'a> {
    #[inline]
    pub fn decode(header: Header, body: &'a [u8]) -> Result<Self, Error> {
        let mut body = Reader(body);
        if header.flags & flag::CUSTOM_PAYLOAD != 0 {
            list(&mut body, |body| body.string().and_then(|_| body.nullable_bytes()))?;
        }
        Ok(match header.opcode {
            opcode::EXECUTE => Self::Execute(body.short_bytes()?, body.0),
            opcode::QUERY => Self::Query(body.long_string()?, body.0),
            opcode::PREPARE => Self::Prepare(body.long_string()?),
            opcode::OPTIONS => Self::Options,
            opcode::STARTUP => {
                Self::Startup(list(&mut body, |body| Ok((body.string()?, body.string()?)))?)
            }
            opcode::REGISTER => Self::Register(list(&mut body, Take::string)?),
            opcode::AUTH_RESPONSE => Self::AuthResponse,
            opcode::BATCH => return Err(Error::Unsupported("BATCH")),
            other => return Err(Error::Protocol(format!("opcode {other:#04x} is not a request"))),
        })
    }
}

fn list<'a, T>(
    body: &mut Reader<'a>,
    element: impl Fn(&mut Reader<'a>) -> Result<T, Malformed>,
) -> Result<Vec<T>, Malformed> {
    (0..body.short()?).map(|_| element(body)).collect()
}

/// Holds the lists that a request's [`Parameters`] point to.
#[derive(Default)]
pub(super) struct Values<'a> {
    values: SmallVec<[Value<'a>; 16]>,
    names: Vec<&'a str>,
}

impl<'a> Values<'a> {
    /// Decodes what follows the statement in a QUERY or an EXECUTE.
    #[inline]
    pub fn decode(&mut self, rest: &'a [u8]) -> Result<Parameters<'_>, Malformed> {
        let mut body = Reader(rest);
        let consistency = body.consistency()?;
        let flags = body.u8()?;
        let has = |flag| flags & flag != 0;
        if has(VALUES) {
            for _ in 0..body.short()? {
                if has(NAMES) {
                    self.names.push(body.string()?);
                }
                self.values.push(value(&mut body)?);
            }
        }
        let page_size = if has(PAGE_SIZE) { body.int()?.try_into().ok() } else { None };
        let paging_state = if has(PAGING_STATE) { body.nullable_bytes()? } else { None };
        if has(SERIAL_CONSISTENCY) {
            // It applies only to conditional statements, which are refused.
            body.consistency()?;
        }
        let timestamp = if has(TIMESTAMP) { Some(body.long()?) } else { None };
        let (values, names) = (&self.values[..], &self.names[..]);
        Ok(Parameters { consistency, values, names, page_size, paging_state, timestamp })
    }
}

#[inline]
fn value<'a>(body: &mut Reader<'a>) -> Result<Value<'a>, Malformed> {
    match body.int()? {
        length @ 0.. => body.take(length as usize).map(Value::Bytes),
        -1 => Ok(Value::Null),
        -2 => Ok(Value::Unset),
        _ => Err(Malformed("a value has a negative length")),
    }
}
