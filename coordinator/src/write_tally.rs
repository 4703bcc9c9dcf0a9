//! Counts a write's acknowledgements.

use quoit_replica::message::Reply;

use crate::Shortfall;
use crate::exchange::{Letdown, Response, is_table_changed};
use crate::quorum::Quorum;

pub struct WriteTally<'a> {
    quorum: &'a Quorum,
    acknowledged: usize,
    failures: usize,
}

impl<'a> WriteTally<'a> {
    pub fn new(quorum: &'a Quorum) -> Self {
        Self { quorum, acknowledged: 0, failures: 0 }
    }

    pub fn is_enough(&self) -> bool {
        self.acknowledged >= self.quorum.required
    }

    pub fn shortfall(&self) -> Shortfall {
        self.quorum.shortfall(self.acknowledged)
    }

    /// Takes the response of the quorum's replica `index`. Fails once the level is out of reach.
    pub fn record(&mut self, index: usize, response: Response) -> Result<(), Box<Letdown>> {
        let counts = usize::from(index < self.quorum.counted);
        if matches!(response, Ok(Reply::Written)) {
            self.acknowledged += counts;
            return Ok(());
        }
        self.failures += counts;
        if self.quorum.counted - self.failures >= self.quorum.required
            && !is_table_changed(&response)
        {
            return Ok(());
        }
        let (node, failures) = (self.quorum.replicas[index], self.failures as u32);
        Err(Box::new(Letdown { node, response, failures, shortfall: self.shortfall() }))
    }
}
