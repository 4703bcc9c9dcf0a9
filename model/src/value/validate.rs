//! Which bytes are a value of a type. The rest of this module counts on values that passed.

use super::collection::elements;
use super::duration::Duration;
use super::{InvalidValue, Type};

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
            // Ordering a decimal takes its digits, which take more than linear time to work out.
            Self::Decimal if value.len() > 65_535 => {
                require(false, "a decimal may have 65,535 bytes")
            }
            Self::Decimal => require(!matches!(value.len(), 1..=3), "it ends inside its scale"),
            Self::Duration => Duration::decode(value).map(drop),
            Self::List { element, .. } | Self::Set { element, .. } => {
                validate_elements(&[element], value)
            }
            Self::Map { key, value: mapped, .. } => validate_elements(&[key, mapped], value),
            Self::TinyInt | Self::SmallInt | Self::Date | Self::Time => self.validate_width(value),
            _ if value.is_empty() => Ok(()),
            Self::TimeUuid => {
                self.validate_width(value)?;
                require(value[6] >> 4 == 1, "it is not a version 1 UUID")
            }
            _ => self.validate_width(value),
        }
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

fn validate_elements(kinds: &[&Type], value: &[u8]) -> Result<(), InvalidValue> {
    let elements = elements(value, kinds.len())?;
    elements.iter().zip(kinds.iter().cycle()).try_for_each(|(element, kind)| kind.validate(element))
}
