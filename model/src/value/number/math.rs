//! The functions of one number.

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, RoundingMode, Signed, ToPrimitive, Zero};

use super::decimal::{self, MIN_QUOTIENT_DIGITS};
use super::{Number, Result};

/// An exponential or a logarithm has as many digits as its argument, which may have this many.
const MAX_DIGITS: u64 = 300;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Math {
    Negate,
    Abs,
    Exp,
    Log,
    Log10,
    Round,
}

impl Math {
    /// The result is still to be encoded in the argument's type.
    pub fn apply(self, number: Number) -> Result<Number> {
        Ok(match (self, number) {
            (Self::Negate, Number::Integer(number)) => Number::Integer(number.wrapping_neg()),
            (Self::Abs, Number::Integer(number)) => Number::Integer(number.wrapping_abs()),
            (Self::Round, number @ Number::Integer(_)) => number,
            (_, number @ (Number::VarInt(_) | Number::Decimal(_))) => {
                Number::Decimal(self.of_decimal(number.to_decimal()?)?)
            }
            (_, number) => Number::Double(self.of_double(number.to_f64())),
        })
    }

    /// What its series add to the [`cost`](super::cost) of its argument.
    pub fn cost(self, number: &Number) -> u64 {
        match (self, number) {
            (Self::Exp | Self::Log | Self::Log10, Number::VarInt(_) | Number::Decimal(_)) => {
                let digits = number.to_decimal().map_or(0, |number| number.digits());
                digits.clamp(MIN_QUOTIENT_DIGITS as u64, MAX_DIGITS).pow(2) * 400
            }
            _ => 0,
        }
    }

    fn of_double(self, number: f64) -> f64 {
        match self {
            Self::Negate => -number,
            Self::Abs => number.abs(),
            Self::Exp => number.exp(),
            Self::Log => number.ln(),
            Self::Log10 => number.log10(),
            Self::Round => half_up(number),
        }
    }

    fn of_decimal(self, number: BigDecimal) -> Result<BigDecimal> {
        let precision = (number.digits() as i64).max(MIN_QUOTIENT_DIGITS);
        // The logarithm of a number near 1 starts with as many zeros as that has digits.
        let fixed = || Fixed::new(2 * precision + 20);
        let result = match self {
            Self::Negate => return Ok(-number),
            Self::Abs => return Ok(number.abs()),
            Self::Round => return decimal::quotient(&number, &1.into(), 0, RoundingMode::HalfUp),
            _ if number.digits() > MAX_DIGITS => {
                return Err(format!("exp and log take numbers of up to {MAX_DIGITS} digits").into());
            }
            Self::Exp if number.is_zero() => return Ok(1.into()),
            Self::Exp => fixed().exp(&number)?,
            _ if !number.is_positive() => {
                return Err("only a positive number has a logarithm".into());
            }
            Self::Log => fixed().log(&number, false)?,
            Self::Log10 => fixed().log(&number, true)?,
        };
        Ok(decimal::rounded(result, precision, RoundingMode::HalfEven))
    }
}

/// Halves go up, also below zero.
fn half_up(number: f64) -> f64 {
    let whole = if number - number.floor() >= 0.5 { number.ceil() } else { number.floor() };
    if whole == 0.0 { 0.0 } else { whole }
}

/// Works on whole numbers that stand for decimals of one scale.
struct Fixed {
    scale: i64,
    one: BigInt,
}

impl Fixed {
    fn new(scale: i64) -> Self {
        Self { scale, one: BigInt::from(10).pow(scale as u32) }
    }

    fn read(&self, number: &BigDecimal) -> Result<BigInt> {
        let number = decimal::quotient(number, &1.into(), self.scale, RoundingMode::Down)?;
        Ok(number.into_bigint_and_scale().0)
    }

    /// Takes the powers of ten out, and sums Taylor's series for the rest.
    fn exp(&self, number: &BigDecimal) -> Result<BigDecimal> {
        let too_far = "the exponential is outside the range of decimals";
        if decimal::magnitude(number) > 10 {
            return Err(too_far.into());
        }
        let (number, log_of_ten) = (self.read(number)?, self.log_of_ten());
        let (tens, rest) = (&number / &log_of_ten, &number % &log_of_ten);
        let (mut sum, mut term, mut index) = (BigInt::ZERO, self.one.clone(), 0u32);
        while !term.is_zero() {
            sum += &term;
            index += 1;
            term = term * &rest / &self.one / index;
        }
        Ok(BigDecimal::new(sum, self.scale - tens.to_i64().ok_or(too_far)?))
    }

    fn log(&self, number: &BigDecimal, in_tens: bool) -> Result<BigDecimal> {
        let tens = decimal::magnitude(number) - 1;
        let (digits, scale) = number.as_bigint_and_scale();
        let leading = self.read(&BigDecimal::new(digits.into_owned(), scale + tens))?;
        if leading == self.one && (in_tens || tens == 0) {
            return Ok(tens.into());
        }
        let log_of_ten = self.log_of_ten();
        let log = self.log_of_small(&leading) + &log_of_ten * tens;
        Ok(BigDecimal::new(if in_tens { log * &self.one / log_of_ten } else { log }, self.scale))
    }

    fn log_of_ten(&self) -> BigInt {
        self.log_of_small(&(&self.one * 10))
    }

    /// For 1 to 10: the series of `2 atanh((x - 1) / (x + 1))`, on a root of it that is near 1.
    fn log_of_small(&self, number: &BigInt) -> BigInt {
        const HALVINGS: u32 = 6;
        let root = (0..HALVINGS).fold(number.clone(), |number, _| (number * &self.one).sqrt());
        let mut power = (&root - &self.one) * &self.one / (&root + &self.one);
        let square = &power * &power / &self.one;
        let (mut sum, mut divisor) = (BigInt::ZERO, 1u32);
        while !power.is_zero() {
            sum += &power / divisor;
            power = power * &square / &self.one;
            divisor += 2;
        }
        sum << (HALVINGS + 1)
    }
}
