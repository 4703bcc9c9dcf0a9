//! Runs CQL on one node's query engine, as a door does, and gives its rows as plain values.

use std::net::SocketAddr;

use quoit_coordinator::RequestError;
use quoit_model::Consistency;
use quoit_model::value::json::row_to_json;
use quoit_query::{Asker, Client, Engine, Error, Outcome, Parameters, Rows};

#[derive(Clone, Debug)]
pub struct Statement {
    pub text: String,
    pub level: Consistency,
    /// Of a condition.
    pub serial: Consistency,
    pub page_rows: Option<u32>,
}

/// Why a statement gave no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Setback {
    /// It was not applied.
    #[error("{0}")]
    Unavailable(String),
    /// It was not applied, and it is the statement that is at fault.
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    InDoubt(String),
    /// The node says that it has a fault of its own.
    #[error("{0}")]
    Internal(String),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        match error {
            Error::Request(RequestError::Unavailable { .. }) => Self::Unavailable(message),
            Error::Request(_) | Error::Write { .. } => Self::InDoubt(message),
            Error::Server(_) => Self::Internal(message),
            _ => Self::Invalid(message),
        }
    }
}

impl Statement {
    pub fn new(text: impl Into<String>, level: Consistency) -> Self {
        Self { text: text.into(), level, serial: Consistency::Serial, page_rows: None }
    }

    /// Returns the rows of all its pages, each as a JSON object.
    pub(crate) async fn run(&self, engine: &Engine) -> Result<Vec<String>, Setback> {
        let local_address = SocketAddr::from(([127, 0, 0, 1], 9042));
        let client = Client {
            keyspace: Some(crate::layout::CQL_KEYSPACE),
            local_address,
            ..Client::local(Asker::Anyone)
        };
        let (mut rows, mut paging_state) = (Vec::new(), None::<Vec<u8>>);
        loop {
            let parameters = Parameters {
                serial_consistency: self.serial,
                page_size: self.page_rows,
                paging_state: paging_state.as_deref(),
                ..Parameters::new(self.level)
            };
            let outcome = engine.query(&self.text, &parameters, client).await?;
            let Outcome::Rows(page) = outcome.plain() else { return Ok(rows) };
            rows.extend(as_json(page));
            paging_state.clone_from(&page.paging_state);
            if paging_state.is_none() {
                return Ok(rows);
            }
        }
    }
}

fn as_json(page: &Rows) -> impl Iterator<Item = String> {
    let mut rest = &page.values[..];
    let mut next_value = move || {
        let (length, after) = rest.split_first_chunk().expect("a value for each column");
        rest = after;
        rest.split_off(..usize::try_from(i32::from_be_bytes(*length)).ok()?)
    };
    (0..page.count).map(move |_| {
        let columns = page.columns.specs.iter().map(|it| (&*it.name, &it.kind, next_value()));
        row_to_json(columns).expect("values that fit their types")
    })
}
