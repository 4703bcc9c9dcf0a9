//! A table's options.
//!
//! Most tune Cassandra's storage, and mean nothing here. Those hints are still checked as it checks
//! them, and kept in the form in which it shows them, because tools read them back and compare.

use std::collections::BTreeMap;
use std::ops::RangeBounds;

use quoit_model::schema::{Hint, Settings, SyncMode, TableOptions, check_bytes};

use crate::MAX_TTL;
use crate::ast::Options;
use crate::error::{Result, excerpt, misconfigured};

type Map = BTreeMap<String, String>;

/// Cassandra has given these up, and no table has a place for them.
const FORGOTTEN: [&str; 4] = [
    "dclocal_read_repair_chance",
    "populate_io_cache_on_flush",
    "read_repair_chance",
    "replicate_on_write",
];

pub(super) fn settings(given: Options) -> Result<Settings> {
    let mut settings = Settings::default();
    for (name, value) in given {
        match (&name[..], value) {
            ("comment", Hint::Text(text)) => settings.comment = Some(text),
            ("default_time_to_live", Hint::Text(text)) => {
                settings.default_time_to_live =
                    Some(within(&name, &text, 0.0..=MAX_TTL.into())? as u32)
            }
            ("gc_grace_seconds", Hint::Text(text)) => {
                settings.gc_grace_seconds = Some(within(&name, &text, 0.0..)? as u32)
            }
            ("sync", Hint::Text(text)) => {
                let is_always = one_of(&name, &text, &["always", "periodic"])? == "always";
                settings.sync = Some(if is_always { SyncMode::Always } else { SyncMode::Periodic });
            }
            ("conflict_resolution", Hint::Text(text)) => {
                let way = one_of(&name, &text, &["last_write_wins", "causal"])?;
                settings.is_causal = Some(way == "causal");
            }
            ("id", _) => misconfigured!("a table's id cannot be changed"),
            ("index_interval", value) => {
                settings.hints.extend([hint("min_index_interval", value)?])
            }
            (name, _) if FORGOTTEN.contains(&name) => {}
            (name, value) => settings.hints.extend([hint(name, value)?]),
        }
    }
    let interval = |name, usual| match settings.hints.get(name) {
        Some(Hint::Text(text)) => text.parse().unwrap_or(usual),
        _ => usual,
    };
    if interval("min_index_interval", 128) > interval("max_index_interval", 2048) {
        misconfigured!("min_index_interval cannot be above max_index_interval");
    }
    check_bytes(settings.clone().over(TableOptions::default()).definition_bytes())?;
    Ok(settings)
}

fn hint(name: &str, value: Hint) -> Result<(String, Hint)> {
    let number =
        |text: String, low, high| within(name, &text, low..=high).map(|_| Hint::Text(text));
    let value = match (name, value) {
        ("bloom_filter_fp_chance", Hint::Text(text)) => number(text, 6.71e-5, 1.0)?,
        ("crc_check_chance", Hint::Text(text)) => number(text, 0.0, 1.0)?,
        ("min_index_interval", Hint::Text(text)) => number(text, 1.0, f64::MAX)?,
        ("memtable_flush_period_in_ms", Hint::Text(text)) => number(text, 0.0, f64::MAX)?,
        ("read_repair", Hint::Text(text)) => {
            Hint::Text(one_of(name, &text, &["BLOCKING", "NONE"])?)
        }
        ("speculative_retry" | "additional_write_policy", Hint::Text(text)) => {
            Hint::Text(retry_policy(name, &text)?)
        }
        ("caching", Hint::Text(word)) => Hint::Map(caching(old_caching(&word)?)?),
        ("caching", Hint::Map(map)) => Hint::Map(caching(map)?),
        ("compaction", Hint::Map(map)) => Hint::Map(compaction(map)?),
        ("compression", Hint::Map(map)) => Hint::Map(compression(map)?),
        (_, value) => value,
    };
    Ok((name.into(), value))
}

fn within(name: &str, text: &str, range: impl RangeBounds<f64>) -> Result<f64> {
    let Some(number) = text.parse().ok().filter(|number| range.contains(number)) else {
        let limit = |bound: std::ops::Bound<&f64>, words| match bound {
            std::ops::Bound::Included(limit) if *limit < f64::MAX => format!(" {words} {limit}"),
            _ => String::new(),
        };
        let (low, high) = (limit(range.start_bound(), "from"), limit(range.end_bound(), "to"));
        misconfigured!("{name} must be a number{low}{high}, not {}", excerpt(text));
    };
    Ok(number)
}

fn one_of(name: &str, text: &str, words: &[&str]) -> Result<String> {
    let Some(&word) = words.iter().find(|word| word.eq_ignore_ascii_case(text)) else {
        misconfigured!("{name} must be '{}', not '{}'", words.join("' or '"), excerpt(text));
    };
    Ok(word.into())
}

fn retry_policy(name: &str, text: &str) -> Result<String> {
    let lower = text.to_ascii_lowercase().replace("percentile", "p");
    let amount =
        |unit| lower.strip_suffix(unit)?.parse::<f64>().ok().map(|it| format!("{it}{unit}"));
    match &lower[..] {
        "always" => Ok("ALWAYS".into()),
        "none" | "never" => Ok("NEVER".into()),
        _ if lower.starts_with("min(") || lower.starts_with("max(") => Ok(text.into()),
        _ => match amount("p").or_else(|| amount("ms")) {
            Some(policy) => Ok(policy),
            None => misconfigured!(
                "{name} must be like '99p', '50ms', 'ALWAYS' or 'NEVER', not '{}'",
                excerpt(text)
            ),
        },
    }
}

fn old_caching(word: &str) -> Result<Map> {
    let word = one_of("caching", word, &["ALL", "KEYS_ONLY", "ROWS_ONLY", "NONE"])?;
    let extent = |only| String::from(if word == "ALL" || word == only { "ALL" } else { "NONE" });
    Ok([("keys".into(), extent("KEYS_ONLY")), ("rows_per_partition".into(), extent("ROWS_ONLY"))]
        .into())
}

fn caching(mut given: Map) -> Result<Map> {
    let mut checked = Map::new();
    for name in ["keys", "rows_per_partition"] {
        let text = given.remove(name).unwrap_or("NONE".into());
        let is_count = name != "keys" && text.parse::<u32>().is_ok();
        checked.insert(
            name.into(),
            if is_count { text } else { one_of(name, &text, &["ALL", "NONE"])? },
        );
    }
    if let Some(other) = given.keys().next() {
        misconfigured!("caching takes 'keys' and 'rows_per_partition', not '{}'", excerpt(other));
    }
    Ok(checked)
}

/// Any class is taken, with any options: Cassandra's can be extended by plug-ins.
fn compaction(mut map: Map) -> Result<Map> {
    qualify_class(&mut map, "compaction", "org.apache.cassandra.db.compaction")?;
    for (name, usual) in [("min_threshold", "4"), ("max_threshold", "32")] {
        within(name, map.entry(name.into()).or_insert(usual.into()), 2.0..)?;
    }
    Ok(map)
}

fn compression(mut map: Map) -> Result<Map> {
    let disabled = Map::from([("enabled".into(), "false".into())]);
    if map.get("sstable_compression").is_some_and(String::is_empty) {
        return Ok(disabled);
    }
    for (old, new) in [("sstable_compression", "class"), ("chunk_length_kb", "chunk_length_in_kb")]
    {
        if map.remove(old).is_some_and(|value| map.insert(new.into(), value).is_some()) {
            misconfigured!("compression takes '{new}' or its old name '{old}', but not both");
        }
    }
    let is_off = map.remove("enabled").is_some_and(|text| !text.eq_ignore_ascii_case("true"));
    if map.is_empty() {
        return Ok(disabled);
    } else if is_off {
        misconfigured!("compression that is not enabled takes no other options");
    }
    qualify_class(&mut map, "compression", "org.apache.cassandra.io.compress")?;
    let chunk = map.entry("chunk_length_in_kb".into()).or_insert("16".into());
    if !chunk.parse().is_ok_and(u32::is_power_of_two) {
        misconfigured!("chunk_length_in_kb must be a power of 2, not {}", excerpt(chunk));
    }
    // A ratio of zero is the same as none.
    if let Some(text) = map.remove("min_compress_ratio").filter(|text| text.parse() != Ok(0.0)) {
        let ratio = within("min_compress_ratio", &text, 1.0..)?;
        map.insert("min_compress_ratio".into(), format!("{ratio:?}"));
    }
    Ok(map)
}

fn qualify_class(map: &mut Map, option: &str, package: &str) -> Result<()> {
    match map.get_mut("class").filter(|class| !class.is_empty()) {
        None => misconfigured!("{option} needs a 'class'"),
        Some(class) if !class.contains('.') => *class = format!("{package}.{class}"),
        Some(_) => {}
    }
    Ok(())
}
