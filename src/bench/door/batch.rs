//! One statement, several times over, in a batch.

use anyhow::Result;
use scylla::statement::batch::{self, BatchType};
use scylla::value::CqlValue;

use super::Statement;
use crate::client::Failure;

#[derive(Clone, Copy, Default, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BatchKind {
    #[default]
    Logged,
    Unlogged,
    Counter,
}

pub struct Batch {
    /// With `message`, one of its parts. Otherwise the whole, from BEGIN to APPLY BATCH.
    statement: Statement,
    /// The native protocol's own form of a batch, which drivers use.
    message: Option<batch::Batch>,
}

impl Batch {
    pub async fn of(statement: Statement, kind: BatchKind, size: usize) -> Result<Self> {
        let (keyword, kind) = match kind {
            BatchKind::Logged => ("", BatchType::Logged),
            BatchKind::Unlogged => ("UNLOGGED", BatchType::Unlogged),
            BatchKind::Counter => ("COUNTER", BatchType::Counter),
        };
        let Statement { door, purpose, prepared, .. } = &statement;
        if statement.is_native() {
            let parts = vec![prepared.clone().into(); size];
            let mut message = batch::Batch::new_with_statements(kind, parts);
            message.set_consistency(door.level(*purpose));
            return Ok(Self { statement, message: Some(message) });
        }
        let parts = format!("{};\n", prepared.get_statement()).repeat(size);
        let whole = format!("BEGIN {keyword} BATCH\n{parts}APPLY BATCH");
        Ok(Self { statement: door.prepare(*purpose, &whole).await?, message: None })
    }

    /// Takes the values of each part.
    pub async fn run(&self, values: Vec<Vec<CqlValue>>) -> Result<(), Failure> {
        match &self.message {
            Some(message) => drop(self.statement.door.session.batch(message, values).await?),
            None => drop(self.statement.run(&Vec::from_iter(values.into_iter().flatten())).await?),
        }
        Ok(())
    }
}
