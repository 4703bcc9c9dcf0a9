//! Sends what statements write, and says what a failure means.
//!
//! A driver sends a statement again, unasked, after Unavailable, Overloaded, a server error or a
//! read's timeout, and so does the engine after `TableChanged`. An increment or a conditional
//! write that may have been applied therefore fails only with a write's timeout or failure.

use std::collections::BTreeSet;

use futures::future::join_all;
use quoit_coordinator::{Coordinator, RequestError, Shortfall};
use quoit_model::data::{Mutation, Update};
use quoit_model::schema::Table;
use quoit_model::{Consistency, Generation};

use crate::{Error, Outcome};

const PARTITIONS_AT_ONCE: usize = 32;
/// No further partition is started while this much is being written.
const BYTES_AT_ONCE: usize = 4 << 20;

/// What timed out or failed. By this a driver decides whether it may try again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteKind {
    /// A write to one partition, or a conditional one that is decided.
    Simple,
    UnloggedBatch,
    /// A logged batch. Even one whose logging timed out may be completed, so it is never `BATCH_LOG`.
    Batch,
    Counter,
    /// A conditional write whose outcome is unknown.
    Conditional,
}

impl WriteKind {
    /// Of a write that has no condition and no log.
    pub(super) fn of(table: &Table, partitions: usize) -> Self {
        match partitions {
            _ if table.has_counters() => Self::Counter,
            ..=1 => Self::Simple,
            _ => Self::UnloggedBatch,
        }
    }

    #[cold]
    pub(super) fn explain(self, cause: RequestError) -> Error {
        match cause {
            RequestError::WriteTimeout(_) | RequestError::WriteFailure { .. } => {
                Error::Write { kind: self, cause }
            }
            // One replica's refusal does not stop the others from taking a plain write.
            RequestError::Overloaded(_) if !matches!(self, Self::Counter | Self::Conditional) => {
                Error::Write { kind: self, cause }
            }
            _ => cause.into(),
        }
    }
}

/// Whether nothing was applied, or else only to a table that is gone.
fn left_nothing(error: &RequestError) -> bool {
    use RequestError::{Invalid, Schema, TableChanged, Unavailable};
    matches!(error, Unavailable { .. } | Invalid(_) | Schema(_) | TableChanged)
}

/// What goes to the replicas of one partition of one table.
pub(super) enum Parcel {
    Mutation(Mutation),
    Update(Update),
}

#[derive(Clone, Copy)]
pub(super) struct Sender<'a> {
    pub kind: WriteKind,
    pub consistency: Consistency,
    pub coordinator: &'a Coordinator,
}

impl Sender<'_> {
    pub async fn send_update(self, update: Update) -> Result<Outcome, Error> {
        match self.coordinator.update(update, self.consistency).await {
            Ok(()) => Ok(Outcome::Void),
            Err(error) => Err(self.kind.explain(error)),
        }
    }

    /// Sends a few at a time, and no more once one has failed.
    pub async fn send_each(
        self,
        parcels: impl Iterator<Item = Result<Parcel, Error>>,
    ) -> Result<Outcome, Error> {
        let (mut parcels, mut written) = (parcels.peekable(), BTreeSet::new());
        while parcels.peek().is_some() {
            let (mut writes, mut bytes) = (Vec::new(), 0);
            while writes.len() < PARTITIONS_AT_ONCE && bytes < BYTES_AT_ONCE {
                let Some(parcel) = parcels.next().transpose()? else { break };
                if let Parcel::Mutation(mutation) = &parcel {
                    bytes += mutation.run.bytes().len();
                }
                writes.push(self.send(parcel));
            }
            let mut failure = None;
            for (table, result) in join_all(writes).await {
                if !result.as_ref().is_err_and(left_nothing) {
                    written.insert(table);
                }
                failure = failure.or(result.err());
            }
            if let Some(error) = failure {
                let Self { kind, consistency, coordinator } = self;
                let state = coordinator.metadata().state();
                return Err(match error {
                    RequestError::TableChanged => {
                        kind.explain(coordinator.explain_table_change(written, consistency))
                    }
                    _ if written.iter().any(|&table| state.policy(table).is_some()) => {
                        self.after_partial_write(error)
                    }
                    _ => kind.explain(error),
                });
            }
        }
        Ok(Outcome::Void)
    }

    async fn send(self, parcel: Parcel) -> (Generation, Result<(), RequestError>) {
        let Self { coordinator, consistency, .. } = self;
        match parcel {
            Parcel::Mutation(it) => (it.generation, coordinator.write(it, consistency).await),
            Parcel::Update(it) => (it.generation, coordinator.update(it, consistency).await),
        }
    }

    /// Marks the error as that of a write that has begun. A count must not even be tried again.
    fn after_partial_write(&self, error: RequestError) -> Error {
        let cause = match error {
            RequestError::WriteTimeout(_) | RequestError::WriteFailure { .. } => {
                return self.kind.explain(error);
            }
            RequestError::Invalid(cause) => {
                return Error::Invalid(format!("{cause}. Other partitions may have been written"));
            }
            _ if self.kind == WriteKind::Counter => {
                format!("other partitions may have been counted, and for one: {error}")
            }
            _ => return Error::Write { kind: self.kind, cause: error },
        };
        let shortfall = Shortfall { consistency: self.consistency, received: 0, required: 1 };
        self.kind.explain(RequestError::WriteFailure { shortfall, failures: 1, cause })
    }
}
