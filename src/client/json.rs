//! CQL values as JSON, in the shapes that SELECT JSON gives them.

use scylla::value::CqlValue;

use super::show;

/// Numbers keep all their digits, so this writes text and builds no `serde_json::Value`.
pub fn json(value: Option<&CqlValue>) -> String {
    use CqlValue::{BigInt, Boolean, Counter, Decimal, Int, SmallInt, TinyInt, Varint};
    let array = |items: Vec<String>| format!("[{}]", items.join(", "));
    match value {
        None
        | Some(
            BigInt(_) | Boolean(_) | Counter(_) | Decimal(_) | Int(_) | SmallInt(_) | TinyInt(_)
            | Varint(_),
        ) => show(value),
        Some(CqlValue::Float(number)) if number.is_finite() => show(value),
        Some(CqlValue::Double(number)) if number.is_finite() => show(value),
        Some(CqlValue::List(items) | CqlValue::Set(items) | CqlValue::Vector(items)) => {
            array(items.iter().map(|item| json(Some(item))).collect())
        }
        Some(CqlValue::Tuple(items)) => array(items.iter().map(|it| json(it.as_ref())).collect()),
        Some(CqlValue::Map(pairs)) => {
            json_object(pairs.iter().map(|(key, value)| (show(Some(key)), json(Some(value)))))
        }
        Some(CqlValue::UserDefinedType { fields, .. }) => {
            json_object(fields.iter().map(|(name, value)| (name, json(value.as_ref()))))
        }
        Some(_) => string(&show(value)),
    }
}

/// The values are JSON already.
pub fn json_object(members: impl Iterator<Item = (impl AsRef<str>, String)>) -> String {
    let members = members.map(|(name, value)| format!("{}: {value}", string(name.as_ref())));
    format!("{{{}}}", Vec::from_iter(members).join(", "))
}

fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
