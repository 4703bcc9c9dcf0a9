//! CQL on a cluster. Its tables share one keyspace, and each has the partition key `id tinyint`.

use quoit_model::Consistency::One;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::Cluster;
use crate::cql::{Setback, Statement};
use crate::layout::CQL_KEYSPACE;

impl Cluster {
    /// Creates the keyspace, and then what the statements define.
    pub async fn define(&self, statements: &[impl AsRef<str>]) -> Result<(), String> {
        let keyspace = self.layout.keyspace(CQL_KEYSPACE.into(), &self.layout.cql);
        self.change_schema(0, keyspace).await.map_err(|error| error.to_string())?;
        for text in statements.iter().map(AsRef::as_ref) {
            let outcome = self.execute::<IgnoredAny>(0, Statement::new(text, One)).await;
            outcome.map_err(|setback| format!("`{text}` fails: {setback}"))?;
        }
        Ok(())
    }

    /// Nothing checks the result. Panics unless each row is a `T`, with a field for each column.
    pub async fn execute<T: DeserializeOwned>(
        &self,
        through: usize,
        statement: Statement,
    ) -> Result<Vec<T>, Setback> {
        let Statement { text, level, .. } = statement.clone();
        let Some(engine) = self.node(through).engine() else {
            return Err(Setback::Unavailable(format!("node{through} is down")));
        };
        self.journal.tell(format_args!("node{through} begins at {level}: {text}"));
        let outcome = self.ask(through, |_| async move { Ok(statement.run(&engine).await) }).await;
        let outcome = outcome.unwrap_or_else(|silence| Err(Setback::InDoubt(silence.to_string())));
        self.journal.tell(format_args!("node{through} ends at {level}: {text} => {outcome:?}"));
        self.journal.trace(outcome.as_ref().ok());
        let parse = |row: &String| {
            serde_json::from_str(row).unwrap_or_else(|error| panic!("{text} gives {row}: {error}"))
        };
        Ok(outcome?.iter().map(parse).collect())
    }

    /// A timestamp that is later than any before it, by at least ten, and near the latest clock.
    pub(crate) fn timestamp(&self) -> i64 {
        i64::from(self.latest_clock()) * 1_000_000 + self.history.lock().now().order() * 10
    }

    /// The nodes that hold a partition.
    pub fn holders(&self, table: &str, id: u8) -> Vec<usize> {
        self.replicas_in(CQL_KEYSPACE, table, id)
    }

    /// Has a node believe for a moment that it is alone, so that a read at ONE shows just what it
    /// holds itself.
    pub async fn alone<T>(&self, node: usize, read: impl Future<Output = T>) -> T {
        self.advise(node, |_| false);
        let outcome = read.await;
        self.gossip();
        outcome
    }
}
