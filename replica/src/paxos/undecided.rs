//! The proposals that this node has accepted, and of which it has heard no decision.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use parking_lot::Mutex;

use super::{BallotNumber, Proposal, Scope, Subject};
use crate::Hold;

#[derive(Default)]
pub struct Undecided(Mutex<BTreeMap<Subject, Open>>);

struct Open {
    latest: Overdue,
    /// That of the first proposal since the last decision. One that is merely accepted in its place
    /// may lose, and the first may then still be finished from another replica.
    hold: Hold,
    was_listed: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Overdue {
    pub subject: Subject,
    pub ballot: BallotNumber,
    pub scope: Scope,
    /// The size of its write.
    pub bytes: usize,
}

impl Undecided {
    pub fn accept(&self, subject: Subject, proposal: &Proposal, hold: Hold) {
        self.note(subject, proposal, hold, false);
    }

    /// For one that is found after a restart, or copied, and so may be older than any that is here.
    pub fn restore(&self, subject: Subject, proposal: &Proposal, hold: Hold) {
        self.note(subject, proposal, hold, true);
    }

    fn note(&self, subject: Subject, proposal: &Proposal, hold: Hold, is_first: bool) {
        let Proposal { ballot, scope, .. } = *proposal;
        let latest = Overdue { subject, ballot, scope, bytes: proposal.mutation.run.bytes().len() };
        match self.0.lock().entry(subject) {
            Entry::Vacant(entry) => _ = entry.insert(Open { latest, hold, was_listed: false }),
            Entry::Occupied(entry) if is_first => {
                let open = entry.into_mut();
                open.hold = hold;
                open.latest = std::cmp::max_by_key(open.latest, latest, |it| it.ballot);
            }
            Entry::Occupied(entry) => {
                let open = entry.into_mut();
                (open.latest, open.was_listed) = (latest, false);
            }
        }
    }

    pub fn decide(&self, subject: Subject, ballot: BallotNumber) {
        if let Entry::Occupied(entry) = self.0.lock().entry(subject)
            && entry.get().latest.ballot <= ballot
        {
            entry.remove();
        }
    }

    pub fn get(&self, subject: Subject) -> Option<Overdue> {
        self.0.lock().get(&subject).map(|open| open.latest)
    }

    pub fn subjects(&self) -> Vec<Subject> {
        self.0.lock().keys().copied().collect()
    }

    pub fn retain(&self, is_kept: impl Fn(&Subject) -> bool) {
        self.0.lock().retain(|subject, _| is_kept(subject));
    }

    /// Those that were here at the last call too.
    pub fn overdue(&self) -> Vec<Overdue> {
        let overdue =
            |open: &mut Open| std::mem::replace(&mut open.was_listed, true).then_some(open.latest);
        self.0.lock().values_mut().filter_map(overdue).collect()
    }
}
