//! What is known of a write, and so what a read may and must show of it.

use std::cell::{Cell, RefCell};

use crate::history::{Duty, Moment, Reach};

/// A write is in doubt from when it begins until it is refused, acknowledged or seen.
#[derive(Debug, Default)]
pub struct Fate {
    is_refused: Cell<bool>,
    /// Each says that so many replicas held it by then.
    proofs: RefCell<Vec<(Reach, Moment)>>,
}

impl Fate {
    pub fn is_possible(&self) -> bool {
        !self.is_refused.get()
    }

    pub fn is_proven(&self) -> bool {
        !self.proofs.borrow().is_empty()
    }

    pub fn refuse(&self) -> Result<(), String> {
        self.is_refused.set(true);
        super::require(!self.is_proven(), || "a write that has been read is refused".into())
    }

    pub fn prove(&self, reach: Reach, by: Moment) {
        let mut proofs = self.proofs.borrow_mut();
        if !proofs.iter().any(|(earlier, _)| earlier.includes(reach)) {
            proofs.push((reach, by));
        }
    }
}

/// The standing of a read that has been answered.
#[derive(Clone, Copy, Debug)]
pub struct View {
    pub duty: Duty,
    pub reach: Reach,
    pub ended: Moment,
    pub replicas: [usize; 2],
    pub has_rot: bool,
}

impl View {
    /// Whether it must have met the write, or something that replaces it.
    pub fn must_meet(&self, fate: &Fate) -> bool {
        let binds = |&(reach, by): &(Reach, Moment)| {
            !(self.has_rot && reach.is_single()) && self.duty.includes(reach, by, self.replicas)
        };
        fate.proofs.borrow().iter().any(binds)
    }

    /// Records that it showed the write, which binds the reads that follow.
    pub fn shows(&self, fate: &Fate) {
        fate.prove(self.reach, self.ended);
    }
}
