//! Numbers as Java prints them, which CAST and JSON follow.

use std::fmt;
use std::str::FromStr;

use bigdecimal::{BigDecimal, Signed};

use super::Number;

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(number) => write!(f, "{number}"),
            Self::VarInt(number) => write!(f, "{number}"),
            Self::Float(number) => f.write_str(&float(number, (*number).into())),
            Self::Double(number) => f.write_str(&float(number, *number)),
            Self::Decimal(number) => f.write_str(&decimal(number)),
        }
    }
}

/// The fewest digits that read back the same, with at least one after the point.
fn float<T: fmt::Display + fmt::LowerExp + FromStr + PartialEq>(number: &T, value: f64) -> String {
    // Rust's shortest form rounds a tie up. With a precision, it rounds to even, as Java does.
    let tidy = |shortest: &str, nearest: &dyn Fn(usize) -> String| {
        let decimals = shortest.split(['.', 'e']).nth(1).filter(|_| shortest.contains('.'));
        let nearest = nearest(decimals.map_or(1, str::len));
        let is_exact = nearest.parse().is_ok_and(|read: T| read == *number);
        if is_exact { nearest } else { shortest.into() }.replace('e', "E")
    };
    if !value.is_finite() {
        number.to_string().replace("inf", "Infinity")
    } else if value == 0.0 || (1e-3..1e7).contains(&value.abs()) {
        tidy(&number.to_string(), &|decimals| format!("{number:.decimals$}"))
    } else {
        tidy(&format!("{number:e}"), &|decimals| format!("{number:.decimals$e}"))
    }
}

/// It has an exponent if its scale is negative, or if it is below a millionth.
fn decimal(number: &BigDecimal) -> String {
    let (unscaled, scale) = number.as_bigint_and_scale();
    let digits = unscaled.magnitude().to_string();
    let exponent = digits.len() as i64 - 1 - scale;
    if scale >= 0 && exponent >= -6 {
        return number.to_plain_string();
    }
    let sign = if number.is_negative() { "-" } else { "" };
    let (first, rest) = digits.split_at(1);
    let point = if rest.is_empty() { "" } else { "." };
    format!("{sign}{first}{point}{rest}E{exponent:+}")
}
