//! Writes results as JSON, straight from their wire bytes.

use std::collections::BTreeMap;
use std::fmt::Write;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use quoit_model::value::json::{put_exact_json, put_json_string};
use quoit_model::value::{InvalidValue, Type, map_entries, serialize_map};
use quoit_query::{ColumnSpec, Outcome};
use smallvec::SmallVec;

use super::problem::{Code, Problem};

pub(super) const DEFAULT_PAGE_ROWS: u32 = 1000;

type Cell<'a> = Option<&'a [u8]>;

/// What the columns of a result stand for.
#[derive(Clone, Copy, Default)]
pub(super) struct Layout {
    /// Neighbours with one name are parts of one map.
    pub has_parts: bool,
    /// The result ends with the siblings of this many columns, and then a context.
    pub siblings: Option<usize>,
}

impl Layout {
    /// `{"columns": […], "rows": […], "page": …}`
    pub fn page(self, outcome: &Outcome) -> Result<String, Problem> {
        let rows = outcome.rows();
        let mut out = String::with_capacity(512 + rows.map_or(0, |rows| 2 * rows.values.len()));
        out.push_str("{\"columns\":[");
        let specs = rows.map_or(&[][..], |rows| &rows.columns.specs);
        for (index, parts) in self.columns(specs).enumerate() {
            out.push_str(if index > 0 { ",{\"name\":" } else { "{\"name\":" });
            put_json_string(&mut out, &parts[0].name);
            out.push_str(",\"type\":");
            match &parts[0].kind {
                kind if kind.is_composite() => put_json_string(&mut out, &kind.to_string()),
                scalar => _ = write!(out, "\"{scalar}\""),
            }
            out.push('}');
        }
        out.push_str("],\"rows\":[");
        self.put_rows(&mut out, outcome, ',')?;
        out.push_str("],\"page\":");
        match rows.and_then(|rows| rows.paging_state.as_ref()) {
            Some(state) => put_json_string(&mut out, &BASE64.encode(state)),
            None => out.push_str("null"),
        }
        if let warnings @ [_, ..] = outcome.warnings() {
            _ = write!(out, ",\"warnings\":{}", serde_json::Value::from(warnings));
        }
        out.push('}');
        Ok(out)
    }

    /// An object for each row, with a separator between them.
    pub fn put_rows(
        self,
        out: &mut String,
        outcome: &Outcome,
        separator: char,
    ) -> Result<(), Problem> {
        let Some(rows) = outcome.rows() else { return Ok(()) };
        let (specs, mut cells) = (&rows.columns.specs, rows.cells());
        for index in 0..rows.count {
            out.extend((index > 0).then_some(separator));
            let row = SmallVec::<[_; 16]>::from_iter(cells.by_ref().take(specs.len()));
            self.put_row(out, specs, &row).map_err(|cause| Code::TooLarge.because(cause))?;
        }
        Ok(())
    }

    fn put_row(
        self,
        out: &mut String,
        specs: &[ColumnSpec],
        mut cells: &[Cell],
    ) -> Result<(), InvalidValue> {
        out.push('{');
        for (index, parts) in self.columns(specs).enumerate() {
            put_name(out, index, &parts[0].name);
            match cells.split_off(..parts.len()).unwrap_or_default() {
                &[cell] => put_exact_json(out, &parts[0].kind, cell)?,
                maps => put_exact_json(out, &parts[0].kind, union(maps)?.as_deref())?,
            }
        }
        if let [siblings @ .., context] = cells {
            out.push_str(",\"@context\":");
            put_exact_json(out, &Type::Blob, *context)?;
            out.push_str(",\"@siblings\":{");
            let specs = &specs[specs.len() - cells.len()..];
            for (index, (spec, cell)) in specs.iter().zip(siblings).enumerate() {
                put_name(out, index, &spec.name);
                match cell {
                    None => out.push_str("[]"),
                    Some(_) => put_exact_json(out, &spec.kind, *cell)?,
                }
            }
            out.push('}');
        }
        out.push('}');
        Ok(())
    }

    /// The parts of each column that a client sees.
    fn columns(self, specs: &[ColumnSpec]) -> impl Iterator<Item = &[ColumnSpec]> {
        let plain = &specs[..specs.len() - self.siblings.map_or(0, |count| count + 1)];
        plain.chunk_by(move |one, next| self.has_parts && one.name == next.name)
    }
}

/// The paging state in a token that [`Layout::page`] wrote.
pub(super) fn paging_state(token: Option<&str>) -> Result<Option<Vec<u8>>, Problem> {
    let state = token.map(|token| BASE64.decode(token)).transpose();
    state.map_err(|_| Code::Invalid.because("page is not a token that a read gave"))
}

fn put_name(out: &mut String, index: usize, name: &str) {
    out.push_str(if index > 0 { "," } else { "" });
    put_json_string(out, name);
    out.push(':');
}

fn union(maps: &[Cell]) -> Result<Option<Vec<u8>>, InvalidValue> {
    let mut entries = BTreeMap::new();
    for map in maps.iter().flatten() {
        entries.extend(map_entries(map)?.into_iter().map(|[key, value]| (key, value)));
    }
    Ok((!entries.is_empty()).then(|| serialize_map(entries)))
}
