//! Sums and averages.

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, RoundingMode};

use super::{Number, Result, Type, decimal};

/// The sum or the average of numbers of one type. With none, it is zero.
pub struct Total {
    is_average: bool,
    count: u64,
    sum: Sum,
}

enum Sum {
    Integer(i128),
    Float(FloatSum),
    VarInt(BigInt),
    /// An average of decimals is rounded at each step, to the scale of those seen so far.
    Decimal(BigDecimal),
}

impl Total {
    pub fn sum(kind: &Type) -> Self {
        let sum = match kind {
            Type::Float | Type::Double => Sum::Float(FloatSum::default()),
            Type::VarInt => Sum::VarInt(BigInt::ZERO),
            Type::Decimal => Sum::Decimal(0.into()),
            _ => Sum::Integer(0),
        };
        Self { is_average: false, count: 0, sum }
    }

    pub fn average(kind: &Type) -> Self {
        Self { is_average: true, ..Self::sum(kind) }
    }

    pub fn add(&mut self, number: Number) -> Result<()> {
        self.count += 1;
        match &mut self.sum {
            Sum::Integer(sum) => *sum += i128::from(number.to_i64()),
            Sum::Float(sum) => sum.add(number.to_f64()),
            Sum::VarInt(sum) => *sum += number.to_varint()?,
            Sum::Decimal(total) => {
                let mut step = number.to_decimal()?;
                if self.is_average {
                    let gap = decimal::exact_sum(&step, &-&*total)?;
                    let (count, scale) = (self.count.into(), gap.fractional_digit_count());
                    step = decimal::quotient(&gap, &count, scale, RoundingMode::HalfEven)?;
                }
                *total = decimal::exact_sum(total, &step)?;
            }
        }
        Ok(())
    }

    /// What its own length adds to the [`cost`](super::cost) of a step.
    pub fn cost(&self) -> u64 {
        if let Sum::Decimal(total) = &self.sum { decimal::cost(total) } else { 0 }
    }

    pub fn finish(self) -> Number {
        let divisor = if self.is_average { self.count.max(1) } else { 1 };
        match self.sum {
            Sum::Integer(sum) => Number::Integer((sum / i128::from(divisor)) as i64),
            Sum::Float(sum) => Number::Double(sum.divided_by(divisor as f64)),
            Sum::VarInt(sum) => Number::VarInt(sum / divisor),
            Sum::Decimal(total) => Number::Decimal(total),
        }
    }
}

/// Kahan's sum, which keeps what rounding lost.
#[derive(Default)]
struct FloatSum {
    sum: f64,
    error: f64,
    /// The plain sum in units too large to overflow, for when the other does.
    shrunk: f64,
}

const SHRINK: f64 = u64::MAX as f64;

impl FloatSum {
    fn add(&mut self, number: f64) {
        let corrected = number - self.error;
        let sum = self.sum + corrected;
        (self.sum, self.error) = (sum, (sum - self.sum) - corrected);
        self.shrunk += number / SHRINK;
    }

    fn divided_by(&self, divisor: f64) -> f64 {
        match self.sum + self.error {
            sum if sum.is_finite() => sum / divisor,
            _ => self.shrunk / divisor * SHRINK,
        }
    }
}
