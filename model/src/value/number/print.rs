//! Numbers as Java prints them, which CAST and JSON follow.

use std::fmt;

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
fn float(number: &(impl fmt::Display + fmt::LowerExp), value: f64) -> String {
    let with_point =
        |text: &str| if text.contains('.') { text.into() } else { format!("{text}.0") };
    match format!("{number:e}").split_once('e') {
        None => number.to_string().replace("inf", "Infinity"),
        Some(_) if value == 0.0 || (1e-3..1e7).contains(&value.abs()) => {
            with_point(&number.to_string())
        }
        Some((mantissa, exponent)) => format!("{}E{exponent}", with_point(mantissa)),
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
