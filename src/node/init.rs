//! `--init`: reads the CQL that sets a cluster up.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use quoit_server::InitStatement;

use crate::shell::Splitter;

#[derive(clap::Args)]
pub struct Init {
    /// A file of CQL, or a directory of *.cql files, to run once for the cluster before clients are served
    #[arg(long, env = "QUOIT_INIT", value_name = "FILE|DIR")]
    init: Option<PathBuf>,
}

impl Init {
    pub fn read(&self) -> Result<Arc<[InitStatement]>> {
        let Some(path) = &self.init else { return Ok(Arc::default()) };
        let cannot_read = |path: &Path| format!("--init: cannot read {}", path.display());
        let mut statements = Vec::new();
        for file in files_in(path).with_context(|| cannot_read(path))? {
            let text = fs::read_to_string(&file).with_context(|| cannot_read(&file))?;
            statements.extend(split(&file, &text)?);
        }
        ensure!(
            !statements.is_empty(),
            "--init: {} holds no statements; in a directory, only *.cql files are read",
            path.display()
        );
        Ok(statements.into())
    }
}

/// In the order of their names.
fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let is_script = |file: &PathBuf| {
        let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        name.ends_with(".cql") && !name.starts_with('.')
    };
    let files = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
    let mut files = files.collect::<Result<Vec<_>>>()?;
    files.retain(is_script);
    files.sort();
    Ok(files)
}

fn split(file: &Path, text: &str) -> Result<Vec<InitStatement>> {
    let place = |line| format!("{}, line {line}", file.display());
    let mut splitter = Splitter::default();
    let mut statements = Vec::from_iter(text.lines().flat_map(|line| splitter.push(line)));
    if let Some((what, line)) = splitter.unclosed() {
        bail!("--init: {}: this {what} is never closed", place(line));
    }
    statements.extend(splitter.take());
    let placed =
        statements.into_iter().map(|it| InitStatement { place: place(it.line), text: it.text });
    Ok(placed.collect())
}
