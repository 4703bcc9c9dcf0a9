//! How an acceptor answers each request.

use std::sync::Arc;

use quoit_model::data::{Answer, ReadRequest, Run};
use quoit_model::schema::SyncMode;
use quoit_platform::Wait;
use quoit_storage::StorageError;
use quoit_transport::Service;
use smallvec::smallvec;

use super::message::MAX_REPORTED_BYTES;
use super::state::State;
use super::{Assent, BallotNumber, Latest, Proposal, Report, Request, Subject, Vote};
use crate::modify::Writes;
use crate::{Question, Refusal, Replica};

trait Reply: FnOnce(Result<Vote, Refusal>) + Send + 'static {}
impl<F: FnOnce(Result<Vote, Refusal>) + Send + 'static> Reply for F {}

/// Why there is no vote yet, or none at all.
enum Hitch {
    WouldBlock,
    Refused(Refusal),
}

impl Question for Request {
    const SERVICE: Service = Service::Paxos;
    type Answer = Vote;

    fn name(&self) -> &'static str {
        match self {
            Self::Peek(..) => "Paxos peek",
            Self::Prepare(..) => "Paxos prepare",
            Self::Propose(..) => "Paxos propose",
            Self::Commit(..) => "Paxos commit",
        }
    }

    fn answer(
        self,
        replica: &Arc<Replica>,
        reply: impl FnOnce(Result<Vote, Refusal>) + Send + 'static,
    ) {
        match self {
            Self::Peek(subject, read) => replica.vote_by_reading(
                subject,
                move |it, wait| it.peek(subject, &read, wait),
                reply,
            ),
            Self::Prepare(subject, ballot, read) => replica.promise(subject, ballot, read, reply),
            Self::Propose(subject, proposal) => replica.accept(subject, proposal, reply),
            Self::Commit(subject, proposal, assent) => {
                replica.commit(subject, proposal, assent, reply)
            }
        }
    }
}

impl Replica {
    fn peek(&self, subject: Subject, read: &ReadRequest, wait: Wait) -> Result<Vote, Hitch> {
        let before = self.read_state(subject, wait)?;
        let state = State::of(&before.runs);
        let is_unfinished =
            state.is_undecided() && state.latest()?.is_some_and(|it| it.is_unfinished());
        if is_unfinished || state.highest() > state.latest_ballot() {
            return Ok(Vote::Outbid(state.highest()));
        }
        let rows = self.storage.read(read, wait)?;
        // Otherwise the rows might hold a part of a later write.
        Ok(match self.read_state(subject, wait)? == before {
            true => Vote::Quiet(state.latest_ballot(), rows),
            false => Vote::Outbid(state.highest()),
        })
    }

    fn promise(
        self: &Arc<Self>,
        subject: Subject,
        ballot: BallotNumber,
        read: ReadRequest,
        reply: impl Reply,
    ) {
        let step = move |this: &Self, held: &[Run]| {
            this.check_table(subject.table)?;
            let state = State::of(held);
            let highest = state.highest().max(this.last_stale_ballot());
            Ok(match ballot > highest {
                true => (smallvec![subject.promise(ballot)], Ok(state.latest()?)),
                false => (Writes::new(), Err(highest)),
            })
        };
        let replica = self.clone();
        self.modify(subject.state_request(), step, move |outcome| match outcome {
            Ok(Ok(latest)) => {
                let report =
                    move |it: &Self, wait| it.report((subject, ballot), &latest, &read, wait);
                replica.vote_by_reading(subject, report, reply);
            }
            Ok(Err(highest)) => reply(Ok(Vote::Outbid(highest))),
            Err(refusal) => reply(Err(refusal)),
        });
    }

    /// Follows a promise that is durable. `seen` was the latest proposal when that was made.
    fn report(
        &self,
        (subject, ballot): (Subject, BallotNumber),
        seen: &Option<Latest>,
        read: &ReadRequest,
        wait: Wait,
    ) -> Result<Vote, Hitch> {
        let latest = match seen {
            // Its commit may have shared the promise's sync. Or it may not be durable itself.
            Some(seen) if seen.is_unfinished() => {
                let stored = self.read_state(subject, wait)?;
                let state = State::of(&stored.runs);
                if !(seen.proposal.ballot..ballot).contains(&state.latest_ballot()) {
                    return Ok(Vote::Outbid(state.highest()));
                }
                state.latest()?
            }
            _ => seen.clone(),
        };
        let rows = self.storage.read(read, wait)?;
        let bytes: usize = rows.runs.iter().map(|run| run.bytes().len()).sum();
        Ok(Vote::Promised(Report { latest, rows: (bytes <= MAX_REPORTED_BYTES).then_some(rows) }))
    }

    fn accept(self: &Arc<Self>, subject: Subject, proposal: Proposal, reply: impl Reply) {
        let acceptance = subject.acceptance(&proposal);
        let step = move |this: &Self, held: &[Run]| {
            this.check_table(subject.table)?;
            let highest = State::of(held).highest();
            Ok(match this.holds().take(proposal.ballot.seconds()) {
                Some(hold) if proposal.ballot >= highest => {
                    this.acceptor.undecided.accept(subject, &proposal, hold);
                    (smallvec![acceptance], Vote::Done)
                }
                _ => (Writes::new(), Vote::Outbid(highest.max(this.last_stale_ballot()))),
            })
        };
        self.modify(subject.state_request(), step, reply);
    }

    /// It needs no look at the state, so it also reaches a subject whose state is damaged.
    fn commit(
        self: &Arc<Self>,
        subject: Subject,
        mut proposal: Proposal,
        assent: Assent,
        reply: impl Reply,
    ) {
        if let Err(refusal) = self.check_table(subject.table) {
            return reply(Err(refusal));
        }
        let is_needed = self.may_lack(&proposal);
        let write = proposal.mutation.clone();
        if assent == Assent::All {
            proposal.mutation.run = Run::default();
        }
        let writes = [write, subject.commitment(&proposal)];
        let (replica, ballot) = (self.clone(), proposal.ballot);
        self.log(&writes[usize::from(!is_needed)..], SyncMode::Always, move |outcome| {
            if outcome.is_ok() {
                replica.acceptor.undecided.decide(subject, ballot);
            }
            reply(outcome.map(|()| Vote::Done));
        });
    }

    /// This node has every older write already. Applied again, one might outlive its deletion.
    pub(super) fn may_lack(&self, decided: &Proposal) -> bool {
        decided.is_write() && decided.accepted_at() >= self.marks().complete
    }

    /// State up to this ballot may be purged before a round at it could end.
    fn last_stale_ballot(&self) -> BallotNumber {
        BallotNumber::last_before(self.marks().opened)
    }

    pub(super) fn read_state(&self, subject: Subject, wait: Wait) -> Result<Answer, StorageError> {
        self.storage.read(&subject.state_request(), wait)
    }

    /// Runs `vote` here, and again on a thread that may wait if it needs the disk.
    fn vote_by_reading(
        self: &Arc<Self>,
        subject: Subject,
        vote: impl Fn(&Self, Wait) -> Result<Vote, Hitch> + Send + 'static,
        reply: impl Reply,
    ) {
        // Checked after reading, so that a table whose files have just gone never looks empty.
        let checked = move |this: &Self, vote: Result<Vote, Hitch>| {
            this.check_table(subject.table)?;
            vote.map_err(|hitch| match hitch {
                Hitch::Refused(refusal) => refusal,
                Hitch::WouldBlock => Refusal::Overloaded,
            })
        };
        match vote(self, Wait::Never) {
            Err(Hitch::WouldBlock) => {
                let this = self.clone();
                let work = move || reply(checked(&this, vote(&this, Wait::Allowed)));
                self.platform.background.run_blocking(Box::new(work));
            }
            outcome => reply(checked(self, outcome)),
        }
    }
}

impl From<StorageError> for Hitch {
    fn from(error: StorageError) -> Self {
        if error.would_block() { Self::WouldBlock } else { Self::Refused(error.into()) }
    }
}

impl From<Refusal> for Hitch {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}
