//! The examples that end each command's `--help`.

use clap::builder::Styles;

/// A text for clap's `after_help`. Each example is a command line for a Unix shell.
pub fn examples(lines: &[&str]) -> String {
    let header = *Styles::styled().get_header();
    format!("{header}Examples:{header:#}\n  {}", lines.join("\n  "))
}
