use super::*;
use crate::value::number::{Math, Number, Operator, TYPES, Total};

const OPERATORS: [Operator; 5] =
    [Operator::Add, Operator::Subtract, Operator::Multiply, Operator::Divide, Operator::Remainder];

fn number(kind: &Type, text: &str) -> Option<Number> {
    Number::decode(kind, &kind.parse(text).ok()?).unwrap()
}

/// Written out, some of these would take gigabytes.
#[test]
fn extreme_numbers_give_a_valid_result_or_an_error() {
    let texts = "0 1 -1 -128 -2147483648 -9223372036854775808 NaN -Infinity 1e300 \
        1e2000000000 -7e-2000000000 0e2000000000 0e-2000000000";
    for kind in &TYPES {
        let numbers: Vec<_> = texts.split(' ').filter_map(|text| number(kind, text)).collect();
        let check = |result: Result<Number, InvalidValue>| {
            for to in &TYPES {
                if let Ok(value) = result.clone().and_then(|number| number.encode(to)) {
                    assert_eq!(to.validate(&value), Ok(()));
                    assert!(to.print(&value).unwrap().unwrap().len() < 20_000);
                }
            }
        };
        for a in &numbers {
            for math in [Math::Negate, Math::Abs, Math::Exp, Math::Log, Math::Log10, Math::Round] {
                check(math.apply(a.clone()));
            }
            for b in &numbers {
                OPERATORS.into_iter().for_each(|operator| check(a.apply(operator, b, kind)));
                for mut total in [Total::sum(kind), Total::average(kind)] {
                    let added = total.add(a.clone()).and_then(|()| total.add(b.clone()));
                    check(added.map(|()| total.finish()));
                }
            }
        }
    }
}

#[test]
fn a_sum_of_far_decimals_is_rounded_to_ten_thousand_digits() {
    let [huge, one] = ["1e2000000000", "1"].map(|text| number(&Type::Decimal, text).unwrap());
    let difference = huge.apply(Operator::Subtract, &one, &Type::Decimal).unwrap();
    assert_eq!(difference.to_string(), format!("1.{}E+2000000000", "0".repeat(9999)));
}

#[test]
fn a_product_cannot_outgrow_a_value() {
    let long = Number::decode(&Type::VarInt, &[0x7f; 40_000]).unwrap().unwrap();
    let product = long.apply(Operator::Multiply, &long, &Type::VarInt).unwrap();
    assert!(product.encode(&Type::VarInt).unwrap_err().0.contains("65535 bytes"));
}
