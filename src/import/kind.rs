//! A type as `system_schema` spells it. It is parsed, so that only a type can reach a statement.

use std::fmt;

use quoit_model::value::{Type, quote_type_name};

const DEEPEST: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// With the types in its angle brackets. A vector's dimension counts as one.
    BuiltIn(String, Vec<Kind>),
    User(String),
}

impl Kind {
    /// `None` for a custom type, or for what is no type.
    pub fn parse(mut text: &str) -> Option<Self> {
        Self::take(&mut text, 0).filter(|_| text.is_empty())
    }

    fn take(text: &mut &str, depth: usize) -> Option<Self> {
        *text = text.trim_start();
        if text.starts_with('"') {
            let mut pieces = Vec::new();
            while let Some(rest) = text.strip_prefix('"') {
                let (piece, rest) = rest.split_once('"')?;
                pieces.push(piece);
                *text = rest;
            }
            return Some(Self::User(pieces.join("\"")));
        }
        let end = text.find(|it: char| !it.is_ascii_alphanumeric() && it != '_');
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        if word.is_empty() || depth > DEEPEST {
            return None;
        }
        *text = rest;
        let mut parts = Vec::new();
        while let Some(rest) = text.strip_prefix(if parts.is_empty() { '<' } else { ',' }) {
            *text = rest;
            parts.push(Self::take(text, depth + 1)?);
        }
        if !parts.is_empty() {
            *text = text.strip_prefix('>')?;
        } else if Type::scalar(word).is_none() && word.parse::<u32>().is_err() {
            return Some(Self::User(word.into()));
        }
        Some(Self::BuiltIn(word.into(), parts))
    }

    pub fn user_types(&self) -> Vec<&str> {
        match self {
            Self::BuiltIn(_, parts) => parts.iter().flat_map(Self::user_types).collect(),
            Self::User(name) => vec![name],
        }
    }

    /// Without any `frozen`, which versions spell differently where it is implied.
    pub fn thawed(&self) -> Self {
        match self {
            Self::BuiltIn(name, parts) if name == "frozen" && parts.len() == 1 => parts[0].thawed(),
            Self::BuiltIn(name, parts) => {
                Self::BuiltIn(name.clone(), parts.iter().map(Self::thawed).collect())
            }
            Self::User(_) => self.clone(),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::User(name) => f.write_str(&quote_type_name(name)),
            Self::BuiltIn(name, parts) if parts.is_empty() => f.write_str(name),
            Self::BuiltIn(name, parts) => write!(f, "{name}<{}>", super::table::commas(parts)),
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn takes_types_and_nothing_else() {
        for text in ["int", "vector<float, 3>", r#"map<text, frozen<"a"">, b">>"#] {
            assert_eq!(Kind::parse(text).unwrap().to_string(), text);
        }
        for text in ["", "'org.Custom'", "int, b int", "int)", "list<int", &"a<".repeat(100_000)] {
            assert_eq!(Kind::parse(text), None);
        }
    }

    #[test]
    fn whatever_is_taken_reads_back_the_same() {
        let pieces = ["list<", "int", "u", "\"", ">", ",", " ", "é", "3", "'"];
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..50_000 {
            let length = random.random_range(1..8);
            let text: String = (0..length).map(|_| pieces[random.random_range(0..10)]).collect();
            if let Some(kind) = Kind::parse(&text) {
                assert_eq!(Kind::parse(&kind.to_string()), Some(kind), "{text}");
            }
        }
    }
}
