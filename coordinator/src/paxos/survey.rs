//! What a quorum's reports say together: what must be done before anything new is proposed, and
//! whether their rows can be used.

use quoit_model::data::Answer;
use quoit_replica::paxos::{BallotNumber, Latest, Lineage, Proposal, Report};

pub struct Survey {
    /// All that was decided up to this ballot is on every replica. Some may have purged its state.
    spent: BallotNumber,
    /// The table's purge horizon. Tombstones behind it are no cause to disagree.
    horizon: u32,
    latest: Option<Latest>,
    /// That of the first vote's latest proposal, and whether that was a finished one.
    first: Option<((BallotNumber, bool), Answer)>,
    is_one_state: bool,
    is_one_answer: bool,
    /// Whether some report names a proposal that its replica never voted for.
    has_copy: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Arrears<'a> {
    None,
    /// A write that may have been decided. It must be proposed again.
    Undecided(&'a Proposal),
    /// A write that is decided, and may not be on a quorum.
    Uncommitted(&'a Proposal),
}

impl Survey {
    pub fn new(spent: BallotNumber, horizon: u32) -> Self {
        Self {
            spent,
            horizon,
            latest: None,
            first: None,
            is_one_state: true,
            is_one_answer: true,
            has_copy: false,
        }
    }

    pub fn add_promise(&mut self, Report { latest, rows }: Report) {
        let latest = latest.filter(|it| it.proposal.ballot > self.spent);
        let ballot = latest.as_ref().map_or(BallotNumber::NONE, |it| it.proposal.ballot);
        let is_finished = !latest.as_ref().is_some_and(Latest::is_unfinished);
        self.has_copy |= latest.as_ref().is_some_and(|it| it.is_copy);
        self.is_one_answer &= rows.is_some();
        self.compare((ballot, is_finished), rows.unwrap_or_default());
        // A commit may have let go of the write that another replica has yet to apply.
        let rank = |it: &Option<Latest>| {
            it.as_ref().map(|it| (it.proposal.ballot, it.proposal.is_write(), it.is_committed))
        };
        if rank(&latest) > rank(&self.latest) {
            self.latest = latest;
        }
    }

    pub fn add_quiet(&mut self, ballot: BallotNumber, rows: Answer) {
        self.compare((ballot.max(self.spent), true), rows);
    }

    fn compare(&mut self, state: (BallotNumber, bool), rows: Answer) {
        let Some((first_state, first_rows)) = &self.first else {
            return self.first = Some((state, rows));
        };
        self.is_one_state &= state == *first_state;
        self.is_one_answer &= rows == *first_rows
            || rows.digest_at(self.horizon) == first_rows.digest_at(self.horizon);
    }

    pub fn arrears(&self) -> Arrears<'_> {
        match &self.latest {
            Some(Latest { proposal, is_committed, .. }) if proposal.is_write() => {
                // Reports name only what is durable, so what all of them voted for is decided.
                match (*is_committed, self.is_one_state) {
                    (true, true) => Arrears::None,
                    (false, true) if self.has_copy => Arrears::Undecided(proposal),
                    (false, false) => Arrears::Undecided(proposal),
                    _ => Arrears::Uncommitted(proposal),
                }
            }
            // An empty proposal changes nothing whether it is decided or not.
            _ => Arrears::None,
        }
    }

    /// The writes that are decided, once the arrears are made good.
    pub fn lineage(&self) -> Lineage {
        self.latest.as_ref().map(|it| it.proposal.lineage.clone()).unwrap_or_default()
    }

    /// The rows, if they are known to hold every write up to the latest proposal. A replica that
    /// had not seen that proposal may have read its rows before an earlier write reached it.
    pub fn into_rows(self) -> Option<Answer> {
        let ((_, is_finished), rows) = self.first?;
        (is_finished && self.is_one_state && self.is_one_answer).then_some(rows)
    }
}
