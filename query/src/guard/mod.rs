//! Who may run what. Each execution is judged by the roles of the latest epoch, and nothing is
//! remembered of a verdict, so a revocation needs no one to be told.
//!
//! ```text
//! asker  who a door says that a client is
//! needs  what a plan asks of a role
//! audit  the lines that refusals and changes leave in the log
//! ```

mod asker;
pub(crate) mod audit;
mod needs;

use quoit_metadata::ClusterState;
use quoit_monitor::Event;

use crate::prepared::Planned;
use crate::select::Sight;
use crate::{Client, Engine, Error};
pub use asker::Asker;
pub(crate) use needs::Needs;

impl Engine {
    #[inline]
    pub fn is_logged_in(&self, asker: Asker) -> bool {
        asker.is_unlimited() || asker.is_logged_in(&self.coordinator().metadata().state().roles)
    }

    /// For before a statement is parsed. A stranger learns nothing from its errors.
    #[inline]
    pub(crate) fn check_login(&self, asker: Asker) -> Result<(), Error> {
        if self.is_logged_in(asker) { Ok(()) } else { Err(Error::LoggedOut) }
    }

    /// As in Cassandra, permissions matter only once the statement is run.
    #[inline]
    pub(crate) fn admit_to_prepare(&self, client: &Client) -> Result<(), Error> {
        let note = |error: &_| self.audit(Event::Refusal, client, || format!("PREPARE: {error}"));
        self.check_login(client.asker).inspect_err(note)
    }

    /// Refuses a plan, or says which rows it may show.
    #[inline]
    pub(crate) fn authorize(&self, planned: &Planned, asker: Asker) -> Result<Sight, Error> {
        match asker.is_unlimited() {
            true => Ok(Sight::Table),
            false => judge(planned, asker, &self.coordinator().metadata().state()),
        }
    }
}

fn judge(planned: &Planned, asker: Asker, state: &ClusterState) -> Result<Sight, Error> {
    let role = asker.role().filter(|_| asker.is_logged_in(&state.roles)).ok_or(Error::LoggedOut)?;
    let needs = planned.needs.get_or_init(|| Needs::of(&planned.plan.action, &state.schema));
    needs.check(role, &state.roles)
}
