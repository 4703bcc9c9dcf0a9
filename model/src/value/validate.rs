//! Which bytes are a value of a type. The rest of this module counts on values that passed.

use std::borrow::Cow;

use super::duration::Duration;
use super::{InvalidValue, Type};

/// Ordering or printing a number takes its digits, which take more than linear time to work out.
pub(super) const MAX_NUMBER_BYTES: usize = 65_535;

impl Type {
    /// Most types have an empty value, which is not null. It is a legacy, but clients can send it.
    #[inline]
    pub fn validate(&self, value: &[u8]) -> Result<(), InvalidValue> {
        let require = |holds: bool, rule| if holds { Ok(()) } else { Err(InvalidValue::new(rule)) };
        match self {
            Self::Blob | Self::VarInt => Ok(()),
            Self::Text => {
                require(value.is_ascii() || str::from_utf8(value).is_ok(), "it is not UTF-8")
            }
            Self::Ascii => require(value.is_ascii(), "it is not ASCII"),
            Self::Inet => {
                require(matches!(value.len(), 0 | 4 | 16), "an address has 4 or 16 bytes")
            }
            Self::Decimal if value.len() > MAX_NUMBER_BYTES => {
                require(false, "a decimal may have 65,535 bytes")
            }
            Self::Decimal => require(!matches!(value.len(), 1..=3), "it ends inside its scale"),
            Self::Duration => Duration::decode(value).map(drop),
            Self::TinyInt | Self::SmallInt | Self::Date | Self::Time => self.validate_width(value),
            _ if self.is_composite() => self.validate_parts(value),
            _ if value.is_empty() => Ok(()),
            Self::TimeUuid => {
                self.validate_width(value)?;
                require(value[6] >> 4 == 1, "it is not a version 1 UUID")
            }
            _ => self.validate_width(value),
        }
    }

    /// Validates a client's value, and puts the sets and maps in it in order, without repeats.
    #[inline]
    pub fn canonical<'a>(&self, value: &'a [u8]) -> Result<Cow<'a, [u8]>, InvalidValue> {
        if self.is_composite()
            && self.any(&|kind| matches!(kind, Self::Set { .. } | Self::Map { .. }))
        {
            return self.repack(value).map(Cow::Owned);
        }
        self.validate(value).map(|()| value.into())
    }

    fn repack(&self, value: &[u8]) -> Result<Vec<u8>, InvalidValue> {
        let parts = self.split(value)?.into_iter().zip(self.part_types());
        let parts = parts.map(|(part, kind)| part.map(|part| kind.canonical(part)).transpose());
        self.pack(&parts.collect::<Result<Vec<_>, _>>()?)
    }

    fn validate_parts(&self, value: &[u8]) -> Result<(), InvalidValue> {
        let mut parts = self.split(value)?.into_iter().zip(self.part_types());
        parts.try_for_each(|(part, kind)| part.map_or(Ok(()), |part| kind.validate(part)))
    }

    #[inline]
    fn validate_width(&self, value: &[u8]) -> Result<(), InvalidValue> {
        match self.width() {
            Some(width) if width != value.len() => {
                Err(InvalidValue(format!("it has {} bytes and should have {width}", value.len())))
            }
            _ => Ok(()),
        }
    }
}
