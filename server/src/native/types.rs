//! How the protocol describes a column's type.

use std::fmt::Write;

use bytes::BufMut;
use quoit_model::value::Type;

use super::notation::Put;

/// A type that has no code in version 4. Drivers know it by the name of Cassandra's class for it.
const CUSTOM: u16 = 0x00;

pub(super) fn put_type(out: &mut Vec<u8>, kind: &Type) {
    let (code, _) = identity(kind);
    out.put_u16(code);
    match kind {
        _ if code == CUSTOM => out.put_string(&class_name(kind, false)),
        Type::User { definition, .. } => {
            out.put_string(&definition.keyspace);
            out.put_string(&definition.name);
            out.put_u16(definition.fields.len() as u16);
            for field in &definition.fields {
                out.put_string(&field.name);
                put_type(out, &field.kind);
            }
        }
        Type::Tuple(fields) => {
            out.put_u16(fields.len() as u16);
            fields.iter().for_each(|field| put_type(out, field));
        }
        _ => kind.parts().for_each(|part| put_type(out, part)),
    }
}

/// A type's code, and the stem of its class's name.
fn identity(kind: &Type) -> (u16, &'static str) {
    match kind {
        Type::Duration => (CUSTOM, "Duration"),
        Type::Vector { .. } => (CUSTOM, "Vector"),
        Type::Ascii => (0x01, "Ascii"),
        Type::BigInt => (0x02, "Long"),
        Type::Counter => (0x05, "CounterColumn"),
        Type::Blob => (0x03, "Bytes"),
        Type::Boolean => (0x04, "Boolean"),
        Type::Decimal => (0x06, "Decimal"),
        Type::Double => (0x07, "Double"),
        Type::Float => (0x08, "Float"),
        Type::Int => (0x09, "Int32"),
        Type::Timestamp => (0x0b, "Timestamp"),
        Type::Uuid => (0x0c, "UUID"),
        Type::Text => (0x0d, "UTF8"),
        Type::VarInt => (0x0e, "Integer"),
        Type::TimeUuid => (0x0f, "TimeUUID"),
        Type::Inet => (0x10, "InetAddress"),
        Type::Date => (0x11, "SimpleDate"),
        Type::Time => (0x12, "Time"),
        Type::SmallInt => (0x13, "Short"),
        Type::TinyInt => (0x14, "Byte"),
        Type::List { .. } => (0x20, "List"),
        Type::Map { .. } => (0x21, "Map"),
        Type::Set { .. } => (0x22, "Set"),
        Type::User { .. } => (0x30, "User"),
        Type::Tuple(_) => (0x31, "Tuple"),
    }
}

/// Only the outermost of the frozen types says that it is.
fn class_name(kind: &Type, is_within_frozen: bool) -> String {
    const PACKAGE: &str = "org.apache.cassandra.db.marshal";
    let hex = |name: &str| {
        name.bytes().fold(String::new(), |mut hex, byte| {
            let _ = write!(hex, "{byte:02x}");
            hex
        })
    };
    let is_vector = matches!(kind, Type::Vector { .. });
    let parts = kind.parts().map(|part| class_name(part, is_within_frozen || !is_vector));
    let arguments: Vec<_> = match kind {
        Type::Vector { dimension, .. } => {
            parts.map(|part| format!("{part} , {dimension}")).collect()
        }
        Type::User { definition, .. } => {
            let fields = definition.fields.iter().zip(parts);
            let fields = fields.map(|(field, part)| format!("{}:{part}", hex(&field.name)));
            [definition.keyspace.clone(), hex(&definition.name)].into_iter().chain(fields).collect()
        }
        _ => parts.collect(),
    };
    let class = format!("{PACKAGE}.{}Type", identity(kind).1);
    match kind {
        _ if arguments.is_empty() => class,
        _ if is_within_frozen || matches!(kind, Type::Vector { .. } | Type::Tuple(_)) => {
            format!("{class}({})", arguments.join(","))
        }
        _ => format!("{PACKAGE}.FrozenType({class}({}))", arguments.join(",")),
    }
}
