//! Encodes the bodies of responses.

use std::sync::Arc;

use bytes::BufMut;
use quoit_query::{CQL_VERSION, Change, Columns, Outcome, Prepared, Rows, SchemaEvent, Target};

use super::compression::Compression;
use super::error::Error;
use super::events::Event;
use super::login::AUTHENTICATOR;
use super::notation::Put;
use super::types::put_type;

pub(super) mod opcode {
    pub const ERROR: u8 = 0x00;
    pub const READY: u8 = 0x02;
    pub const AUTHENTICATE: u8 = 0x03;
    pub const SUPPORTED: u8 = 0x06;
    pub const RESULT: u8 = 0x08;
    pub const EVENT: u8 = 0x0c;
    pub const AUTH_SUCCESS: u8 = 0x10;
}

/// What a RESULT holds.
mod kind {
    pub const VOID: i32 = 1;
    pub const ROWS: i32 = 2;
    pub const SET_KEYSPACE: i32 = 3;
    pub const PREPARED: i32 = 4;
    pub const SCHEMA_CHANGE: i32 = 5;
}

// The flags of a list of columns.
const ONE_TABLE: i32 = 0x01;
const MORE_PAGES: i32 = 0x02;
const NO_COLUMNS: i32 = 0x04;

pub(super) enum Response {
    Ready,
    Supported,
    Authenticate,
    AuthSuccess,
    Outcome(Outcome),
    Prepared(Arc<Prepared>),
    Event(Event),
    Error(Error),
}

impl Response {
    pub fn warnings(&self) -> &[String] {
        match self {
            Self::Outcome(outcome) => outcome.warnings(),
            _ => &[],
        }
    }

    /// Appends the body, and gives its opcode.
    #[inline]
    pub fn encode(&self, out: &mut Vec<u8>) -> u8 {
        match self {
            Self::Outcome(outcome) => {
                put_outcome(out, outcome);
                opcode::RESULT
            }
            Self::Prepared(prepared) => {
                put_prepared(out, prepared);
                opcode::RESULT
            }
            Self::Error(error) => {
                error.encode(out);
                opcode::ERROR
            }
            Self::Event(event) => {
                put_event(out, event);
                opcode::EVENT
            }
            Self::Supported => {
                put_supported(out);
                opcode::SUPPORTED
            }
            Self::Authenticate => {
                out.put_string(AUTHENTICATOR);
                opcode::AUTHENTICATE
            }
            Self::AuthSuccess => {
                out.put_long_bytes(&[]);
                opcode::AUTH_SUCCESS
            }
            Self::Ready => opcode::READY,
        }
    }
}

fn put_supported(out: &mut Vec<u8>) {
    let options: [(_, &[_]); _] = [
        ("CQL_VERSION", &[CQL_VERSION]),
        ("COMPRESSION", &Compression::ALL.map(Compression::name)),
        ("PROTOCOL_VERSIONS", &["4/v4"]),
    ];
    out.put_u16(options.len() as u16);
    for (name, values) in options {
        out.put_string(name);
        out.put_strings(values);
    }
}

#[inline]
fn put_outcome(out: &mut Vec<u8>, outcome: &Outcome) {
    match outcome {
        Outcome::Void => out.put_i32(kind::VOID),
        Outcome::Rows(Rows { columns, count, values, paging_state }) => {
            out.put_i32(kind::ROWS);
            put_result_columns(out, columns, paging_state.as_deref());
            out.put_u32(*count);
            out.put_slice(values);
        }
        Outcome::SetKeyspace(keyspace) => {
            out.put_i32(kind::SET_KEYSPACE);
            out.put_string(keyspace);
        }
        Outcome::SchemaChange(event) => {
            out.put_i32(kind::SCHEMA_CHANGE);
            put_schema_change(out, event);
        }
        Outcome::Warned(plain, _) => put_outcome(out, plain),
    }
}

fn put_prepared(out: &mut Vec<u8>, prepared: &Prepared) {
    out.put_i32(kind::PREPARED);
    out.put_short_bytes(&prepared.id);
    let tables = prepared.marker_tables();
    out.put_i32(if tables.is_some() { 0 } else { ONE_TABLE });
    out.put_u32(prepared.markers.specs.len() as u32);
    out.put_u32(prepared.partition_key_markers.len() as u32);
    prepared.partition_key_markers.iter().for_each(|&marker| out.put_u16(marker));
    match tables {
        Some(tables) => {
            for (table, spec) in tables.iter().zip(&prepared.markers.specs) {
                out.put_string(&table.keyspace);
                out.put_string(&table.name);
                out.put_string(&spec.name);
                put_type(out, &spec.kind);
            }
        }
        None => out.put_slice(prepared.markers.encoded(encode_columns)),
    }
    match &prepared.results {
        Some(columns) => put_result_columns(out, columns, None),
        None => {
            out.put_i32(NO_COLUMNS);
            out.put_u32(0);
        }
    }
}

#[inline]
fn put_result_columns(out: &mut Vec<u8>, columns: &Columns, paging_state: Option<&[u8]>) {
    out.put_i32(ONE_TABLE | paging_state.map_or(0, |_| MORE_PAGES));
    out.put_u32(columns.specs.len() as u32);
    if let Some(state) = paging_state {
        out.put_long_bytes(state);
    }
    out.put_slice(columns.encoded(encode_columns));
}

fn encode_columns(columns: &Columns) -> Vec<u8> {
    let mut out = Vec::new();
    out.put_string(&columns.keyspace);
    out.put_string(&columns.table);
    for spec in &columns.specs {
        out.put_string(&spec.name);
        put_type(&mut out, &spec.kind);
    }
    out
}

fn put_event(out: &mut Vec<u8>, event: &Event) {
    out.put_string(event.topic().name());
    let (change, address) = match *event {
        Event::Schema(ref change) => return put_schema_change(out, change),
        // MOVED_NODE is not in version 4, and the Rust driver takes it for a broken connection.
        Event::Added(address) | Event::Moved(address) => ("NEW_NODE", address),
        Event::Removed(address) => ("REMOVED_NODE", address),
        Event::Up(address) => ("UP", address),
        Event::Down(address) => ("DOWN", address),
    };
    out.put_string(change);
    out.put_inet(address);
}

fn put_schema_change(out: &mut Vec<u8>, event: &SchemaEvent) {
    out.put_string(match event.change {
        Change::Created => "CREATED",
        Change::Updated => "UPDATED",
        Change::Dropped => "DROPPED",
    });
    let (target, name) = match &event.target {
        Target::Keyspace => ("KEYSPACE", None),
        Target::Table(name) => ("TABLE", Some(name)),
        Target::Type(name) => ("TYPE", Some(name)),
    };
    out.put_string(target);
    out.put_string(&event.keyspace);
    if let Some(name) = name {
        out.put_string(name);
    }
}
