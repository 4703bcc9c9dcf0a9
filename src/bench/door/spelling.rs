//! A statement's values as text: literals for an unprepared statement, or JSON for HTTP.

use anyhow::{Result, ensure};
use quoit_model::value::{Type, tuple_fields};
use scylla::frame::response::result::{ColumnSpec, ColumnType, NativeType};
use scylla::serialize::row::RowSerializationContext;
use scylla::serialize::writers::RowWriter;
use scylla::statement::prepared::PreparedStatement;
use scylla::value::CqlValue;

use super::statement::Bound;
use crate::client::{Failure, decode, json, literal};
use crate::shell::tokens::{Token, tokens};

/// The text before, between and after a statement's markers.
pub struct Template(Vec<String>);

impl Template {
    pub fn new(prepared: &PreparedStatement) -> Result<Self> {
        let (cql, markers) = (prepared.get_statement(), prepared.get_variable_col_specs());
        let pieces = cut(cql, &Vec::from_iter(markers.iter().map(ColumnSpec::name)));
        ensure!(pieces.len() == markers.len() + 1, "cannot tell where the markers are in {cql:?}");
        Ok(Self(pieces))
    }

    pub fn fill(&self, markers: &[ColumnSpec], values: Bound) -> Result<String, Failure> {
        let mut cql = self.0[0].clone();
        for (value, after) in spell(markers, values, "", literal)?.iter().zip(&self.0[1..]) {
            let last_word = cql.trim_end().rsplit([' ', '\n', '\t', ')']).next();
            let follows_in = last_word.is_some_and(|word| word.eq_ignore_ascii_case("IN"));
            match value.strip_prefix('[').and_then(|list| list.strip_suffix(']')) {
                Some(items) if follows_in => cql.extend(["(", items, ")", after]),
                // A space parts a value from a keyword, and a minus from a minus.
                _ => cql.extend([" ", value, " ", after]),
            }
        }
        Ok(cql)
    }
}

/// `names` are those that the server gave the markers, in order. A colon in a map is no marker.
fn cut(cql: &str, names: &[&str]) -> Vec<String> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    let mut tokens = tokens(cql).peekable();
    while let Some(token) = tokens.next() {
        let name = names.get(pieces.len()).copied();
        let is_name =
            |next: &Token| token.is(":") && name.is_some() && next.name().as_deref() == name;
        if let Some(last) = if token.is("?") { Some(token) } else { tokens.next_if(is_name) } {
            pieces.push(cql[start..token.start].to_owned());
            start = last.end();
        }
    }
    pieces.push(cql[start..].to_owned());
    pieces
}

pub fn json_array(markers: &[ColumnSpec], values: Bound) -> Result<String, Failure> {
    Ok(format!("[{}]", spell(markers, values, "\"", json)?.join(",")))
}

/// A blob, which may be large, takes a quicker way than `show`, and is put between `quote`s.
fn spell(
    markers: &[ColumnSpec],
    values: Bound,
    quote: &str,
    show: fn(Option<&CqlValue>) -> String,
) -> Result<Vec<String>, Failure> {
    let failure = |error: &dyn std::error::Error| Failure::Driver(error.to_string());
    let mut bytes = Vec::new();
    let context = RowSerializationContext::from_specs(markers);
    values.serialize(&context, &mut RowWriter::new(&mut bytes)).map_err(|it| failure(&it))?;
    let cells = tuple_fields(&bytes).map_err(|it| failure(&it))?;
    let spelled = markers.iter().zip(cells).map(|(marker, cell)| match (marker.typ(), cell) {
        (ColumnType::Native(NativeType::Blob), Some(blob)) => {
            let hex = Type::Blob.print(blob).ok().flatten().expect("any bytes are a blob");
            [quote, &hex, quote].concat()
        }
        (kind, cell) => show(cell.map(|bytes| decode(kind, bytes)).as_ref()),
    });
    Ok(spelled.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_markers_are_cut_out() {
        let cql = "SET m = {'?:a': true, 1::a}, \"?\" = ? WHERE k=:\"K\" LIMIT :N";
        let pieces = ["SET m = {'?:a': true, 1:", "}, \"?\" = ", " WHERE k=", " LIMIT ", ""];
        assert_eq!(cut(cql, &["a", "?", "K", "n"]), pieces);
    }
}
