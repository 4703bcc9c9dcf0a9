//! Faults of some services alone. Unlike a partition, they let a move go on.

use std::time::Duration;

use quoit_transport::Service;
use rand::RngExt;
use rand::seq::IndexedRandom;
use tokio::time::Instant;

use super::Nemesis;
use crate::journal::Event;
use crate::layout::pick;
use crate::weather::{Jam, MAY_STRAGGLE};

impl Nemesis<'_> {
    /// Holds up some kinds of message, on their way to some nodes.
    pub fn jam(&self) {
        use Service::*;
        let kinds: [&[Service]; 6] = [
            &[Data, Errand, Healing],
            &[Data, Paxos, Update],
            &[Paxos],
            &[Healing],
            &[Metadata],
            &[Bulk],
        ];
        let (services, count) = self.draw(|it| (pick(it, &kinds), it.random_range(1..=2)));
        let nodes = self.draw(|it| self.cluster.everyone().sample(it, count).copied().collect());
        let until = Instant::now() + self.duration();
        self.hold_up(services, nodes, until, self.chance(1, 2).then_some(until));
    }

    /// Holds up all that clients' requests send for a moment, but not so long that they time out.
    pub fn stall(&self, moment: Duration) {
        let arrival =
            Instant::now() + Duration::from_millis(self.draw(|it| it.random_range(300..1500)));
        self.hold_up(
            &MAY_STRAGGLE,
            self.cluster.everyone(),
            Instant::now() + moment,
            Some(arrival),
        );
    }

    fn hold_up(
        &self,
        services: &[Service],
        nodes: Vec<usize>,
        until: Instant,
        arrival: Option<Instant>,
    ) {
        self.cluster.journal.tell(format_args!("{services:?} to {nodes:?} jam"));
        self.cluster.journal.count(Event::ServiceJammed);
        for to in nodes.into_iter().map(|node| self.cluster.id(node)) {
            services
                .iter()
                .for_each(|&service| self.cluster.weather.jam(Jam { to, service, until, arrival }));
        }
    }
}
