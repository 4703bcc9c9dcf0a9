//! What the user can set in a shell, and the commands that show and change it.

use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use scylla::statement::SerialConsistency;

use super::format::Format;
use crate::client::{Client, consistency_name, parse_consistency};

pub const SERIAL_USAGE: &str = "SERIAL CONSISTENCY takes SERIAL or LOCAL_SERIAL";

pub struct Settings {
    pub format: Format,
    /// Whether a table shows a line for each column.
    pub expanded: bool,
    pub paging: bool,
    pub page_rows: i32,
    pub tracing: bool,
}

impl Settings {
    pub fn new(format: Format) -> Self {
        Self { format, expanded: false, paging: false, page_rows: 1000, tracing: false }
    }
}

/// Changes the setting that `verb` names, if there is a value, and says what it is now.
pub fn apply(
    verb: &str,
    value: Option<&str>,
    settings: &mut Settings,
    client: &mut Client,
) -> Result<String> {
    Ok(match verb {
        "CONSISTENCY" => {
            client.consistency = value.map_or(Ok(client.consistency), parse_consistency)?;
            format!("Consistency is {}.", consistency_name(client.consistency))
        }
        "SERIAL" => {
            client.serial_consistency =
                value.map_or(Ok(client.serial_consistency), serial_level)?;
            match client.serial_consistency {
                SerialConsistency::Serial => "Serial consistency is SERIAL.".into(),
                SerialConsistency::LocalSerial => "Serial consistency is LOCAL_SERIAL.".into(),
            }
        }
        "FORMAT" => {
            if let Some(name) = value {
                let format = Format::from_str(name, true).ok();
                settings.format = format.context("FORMAT takes TABLE, JSON or CSV")?;
            }
            format!("Format is {}.", format!("{:?}", settings.format).to_uppercase())
        }
        "EXPAND" => {
            let state = switch(&mut settings.expanded, value, "EXPAND takes ON or OFF")?;
            format!("Expanded output is {state}.")
        }
        "TRACING" => {
            let state = switch(&mut settings.tracing, value, "TRACING takes ON or OFF")?;
            format!("Tracing is {state}.")
        }
        "PAGING" => {
            let rows = value.and_then(|it| it.parse::<i32>().ok()).filter(|&rows| rows > 0);
            settings.page_rows = rows.unwrap_or(settings.page_rows);
            let word = value.filter(|_| rows.is_none());
            let state = switch(&mut settings.paging, word, "PAGING takes ON, OFF or a number")?;
            format!("The pager is {state}, and rows are fetched {} at a time.", settings.page_rows)
        }
        _ => unreachable!("{verb} is no setting"),
    })
}

fn serial_level(word: &str) -> Result<SerialConsistency> {
    let level = parse_consistency(word).ok().and_then(|level| level.try_into().ok());
    level.context(SERIAL_USAGE)
}

/// Gives its state afterwards, as a word.
fn switch(is_on: &mut bool, word: Option<&str>, usage: &'static str) -> Result<&'static str> {
    match word.map(str::to_uppercase).as_deref() {
        None => {}
        Some("ON") => *is_on = true,
        Some("OFF") => *is_on = false,
        Some(_) => bail!(usage),
    }
    Ok(if *is_on { "on" } else { "off" })
}
