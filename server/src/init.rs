//! Runs the statements of `--init`, once for the whole cluster.
//!
//! The first node to claim them runs them, and notes each on its disk. If it fails or is stopped,
//! its next start goes on from there. Other nodes that were given statements wait for it.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use quoit_coordinator::RequestError;
use quoit_metadata::{Init, Metadata};
use quoit_model::Consistency;
use quoit_platform::FileFormat;
use quoit_query::{Asker, Client, Engine, Error, Outcome, Parameters};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::StartError;

const FORMAT: FileFormat = FileFormat { name: "record of --init", magic: *b"QUOITINI", version: 1 };

/// How long a statement waits for its replicas, which may be starting too.
const PATIENCE: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct InitStatement {
    pub text: String,
    /// Its file and line.
    pub place: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Progress {
    count: usize,
    /// Of the statements that have run.
    digest: u64,
    keyspace: Option<String>,
    /// Whether the next one was begun, and so what it creates may be there already.
    may_have_run: bool,
}

pub(crate) struct Script {
    pub statements: Arc<[InitStatement]>,
    pub record: PathBuf,
    pub address: SocketAddr,
}

impl Script {
    pub fn is_pending(&self, metadata: &Metadata) -> bool {
        !self.statements.is_empty() && metadata.state().init() != Init::Done
    }

    /// Returns once this node or another has run it.
    pub async fn run(&self, engine: &Engine) -> Result<(), StartError> {
        let metadata = engine.coordinator().metadata();
        while self.is_pending(metadata) {
            let init = metadata.state().init();
            let next = match init {
                Init::Running(node) if node == metadata.local_id() => {
                    self.run_the_rest(engine).await?;
                    Init::Done
                }
                Init::Unclaimed => Init::Running(metadata.local_id()),
                _ => {
                    tracing::info!("waiting for another node to finish --init");
                    _ = metadata.subscribe().wait_for(|state| state.init() != init).await;
                    continue;
                }
            };
            if let Err(error) = metadata.change_init(next).await {
                tracing::warn!("--init is waiting: {error}");
                sleep(RETRY).await;
            }
        }
        Ok(())
    }

    async fn run_the_rest(&self, engine: &Engine) -> Result<(), StartError> {
        let files = &*engine.coordinator().platform().files;
        let mut progress = FORMAT.load::<Progress>(files, &self.record)?.unwrap_or_default();
        let (_, rest) = (self.statements.split_at_checked(progress.count))
            .filter(|(done, _)| done.iter().fold(0, digest) == progress.digest)
            .ok_or(StartError::InitChanged(progress.count))?;
        tracing::info!("running {} statements of --init", rest.len());
        for statement in rest {
            FORMAT.save(
                files,
                &self.record,
                &Progress { may_have_run: true, ..progress.clone() },
            )?;
            match self.execute(engine, statement, progress.keyspace.as_deref()).await {
                Ok(Outcome::SetKeyspace(keyspace)) => progress.keyspace = Some(keyspace),
                Ok(_) => {}
                Err(Error::AlreadyExists { .. }) if progress.may_have_run => {}
                Err(error) => {
                    // It did nothing, so the next start must not take that for its work.
                    if matches!(error, Error::AlreadyExists { .. }) {
                        FORMAT.save(files, &self.record, &progress)?;
                    }
                    return Err(StartError::Init(statement.place.clone(), error.to_string()));
                }
            }
            progress.may_have_run = false;
            (progress.count, progress.digest) =
                (progress.count + 1, digest(progress.digest, statement));
        }
        Ok(FORMAT.save(files, &self.record, &progress)?)
    }

    async fn execute(
        &self,
        engine: &Engine,
        statement: &InitStatement,
        keyspace: Option<&str>,
    ) -> Result<Outcome, Error> {
        let client =
            Client { keyspace, ..Client::new(self.address, self.address.ip(), Asker::Admin) };
        // So that a script that is meant for three nodes also sets up a test's lone one.
        let is_alone = engine.coordinator().metadata().state().members.len() == 1;
        let level = if is_alone { Consistency::One } else { Consistency::Quorum };
        let deadline = Instant::now() + PATIENCE;
        loop {
            match engine.query(&statement.text, &Parameters::new(level), client).await {
                Err(
                    Error::Request(RequestError::Unavailable { .. })
                    | Error::Write { cause: RequestError::Unavailable { .. }, .. },
                ) if !is_alone && Instant::now() < deadline => sleep(RETRY).await,
                outcome => return outcome,
            }
        }
    }
}

/// Values are left out, since this hash is quick and one of them may be a password.
fn digest(earlier: u64, statement: &InitStatement) -> u64 {
    xxh3_64_with_seed(quoit_cql_lite::redact(&statement.text, usize::MAX).as_bytes(), earlier)
}
