//! One of the two clusters: requests that are tried again, with values in their wire bytes.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use scylla::client::session::Session;
use scylla::frame::response::result::ColumnType;
use scylla::serialize::SerializationError;
use scylla::serialize::value::SerializeValue;
use scylla::serialize::writers::{CellWriter, WrittenCellProof};
use scylla::statement::prepared::PreparedStatement;
use scylla::statement::{Consistency, Statement};
use serde::de::DeserializeOwned;

use super::pace::Pace;
use crate::client::{Access, Attempts, Client, Failure, within};

/// With their pauses, enough to outlast a node's restart.
const ATTEMPTS: u32 = 12;
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Side<'a> {
    pub name: &'static str,
    pub session: Session,
    level: Consistency,
    pace: &'a Pace,
}

impl<'a> Side<'a> {
    pub async fn connect(
        name: &'static str,
        contacts: Vec<SocketAddr>,
        access: Access,
        level: Consistency,
        pace: &'a Pace,
    ) -> Result<Self> {
        let session = async { Client::log_in(contacts, access).await?.into_session().await };
        Ok(Self { name, session: session.await.context(name)?, level, pace })
    }

    /// Only for work that may be done twice.
    pub async fn retry<T>(&self, work: impl AsyncFn() -> Result<T, Failure>) -> Result<T> {
        let mut attempts = Attempts::up_to(ATTEMPTS);
        loop {
            match self.once(work()).await {
                Ok(outcome) => return Ok(outcome),
                Err(failure) => attempts.after(failure).await.context(self.name)?,
            }
        }
    }

    pub async fn once<T>(
        &self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let outcome = within(PATIENCE, work).await;
        if outcome.as_ref().is_err_and(Failure::may_pass) {
            self.pace.back_off();
        }
        outcome
    }

    pub async fn prepare(&self, cql: &str) -> Result<PreparedStatement> {
        let mut statement = self.retry(async || Ok(self.session.prepare(cql).await?)).await?;
        statement.set_consistency(self.level);
        Ok(statement)
    }

    pub async fn define(&self, cql: &str) -> Result<()> {
        self.retry(async || Ok(self.session.query_unpaged(cql, ()).await?)).await.map(drop)
    }

    /// Reads a system table through JSON, since its columns vary from version to version.
    pub async fn system<T: DeserializeOwned>(&self, selection: &str) -> Result<Vec<T>> {
        self.json_at(Consistency::One, selection).await
    }

    /// As [`Self::system`], for one that is replicated.
    pub async fn json<T: DeserializeOwned>(&self, selection: &str) -> Result<Vec<T>> {
        self.json_at(self.level, selection).await
    }

    async fn json_at<T: DeserializeOwned>(
        &self,
        level: Consistency,
        selection: &str,
    ) -> Result<Vec<T>> {
        let mut query = Statement::new(format!("SELECT JSON {selection}"));
        query.set_consistency(level);
        let result = self.retry(async || Ok(self.session.query_unpaged(query.clone(), ()).await?));
        let result = result.await?.into_rows_result()?;
        let rows = result.rows::<(&str,)>()?.map(|row| Ok(serde_json::from_str(row?.0)?));
        rows.collect::<Result<_>>().with_context(|| format!("{}: {selection}", self.name))
    }
}

/// Why a server will never take a statement, if that is how it failed.
pub fn refusal(error: anyhow::Error) -> Result<String> {
    match error.downcast_ref() {
        Some(Failure::Refused {
            class: "Invalid" | "SyntaxError" | "ConfigError" | "Unauthorized",
            message,
        }) => Ok(message.clone()),
        _ => Err(error),
    }
}

/// A marker's value, of whatever type. `None` leaves it unset.
#[derive(Clone, Default)]
pub struct Bound(pub Option<Bytes>);

impl Bound {
    pub fn to(bytes: impl Into<Vec<u8>>) -> Self {
        Self(Some(bytes.into().into()))
    }
}

impl SerializeValue for Bound {
    fn serialize<'b>(
        &self,
        _: &ColumnType,
        writer: CellWriter<'b>,
    ) -> Result<WrittenCellProof<'b>, SerializationError> {
        match &self.0 {
            Some(bytes) => writer.set_value(bytes).map_err(SerializationError::new),
            None => Ok(writer.set_unset()),
        }
    }
}
