//! Decimals, with the precision and the scales that Cassandra gives its results.
//!
//! A decimal of a few bytes can have a billion zeros. Nothing here writes more of them out than a
//! result can hold.

use std::num::NonZero;

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, RoundingMode, Signed, Zero};

use super::{Operator, Result, cost_of_digits, too_long};

/// The results of operators are rounded to this many digits.
const MAX_PRECISION: i64 = 10_000;
/// A quotient has at least this many digits, and this many after the point.
pub(super) const MIN_QUOTIENT_DIGITS: i64 = 32;
const MAX_QUOTIENT_SCALE: i64 = 1000;
/// More than fit the bytes of a value.
pub(super) const MAX_DIGITS: i64 = 160_000;

pub(in crate::value) fn decode(value: &[u8]) -> Result<BigDecimal> {
    let (scale, unscaled) = value.split_first_chunk().ok_or("a decimal ends inside its scale")?;
    Ok(BigDecimal::new(BigInt::from_signed_bytes_be(unscaled), i32::from_be_bytes(*scale).into()))
}

pub(in crate::value) fn encode(number: &BigDecimal) -> Result<Vec<u8>> {
    let (unscaled, scale) = number.as_bigint_and_scale();
    let scale = i32::try_from(scale).map_err(|_| "a decimal's exponent must fit 32 bits")?;
    Ok([&scale.to_be_bytes()[..], &unscaled.to_signed_bytes_be()].concat())
}

/// Its zeros count too, as an operation may write them out.
pub(super) fn cost(number: &BigDecimal) -> u64 {
    let (unscaled, scale) = number.as_bigint_and_scale();
    cost_of_digits(unscaled.bits() * 3 / 10 + scale.unsigned_abs())
}

pub(super) fn scientific(number: &BigDecimal) -> String {
    let (unscaled, scale) = number.as_bigint_and_scale();
    format!("{unscaled}e{}", -scale)
}

/// How many places the first digit lies before the point. It is negative for 0.01.
pub(super) fn magnitude(number: &BigDecimal) -> i64 {
    number.digits() as i64 - number.fractional_digit_count()
}

fn shifted(number: &BigInt, places: i64) -> Result<BigInt> {
    match places {
        _ if places <= 0 || number.is_zero() => Ok(number.clone()),
        ..=MAX_DIGITS => Ok(number * BigInt::from(10).pow(places as u32)),
        _ => Err(too_long()),
    }
}

/// The digits of a number at a scale that is no less than its own.
fn at_scale(number: &BigDecimal, scale: i64) -> Result<BigInt> {
    let (unscaled, own) = number.as_bigint_and_scale();
    shifted(&unscaled, scale - own)
}

/// The part before the point.
pub(super) fn whole(number: &BigDecimal) -> Result<BigInt> {
    Ok(quotient(number, &1.into(), 0, RoundingMode::Down)?.into_bigint_and_scale().0)
}

/// `a / b`, rounded to a scale.
pub(super) fn quotient(
    a: &BigDecimal,
    b: &BigDecimal,
    scale: i64,
    mode: RoundingMode,
) -> Result<BigDecimal> {
    if magnitude(a) - magnitude(b) + scale < -1 {
        return Ok(BigDecimal::new(BigInt::ZERO, scale));
    }
    // One digit more than is kept, and another that says whether anything follows it.
    let ((a, a_scale), (b, b_scale)) = (a.as_bigint_and_scale(), b.as_bigint_and_scale());
    let places = scale + 1 + b_scale - a_scale;
    let (a, b) = (shifted(&a, places)?, shifted(&b, -places)?);
    let digits = &a / &b * 10 + (&a % &b).signum() * b.signum();
    Ok(BigDecimal::new(digits, scale + 2).with_scale_round(scale, mode))
}

pub(super) fn rounded(number: BigDecimal, precision: i64, mode: RoundingMode) -> BigDecimal {
    match NonZero::new(precision as u64).filter(|it| number.digits() > it.get()) {
        // Rounding 999 up gives a digit too many.
        Some(digits) => rounded(number.with_precision_round(digits, mode), precision, mode),
        None => number,
    }
}

pub(super) fn exact_sum(a: &BigDecimal, b: &BigDecimal) -> Result<BigDecimal> {
    let scale = a.fractional_digit_count().max(b.fractional_digit_count());
    Ok(BigDecimal::new(at_scale(a, scale)? + at_scale(b, scale)?, scale))
}

/// The divisor is not zero.
pub(super) fn apply(operator: Operator, a: &BigDecimal, b: &BigDecimal) -> Result<BigDecimal> {
    let (a_scale, b_scale) = (a.fractional_digit_count(), b.fractional_digit_count());
    let result = match operator {
        Operator::Add => exact_sum(&brought_near(a, b), &brought_near(b, a))?,
        Operator::Subtract => return apply(Operator::Add, a, &-b),
        Operator::Multiply => product(a, b),
        Operator::Divide => {
            let scale = MIN_QUOTIENT_DIGITS - (magnitude(a) - magnitude(b));
            let scale = scale.max(a_scale).max(b_scale);
            let scale = scale.clamp(MIN_QUOTIENT_DIGITS, MAX_QUOTIENT_SCALE);
            return Ok(quotient(a, b, scale, RoundingMode::HalfUp)?.normalized());
        }
        Operator::Remainder => return remainder(a, b),
    };
    Ok(rounded(result, MAX_PRECISION, RoundingMode::HalfUp))
}

fn product(a: &BigDecimal, b: &BigDecimal) -> BigDecimal {
    let ((a, a_scale), (b, b_scale)) = (a.as_bigint_and_scale(), b.as_bigint_and_scale());
    BigDecimal::new(&*a * &*b, a_scale + b_scale)
}

/// Of a term far below the last digit that a sum keeps, only the sign counts.
fn brought_near(term: &BigDecimal, other: &BigDecimal) -> BigDecimal {
    let far = other.fractional_digit_count().max(MAX_PRECISION - magnitude(other)) + 3;
    match !other.is_zero() && magnitude(term) < -far {
        true => BigDecimal::new(term.as_bigint_and_scale().0.signum(), far),
        false => term.clone(),
    }
}

/// `a - n * b`, where the whole number `n` has the scale of `a` less that of `b`, if it can.
fn remainder(a: &BigDecimal, b: &BigDecimal) -> Result<BigDecimal> {
    let times = quotient(a, b, 0, RoundingMode::Down)?;
    if times.digits() as i64 > MAX_PRECISION {
        return Err(format!("the quotient has more than {MAX_PRECISION} digits").into());
    }
    let preferred = a.fractional_digit_count() - b.fractional_digit_count();
    if times.is_zero() {
        return Ok(a.clone());
    }
    let times = times.normalized();
    let scale = preferred.max(times.fractional_digit_count());
    exact_sum(a, &-product(&BigDecimal::new(at_scale(&times, scale)?, scale), b))
}
