//! Numbers. Which mark is the decimal one is never guessed: `1,234` is refused.

use std::borrow::Cow;

use anyhow::{Result, anyhow, bail, ensure};
use quoit_model::value::Type;

use super::Style;

/// From here up, a spreadsheet that shows an exponent has dropped digits.
const LEAST_ROUNDED: f64 = 1e11;

pub fn read_whole(kind: &Type, text: &str, style: &Style, out: &mut Vec<u8>) -> Result<()> {
    // Most cells of most files: this spares them an allocation.
    if let (Type::Int, Ok(number)) = (kind, text.parse::<i32>()) {
        out.extend(number.to_be_bytes());
        return Ok(());
    }
    let plain = without_marks(text, style)?;
    // pandas writes 12.0 in a column that has gaps, and R writes 1e+05.
    let scientific = plain.contains(['e', 'E']).then(|| plain.parse::<f64>().ok()).flatten();
    let digits = match scientific.filter(|it| it.fract() == 0.0 && it.abs() < LEAST_ROUNDED) {
        Some(number) => &number.to_string(),
        None => without_zero_fraction(&plain),
    };
    out.extend(parse(kind, digits, text)?);
    Ok(())
}

/// Three zeros stay, because `12.000` may mean twelve thousand.
fn without_zero_fraction(number: &str) -> &str {
    let is_zero = |it: &str| !matches!(it.len(), 0 | 3) && it.bytes().all(|digit| digit == b'0');
    number.split_once('.').filter(|(_, fraction)| is_zero(fraction)).map_or(number, |it| it.0)
}

pub fn read_fraction(kind: &Type, text: &str, style: &Style) -> Result<Vec<u8>> {
    let plain = without_marks(text, style)?;
    let overflows = match kind {
        Type::Float => plain.parse().is_ok_and(f32::is_infinite),
        Type::Double => plain.parse().is_ok_and(f64::is_infinite),
        _ => false,
    };
    ensure!(!overflows || !plain.contains(|c: char| c.is_ascii_digit()), "too large for a {kind}");
    parse(kind, &plain, text)
}

fn parse(kind: &Type, plain: &str, original: &str) -> Result<Vec<u8>> {
    kind.parse(plain).map_err(|error| {
        let is_mark = |c: char| ",.'".contains(c) || c.is_whitespace();
        let marks = original.trim_start_matches('-').replace(|c: char| c.is_ascii_digit(), "");
        if plain == original && !marks.is_empty() && marks.chars().all(is_mark) {
            anyhow!("not a plain {kind}; DECIMALSEP and THOUSANDSSEP say what its marks mean")
        } else if matches!(kind, Type::Float | Type::Double | Type::Decimal) {
            anyhow!("expected a number")
        } else {
            anyhow!(error.0)
        }
    })
}

fn without_marks<'a>(text: &'a str, style: &Style) -> Result<Cow<'a, str>> {
    let mut text = Cow::from(text);
    if text.contains('\u{2212}') {
        text = text.replace('\u{2212}', "-").into();
    }
    if let Some(mark) = style.thousands_mark.filter(|&mark| text.contains(mark)) {
        let digits = |group: &str| group.bytes().take_while(u8::is_ascii_digit).count();
        if text.split(mark).skip(1).any(|group| digits(group) != 3) {
            bail!("THOUSANDSSEP {mark:?} must be followed by three digits");
        }
        text = text.replace(mark, "").into();
    }
    if style.decimal_mark != '.' {
        ensure!(!text.contains('.'), "it has a point, but DECIMALSEP is {:?}", style.decimal_mark);
        text = text.replace(style.decimal_mark, ".").into();
    }
    Ok(text)
}

pub fn with_marks(mut number: String, style: &Style) -> String {
    if style.decimal_mark != '.' {
        number = number.replace('.', &style.decimal_mark.to_string());
    }
    let Some(mark) = style.thousands_mark else { return number };
    let start = usize::from(number.starts_with('-'));
    let end = start + number[start..].bytes().take_while(u8::is_ascii_digit).count();
    let mut marked = String::new();
    for (index, character) in number.char_indices() {
        if index > start && index < end && (end - index).is_multiple_of(3) {
            marked.push(mark);
        }
        marked.push(character);
    }
    marked
}
