//! Arithmetic on the eight types of number. Integers wrap around, as in Java.

pub(super) mod decimal;
mod math;
mod print;
mod total;

use std::fmt;

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, FromPrimitive, ToPrimitive, Zero};

use super::validate::MAX_NUMBER_BYTES;
use super::{InvalidValue, Type};
pub use math::Math;
pub use total::Total;

/// In the order in which Cassandra tries them.
pub const TYPES: [Type; 8] = [
    Type::TinyInt,
    Type::SmallInt,
    Type::Int,
    Type::BigInt,
    Type::Float,
    Type::Double,
    Type::Decimal,
    Type::VarInt,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Operator {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
        }
    }

    fn on<T: bigdecimal::num_traits::NumOps>(self, a: T, b: T) -> T {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Remainder => a % b,
        }
    }
}

impl fmt::Display for Operator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.symbol())
    }
}

/// The type of an operation on two numbers: as wide as both, and with a fraction if either has.
pub fn common_type(a: &Type, b: &Type) -> Type {
    let has_fraction = |kind: &Type| matches!(kind, Type::Float | Type::Double | Type::Decimal);
    let width = |kind: &Type| kind.width().unwrap_or(usize::MAX);
    match (has_fraction(a) || has_fraction(b), width(a).max(width(b))) {
        (true, 4) => Type::Float,
        (true, 8) => Type::Double,
        (true, _) => Type::Decimal,
        (false, _) => if width(a) >= width(b) { a } else { b }.clone(),
    }
}

/// About how many nanoseconds it can take to work on the long numbers in a valid value.
pub fn cost(kind: &Type, value: &[u8]) -> u64 {
    match kind {
        Type::VarInt => cost_of_digits(value.len() as u64 * 5 / 2),
        Type::Decimal => decimal::decode(value).map_or(0, |number| decimal::cost(&number)),
        _ if kind.any(&|kind| matches!(kind, Type::VarInt | Type::Decimal)) => {
            let parts = kind.split(value).unwrap_or_default().into_iter().zip(kind.part_types());
            parts.map(|(part, kind)| cost(kind, part.unwrap_or_default())).sum()
        }
        _ => 0,
    }
}

/// It grows with the square of the machine words that they fill. Longer numbers are refused.
fn cost_of_digits(digits: u64) -> u64 {
    (digits.min(decimal::MAX_DIGITS as u64) / 19).pow(2)
}

#[derive(Clone, Debug, PartialEq)]
pub enum Number {
    /// Of any fixed width. It is cut to that when it is encoded.
    Integer(i64),
    Float(f32),
    Double(f64),
    VarInt(BigInt),
    Decimal(BigDecimal),
}

type Result<T> = std::result::Result<T, InvalidValue>;

impl Number {
    /// Reads a valid value. An empty one is no number.
    pub fn decode(kind: &Type, value: &[u8]) -> Result<Option<Self>> {
        let Some(&first) = value.first() else { return Ok(None) };
        if value.len() > MAX_NUMBER_BYTES {
            return Err(too_long());
        }
        let sign = i64::from(first as i8 >> 7);
        let bits = || value.iter().fold(sign, |bits, &byte| bits << 8 | i64::from(byte));
        Ok(Some(match kind {
            Type::Float => Self::Float(f32::from_bits(bits() as u32)),
            Type::Double => Self::Double(f64::from_bits(bits() as u64)),
            Type::VarInt => Self::VarInt(BigInt::from_signed_bytes_be(value)),
            Type::Decimal => Self::Decimal(decimal::decode(value)?),
            _ => Self::Integer(bits()),
        }))
    }

    /// Converts to a type of number as CAST does, and gives the bytes.
    pub fn encode(&self, kind: &Type) -> Result<Vec<u8>> {
        let value = match kind {
            Type::Float => self.to_f32().to_be_bytes().into(),
            Type::Double => self.to_f64().to_be_bytes().into(),
            Type::VarInt => self.to_varint()?.to_signed_bytes_be(),
            Type::Decimal => decimal::encode(&self.to_decimal()?)?,
            Type::BigInt | Type::Counter => self.to_i64().to_be_bytes().into(),
            _ => self.to_i32().to_be_bytes()[4 - kind.width().unwrap_or(4)..].into(),
        };
        if value.len() > MAX_NUMBER_BYTES { Err(too_long()) } else { Ok(value) }
    }

    /// Works an operation out in the type `kind`.
    pub fn apply(&self, operator: Operator, other: &Self, kind: &Type) -> Result<Self> {
        let divides = matches!(operator, Operator::Divide | Operator::Remainder);
        let by_zero = || InvalidValue::new("division by zero");
        Ok(match kind {
            Type::Float => Self::Float(operator.on(self.to_f32(), other.to_f32())),
            Type::Double => Self::Double(operator.on(self.to_f64(), other.to_f64())),
            Type::Decimal => match (self.to_operand()?, other.to_operand()?) {
                (_, b) if divides && b.is_zero() => return Err(by_zero()),
                (a, b) => Self::Decimal(decimal::apply(operator, &a, &b)?),
            },
            Type::VarInt => match (self.to_varint()?, other.to_varint()?) {
                (_, b) if divides && b.is_zero() => return Err(by_zero()),
                (a, b) => Self::VarInt(operator.on(a, b)),
            },
            _ => match [self, other].map(|number| std::num::Wrapping(number.to_i64())) {
                [_, b] if divides && b.is_zero() => return Err(by_zero()),
                [a, b] => Self::Integer(operator.on(a, b).0),
            },
        })
    }

    /// As [`cost`], for a result.
    pub fn cost(&self) -> u64 {
        if let Self::Decimal(number) = self { decimal::cost(number) } else { 0 }
    }

    fn to_i32(&self) -> i32 {
        match self {
            Self::Float(_) | Self::Double(_) => self.to_f64() as i32,
            _ => self.to_i64() as i32,
        }
    }

    fn to_i64(&self) -> i64 {
        let low_bits = |number: &BigInt| (number & BigInt::from(u64::MAX)).to_u64().unwrap_or(0);
        match self {
            Self::Integer(number) => *number,
            Self::Float(_) | Self::Double(_) => self.to_f64() as i64,
            Self::VarInt(number) => low_bits(number) as i64,
            // One that is too long to write out ends in more than 64 zero bits.
            Self::Decimal(number) => decimal::whole(number).map_or(0, |it| low_bits(&it) as i64),
        }
    }

    fn to_f32(&self) -> f32 {
        match self {
            Self::Integer(number) => *number as f32,
            Self::Float(_) | Self::Double(_) => self.to_f64() as f32,
            Self::VarInt(number) => number.to_f32().unwrap_or(f32::NAN),
            Self::Decimal(number) => decimal::scientific(number).parse().unwrap_or(f32::NAN),
        }
    }

    pub fn to_f64(&self) -> f64 {
        match self {
            Self::Integer(number) => *number as f64,
            Self::Float(number) => (*number).into(),
            Self::Double(number) => *number,
            Self::VarInt(number) => number.to_f64().unwrap_or(f64::NAN),
            Self::Decimal(number) => decimal::scientific(number).parse().unwrap_or(f64::NAN),
        }
    }

    fn to_varint(&self) -> Result<BigInt> {
        match self {
            Self::VarInt(number) => Ok(number.clone()),
            Self::Decimal(number) => decimal::whole(number),
            Self::Integer(number) => Ok((*number).into()),
            // NaN and the infinities become what they do as a bigint.
            Self::Float(_) | Self::Double(_) => {
                Ok(BigInt::from_f64(self.to_f64()).unwrap_or_else(|| self.to_i64().into()))
            }
        }
    }

    fn to_decimal(&self) -> Result<BigDecimal> {
        match self {
            Self::Integer(number) => Ok((*number).into()),
            Self::VarInt(number) => Ok(number.clone().into()),
            Self::Decimal(number) => Ok(number.clone()),
            Self::Float(_) | Self::Double(_) => {
                self.to_string().parse().map_err(|_| format!("{self} is no decimal").into())
            }
        }
    }

    /// Beside a decimal, Cassandra takes a number of fixed width as a double, so 7 has the scale
    /// of 7.0. We follow it but for the integers that this would change.
    fn to_operand(&self) -> Result<BigDecimal> {
        match self {
            Self::Integer(number) if number.unsigned_abs() > 1 << 53 => self.to_decimal(),
            Self::Integer(_) | Self::Float(_) => Self::Double(self.to_f64()).to_decimal(),
            _ => self.to_decimal(),
        }
    }
}

fn too_long() -> InvalidValue {
    format!("arithmetic takes and gives numbers of at most {MAX_NUMBER_BYTES} bytes").into()
}
