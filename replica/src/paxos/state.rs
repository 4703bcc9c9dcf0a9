//! A subject's state, as one row of its table's Paxos tree.
//!
//! Each cell's timestamp is its ballot, so the ordinary merge keeps the highest, and a commit, which
//! is a tombstone, beats the acceptance of the same ballot. That tombstone has a value too: the
//! write, for replicas that missed it.

use quoit_model::Origin;
use quoit_model::data::{
    Cell, Direction, Entry, Item, Life, Mutation, ReadRequest, Row, Run, RunBuilder, Stamp,
};
use quoit_model::key::{Key, KeyRange};
use quoit_model::schema::ColumnId;

use super::{BallotNumber, Latest, Proposal, Subject};
use crate::Refusal;

const PROMISE: ColumnId = ColumnId::FIRST;
const LATEST: ColumnId = ColumnId(ColumnId::FIRST.0 + 1);

/// It borrows the row, as most steps need only the ballots.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct State<'a> {
    promise: BallotNumber,
    latest: Option<Cell<'a>>,
}

impl<'a> State<'a> {
    /// From the answer to [`Subject::state_request`].
    pub fn of(runs: &'a [Run]) -> Self {
        let row = runs.first().and_then(|run| run.entries().next()?.row());
        row.map(Self::in_row).unwrap_or_default()
    }

    pub fn in_row(row: Row<'a>) -> Self {
        let cell = |column| row.cells().find(|cell| cell.column == column);
        Self { promise: ballot_of(cell(PROMISE)), latest: cell(LATEST) }
    }

    /// The highest ballot that has had a vote here.
    pub fn highest(&self) -> BallotNumber {
        self.promise.max(self.latest_ballot())
    }

    pub fn latest_ballot(&self) -> BallotNumber {
        ballot_of(self.latest)
    }

    pub fn is_undecided(&self) -> bool {
        self.latest.is_some_and(|cell| cell.stamp.life == Life::Forever)
    }

    pub fn latest(&self) -> Result<Option<Latest>, Refusal> {
        let Some(cell) = self.latest else { return Ok(None) };
        let (scope, lineage, mutation, is_copy) = postcard::from_bytes(cell.value)
            .map_err(|cause| Refusal::Failed(format!("its Paxos state cannot be read: {cause}")))?;
        let proposal = Proposal { ballot: self.latest_ballot(), scope, lineage, mutation };
        Ok(Some(Latest { proposal, is_committed: !self.is_undecided(), is_copy }))
    }
}

fn ballot_of(cell: Option<Cell>) -> BallotNumber {
    cell.map_or(BallotNumber::NONE, |cell| BallotNumber(cell.stamp.timestamp))
}

impl Subject {
    pub(super) fn state_request(self) -> ReadRequest {
        ReadRequest {
            generation: self.table.paxos(),
            ranges: [KeyRange::only(self.key())].into(),
            direction: Direction::Forward,
            row_limit: u32::MAX,
            now: 0,
            focus: None,
        }
    }

    pub(super) fn promise(self, ballot: BallotNumber) -> Mutation {
        self.put(PROMISE, ballot, purgeable(ballot), &[])
    }

    pub(super) fn acceptance(self, proposal: &Proposal) -> Mutation {
        self.put(LATEST, proposal.ballot, Life::Forever, &value_of(proposal, false))
    }

    pub(super) fn copy(self, proposal: &Proposal) -> Mutation {
        self.put(LATEST, proposal.ballot, Life::Forever, &value_of(proposal, true))
    }

    pub(super) fn commitment(self, proposal: &Proposal) -> Mutation {
        self.put(LATEST, proposal.ballot, purgeable(proposal.ballot), &value_of(proposal, false))
    }

    /// The one row of a partition that has this token and an empty key.
    fn key(self) -> Key {
        let mut partition = Key::token(self.token);
        partition.push(&[0]);
        partition.rows()
    }

    fn put(self, column: ColumnId, ballot: BallotNumber, life: Life, value: &[u8]) -> Mutation {
        let stamp = Stamp { timestamp: ballot.0, origin: Origin::CLIENT, life };
        let (key, mut buffer) = (self.key(), Vec::with_capacity(value.len() + 32));
        let row = Row::encode(&mut buffer, [Cell { column, stamp, value }]);
        let mut run = RunBuilder::with_capacity(key.len() + row.size() + 8);
        run.push(Entry { key: &key, item: Item::Row(row) });
        Mutation { generation: self.table.paxos(), run: run.finish() }
    }
}

fn purgeable(ballot: BallotNumber) -> Life {
    Life::Deleted { accepted_at: ballot.seconds() }
}

fn value_of(Proposal { scope, lineage, mutation, .. }: &Proposal, is_copy: bool) -> Vec<u8> {
    let value = Vec::with_capacity(mutation.run.bytes().len() + 64);
    postcard::to_extend(&(scope, lineage, mutation, is_copy), value).expect("a plain value")
}
