//! CSV, as RFC 4180 has it and as cqlsh writes it.
//!
//! The `csv` crate will not do. It does not tell `""` from an empty field, which is all that
//! parts empty text from null, and it knows no escape outside quotes, where cqlsh puts them.

mod cqlsh;
mod read;
mod record;
#[cfg(test)]
mod tests;
mod write;

pub use read::{Reader, read_ahead};
pub use record::{Field, Record};

/// Those that COPY FROM tries when it is given none, the likeliest first.
pub const DELIMITERS: [u8; 4] = *b",;\t|";

#[derive(Clone, Debug)]
pub struct Dialect {
    pub delimiter: u8,
    pub quote: u8,
    pub escape: Escape,
    /// What stands for null, when it is not in quotes.
    pub null: String,
    /// Whether a line `\.` ends the input.
    pub has_end_mark: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Escape {
    /// `None` or `Cqlsh`, as the records will show. Written as `None`.
    Undecided,
    /// A quote inside quotes is doubled, and nothing else is special.
    None,
    /// The character after this one stands for itself.
    With(u8),
    Cqlsh,
}

/// A header may spell a column's name in any case, and with a space or a hyphen for `_`.
pub fn spells(text: &str, name: &str) -> bool {
    fn folded(text: &str) -> impl Iterator<Item = char> {
        let joined = text.trim().chars().map(|it| if it == ' ' || it == '-' { '_' } else { it });
        joined.flat_map(char::to_lowercase)
    }
    folded(text).eq(folded(name))
}

impl Default for Dialect {
    fn default() -> Self {
        Self {
            delimiter: b',',
            quote: b'"',
            escape: Escape::Undecided,
            null: String::new(),
            has_end_mark: false,
        }
    }
}
