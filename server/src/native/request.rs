//! Decodes requests. Every string and value stays in the frame that brought it.

use quoit_model::Consistency;
use quoit_model::encoding::{Malformed, Reader};
use quoit_query::{BatchKind, Batched, Parameters, PreparedId, Reference, Value};
use quoit_trace::Parent;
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

// Which arguments are present.
const VALUES: u8 = 0x01;
const SKIP_COLUMNS: u8 = 0x02;
const PAGE_SIZE: u8 = 0x04;
const PAGING_STATE: u8 = 0x08;
const SERIAL_CONSISTENCY: u8 = 0x10;
const TIMESTAMP: u8 = 0x20;
const NAMES: u8 = 0x40;

#[derive(Debug, PartialEq)]
pub(super) enum Request<'a> {
    Options,
    Startup(Vec<(&'a str, &'a str)>),
    AuthResponse(&'a [u8]),
    Register(Vec<&'a str>),
    Prepare(&'a str),
    /// The rest of the body is for [`Values::decode`].
    Query(&'a str, &'a [u8]),
    /// A prepared id, and the rest of the body.
    Execute(PreparedId, &'a [u8]),
    /// The body is for [`Batch::decode`].
    Batch(&'a [u8]),
}

impl<'a> Request<'a> {
    #[inline]
    pub fn decode(header: Header, body: &'a [u8]) -> Result<Self, Error> {
        let mut body = Reader(body);
        if header.flags & flag::CUSTOM_PAYLOAD != 0 {
            custom_payload(&mut body)?;
        }
        Ok(match header.opcode {
            opcode::EXECUTE => Self::Execute(prepared_id(&mut body)?, body.0),
            opcode::QUERY => Self::Query(body.long_string()?, body.0),
            opcode::PREPARE => Self::Prepare(body.long_string()?),
            opcode::OPTIONS => Self::Options,
            opcode::STARTUP => {
                Self::Startup(list(&mut body, |body| Ok((body.string()?, body.string()?)))?)
            }
            opcode::REGISTER => Self::Register(list(&mut body, Take::string)?),
            opcode::AUTH_RESPONSE => Self::AuthResponse(body.0),
            opcode::BATCH => Self::Batch(body.0),
            other => return Err(Error::Protocol(format!("opcode {other:#04x} is not a request"))),
        })
    }
}

type Payload<'a> = Vec<(&'a str, Option<&'a [u8]>)>;

fn custom_payload<'a>(body: &mut Reader<'a>) -> Result<Payload<'a>, Malformed> {
    list(body, |body| Ok((body.string()?, body.nullable_bytes()?)))
}

/// The caller's span, if a request's custom payload names one.
#[inline]
pub(super) fn trace_parent(header: Header, body: &[u8]) -> Option<Parent> {
    if header.flags & flag::CUSTOM_PAYLOAD == 0 {
        return None;
    }
    let payload = custom_payload(&mut Reader(body)).ok()?;
    Parent::parse(payload.iter().find(|(name, _)| *name == Parent::NAME)?.1?)
}

#[inline]
fn prepared_id(body: &mut Reader) -> Result<PreparedId, Malformed> {
    body.short_bytes()?.try_into().map_err(|_| Malformed("a prepared id must have 16 bytes"))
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
        let (serial_consistency, timestamp) = last_arguments(&mut body, flags)?;
        let (values, names) = (&self.values[..], &self.names[..]);
        Ok(Parameters {
            consistency,
            serial_consistency,
            values,
            names,
            page_size,
            paging_state,
            timestamp,
        })
    }
}

/// Whether the client of an EXECUTE remembers the columns of its result.
#[inline]
pub(super) fn remembers_columns(rest: &[u8]) -> bool {
    rest.get(2).is_some_and(|flags| flags & SKIP_COLUMNS != 0)
}

pub(super) struct Batch<'a> {
    pub kind: BatchKind,
    pub statements: Vec<Batched<'a>>,
    pub parameters: Parameters<'a>,
}

impl<'a> Batch<'a> {
    pub fn decode(body: &'a [u8]) -> Result<Self, Error> {
        let mut body = Reader(body);
        let kind = match body.u8()? {
            0 => BatchKind::Logged,
            1 => BatchKind::Unlogged,
            2 => BatchKind::Counter,
            _ => return Err(Malformed("it names an unknown kind of batch").into()),
        };
        let statements = list(&mut body, |body| {
            let statement = match body.u8()? {
                0 => Reference::Text(body.long_string()?),
                1 => Reference::Prepared(prepared_id(body)?),
                _ => return Err(Malformed("a statement of a batch is neither text nor an id")),
            };
            Ok(Batched { statement, values: list(body, value)? })
        })?;
        let (consistency, flags) = (body.consistency()?, body.u8()?);
        if flags & NAMES != 0 {
            // The flag comes after the values, so no server can read them as it says.
            return Err(Malformed("the values of a batch cannot have names").into());
        }
        let (serial_consistency, timestamp) = last_arguments(&mut body, flags)?;
        let parameters =
            Parameters { serial_consistency, timestamp, ..Parameters::new(consistency) };
        Ok(Self { kind, statements, parameters })
    }
}

/// The serial level, which only a conditional statement checks, and the timestamp.
#[inline]
fn last_arguments(body: &mut Reader, flags: u8) -> Result<(Consistency, Option<i64>), Malformed> {
    let serial = (flags & SERIAL_CONSISTENCY != 0).then(|| body.consistency()).transpose()?;
    let timestamp = (flags & TIMESTAMP != 0).then(|| body.long()).transpose()?;
    Ok((serial.unwrap_or(Consistency::Serial), timestamp))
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
