//! Carries a workload's statements: over CQL or HTTP, prepared or spelled out. A workload cannot
//! tell which, since values go in and rows come out in the native protocol's bytes.

mod batch;
mod http;
mod rows;
mod session;
mod spelling;
mod statement;

use std::sync::Arc;

use anyhow::{Context, Result};
use scylla::client::session::Session;
use scylla::response::PagingState;
use scylla::statement::Consistency;

pub use self::batch::{Batch, BatchKind};
use self::http::Http;
pub use self::rows::{Cell, Rows, bigint};
use self::spelling::Template;
pub use self::statement::Statement;
use super::Args;
use super::levels::Levels;
use crate::client::Failure;

const PAGE_ROWS: i32 = 5000;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    /// The native protocol
    Cql,
    /// Quoit's POST /v1/cql, at each --host in turn
    Http,
}

/// What a statement is for, which gives its level, and whether the driver may send it again.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Read,
    /// A read that must see every acknowledged write.
    ReadBack,
    /// A write that does no harm twice.
    Write,
    /// Any other write.
    Change,
}

/// Some rows, and where the next ones start if there may be more.
type Page = (Rows, Option<PagingState>);

#[derive(Clone)]
pub struct Door {
    session: Arc<Session>,
    http: Option<Arc<Http>>,
    is_unprepared: bool,
    levels: Levels,
    read_back: Consistency,
}

impl Door {
    pub async fn open(args: &Args) -> Result<Self> {
        let contacts = args.target.resolve()?;
        let access = args.target.access(&contacts)?;
        crate::node::raise_open_file_limit();
        let session = Arc::new(session::connect(args, &contacts, &access).await?);
        let http = match args.protocol {
            Protocol::Cql => None,
            Protocol::Http => Some(Arc::new(Http::open(args, &contacts, &access).await?)),
        };
        let levels = Levels { read: Consistency::Quorum, write: Consistency::Quorum };
        Ok(Self { session, http, is_unprepared: args.unprepared, levels, read_back: levels.read })
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    pub fn at(&self, levels: Levels, read_back: Consistency) -> Self {
        Self { levels, read_back, ..self.clone() }
    }

    pub fn unprepared(&self) -> Self {
        Self { is_unprepared: true, ..self.clone() }
    }

    /// Even a statement that will be spelled out is prepared once, for the types of its markers.
    pub async fn prepare(&self, purpose: Purpose, cql: &str) -> Result<Statement> {
        let prepared = self.session.prepare(self.text(purpose, cql.to_owned())).await;
        let mut prepared =
            prepared.map_err(Failure::from).with_context(|| format!("in {cql:?}"))?;
        prepared
            .set_use_cached_result_metadata(matches!(purpose, Purpose::Read | Purpose::ReadBack));
        let template = self.is_unprepared.then(|| Template::new(&prepared)).transpose()?;
        Ok(Statement { door: self.clone(), purpose, prepared, template })
    }

    /// Runs a statement that has no markers. With no `paging`, all its rows come at once.
    pub async fn run_text(
        &self,
        purpose: Purpose,
        cql: String,
        paging: Option<PagingState>,
    ) -> Result<Page, Failure> {
        if let Some(http) = &self.http {
            return http.run(&cql, None, self.level(purpose), paging).await;
        }
        let statement = self.text(purpose, cql);
        match paging {
            None => Ok((Rows::of(self.session.query_unpaged(statement, ()).await?)?, None)),
            Some(state) => Rows::page(self.session.query_single_page(statement, (), state).await?),
        }
    }

    fn text(&self, purpose: Purpose, cql: String) -> scylla::statement::Statement {
        let mut statement = scylla::statement::Statement::new(cql).with_page_size(PAGE_ROWS);
        statement.set_consistency(self.level(purpose));
        statement.set_is_idempotent(purpose != Purpose::Change);
        statement
    }

    fn level(&self, purpose: Purpose) -> Consistency {
        match purpose {
            Purpose::Read => self.levels.read,
            Purpose::ReadBack => self.read_back,
            Purpose::Write | Purpose::Change => self.levels.write,
        }
    }
}
