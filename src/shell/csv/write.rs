use super::{DELIMITERS, Dialect, spells};

impl Dialect {
    /// Appends a line. A cell that spells one of `names` is quoted, so that no row is ever taken
    /// for a header.
    pub fn write(
        &self,
        out: &mut String,
        cells: impl IntoIterator<Item = Option<impl AsRef<str>>>,
        names: &[String],
    ) {
        for (index, cell) in cells.into_iter().enumerate() {
            if index > 0 {
                out.push(self.delimiter.into());
            }
            match cell.as_ref().map(AsRef::as_ref) {
                None => *out += &self.null,
                Some(text) if self.needs_quotes(text.as_bytes(), names) => self.quote(out, text),
                Some(text) => *out += text,
            }
        }
        out.push('\n');
    }

    pub fn needs_quotes(&self, text: &[u8], names: &[String]) -> bool {
        let specials = [self.delimiter, self.quote, self.escape_byte().unwrap_or(b'\\')];
        let is_special = |byte: &u8| {
            specials.contains(byte) || DELIMITERS.contains(byte) || b"\r\n\\".contains(byte)
        };
        text.is_empty()
            || text == self.null.as_bytes()
            || text.iter().any(is_special)
            || text.trim_ascii().len() < text.len()
            || text.starts_with("\u{feff}".as_bytes())
            || str::from_utf8(text).is_ok_and(|text| names.iter().any(|name| spells(text, name)))
    }

    fn quote(&self, out: &mut String, text: &str) {
        let quote = char::from(self.quote);
        let escape = self.escape_byte().map_or(quote, char::from);
        out.push(quote);
        for character in text.chars() {
            if character == quote || character == escape {
                out.push(escape);
            }
            out.push(character);
        }
        out.push(quote);
    }
}
