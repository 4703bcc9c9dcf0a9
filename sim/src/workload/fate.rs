//! What is known of a write, and so what a read may and must show of it.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::history::{Duty, History, Reach, Span};
use crate::layout::Keyspace;

/// A write is in doubt from when it begins until it is refused, acknowledged or seen.
#[derive(Debug, Default)]
pub struct Fate {
    is_refused: Cell<bool>,
    /// Each is a request that found or left it on so many replicas.
    proofs: RefCell<Vec<(Reach, Span)>>,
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

    pub fn prove(&self, reach: Reach, span: Span) {
        self.proofs.borrow_mut().push((reach, span));
    }
}

/// The standing of a read that has been answered.
pub struct View {
    pub duty: Duty,
    pub reach: Reach,
    pub span: Span,
    pub history: Arc<Mutex<History>>,
}

impl View {
    /// Whether it must have met a write to this partition, or something that replaces it.
    pub fn must_meet(&self, partition: u8, fate: &Fate) -> bool {
        let copies = &self.history.lock().copies;
        let binds = |&(reach, span): &(Reach, Span)| {
            self.duty.includes(reach, span.ended)
                && !copies.may_be_gone((Keyspace::Cql, &[partition]), reach, span)
        };
        fate.proofs.borrow().iter().any(binds)
    }

    /// Records that it showed the write, which binds the reads that follow.
    pub fn shows(&self, fate: &Fate) {
        fate.prove(self.reach, self.span);
    }

    pub fn has_rot(&self) -> bool {
        self.history.lock().copies.has_rot()
    }
}
