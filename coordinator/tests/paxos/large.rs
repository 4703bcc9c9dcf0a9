//! Large proposals and rows, and links that are slow to carry them.

use std::time::Duration;

use quoit_coordinator::{Ballot, RequestError};
use quoit_model::Consistency::{One, Serial};
use quoit_model::Origin;
use quoit_model::data::{Answer, Cell, Life, MutationBuilder, Stamp};
use quoit_model::schema::ColumnId;
use quoit_replica::paxos::{Proposal, Request, Vote};
use tokio::time::sleep;

use crate::cluster::Setup;
use crate::world::Kind::Prepare;
use crate::world::{World, key_of, put};

const MIB: usize = 1 << 20;

impl World {
    async fn with_one_replica() -> Self {
        Self::start_with(1, 0, Setup { copies: Some(1), ..Setup::default() }).await
    }

    /// Leaves a write of 7 to row 0 accepted by every node, with no proposer.
    async fn abandon(&self, padding: usize) {
        let (ballot, origin) = (self.now(), Origin(1));
        let stamp = Ballot { timestamp: ballot.0, origin, accepted_at: ballot.seconds() };
        let rows = [(0, &7u32.to_le_bytes()[..]), (1, &vec![0; padding])];
        let mutation = put(self.table(0), stamp, &rows);
        let mut proposal = Proposal { mutation, ..self.empty_proposal(ballot) };
        proposal.lineage.push(origin, ballot);
        for node in 0..3 {
            let vote = self.vote(node, Request::Propose(self.subject(), proposal.clone())).await;
            assert_eq!(vote, Ok(Vote::Done));
        }
    }

    async fn await_finish(&self, seconds: u32) {
        for _ in 0..seconds {
            if (0..3).all(|node| self.stored(node) == Some(7)) {
                return;
            }
            sleep(Duration::from_secs(1)).await;
        }
        panic!("the proposal is not finished");
    }
}

#[tokio::test(start_paused = true)]
async fn a_proposal_is_finished_over_links_too_slow_for_a_clients_round() {
    let world = World::start().await;
    world.delay(|_, _, _| Some(Duration::from_secs(3)));
    world.abandon(2 * MIB).await;
    world.await_finish(200).await;
}

#[tokio::test(start_paused = true)]
async fn finishers_that_fail_try_less_and_less_often() {
    let world = World::start().await;
    world.lose(&[Prepare]);
    world.abandon(0).await;
    sleep(Duration::from_secs(60)).await;
    let rounds = world.requests_to(0).len();
    assert!((4..20).contains(&rounds), "{rounds}");
    world.lose(&[]);
    world.await_finish(60).await;
}

#[tokio::test(start_paused = true)]
async fn a_conditional_write_may_have_15_mib_and_not_17() {
    let world = World::with_one_replica().await;
    let (read, value) = (world.read_of(0), vec![0; 17 * MIB]);
    let write = async |bytes| {
        let decide = |_: &Answer, it| (Some(put(read.generation, it, &[(1, &value[..bytes])])), ());
        world.nodes[0].write_if(&read, Serial, One, decide).await
    };
    let outcome = write(17 * MIB).await;
    assert!(matches!(&outcome, Err(RequestError::Invalid(it)) if it.contains("16 MiB")));
    assert_eq!(write(15 * MIB).await, Ok(()));
}

#[tokio::test(start_paused = true)]
async fn a_promise_leaves_out_rows_that_might_not_fit_beside_a_proposal() {
    let world = World::with_one_replica().await;
    let (read, value) = (world.read_of(0), vec![0; 17 * MIB]);
    let stamp = Stamp { timestamp: 1, origin: Origin::CLIENT, life: Life::Forever };
    for column in [ColumnId::FIRST, ColumnId(ColumnId::FIRST.0 + 1)] {
        let mut builder = MutationBuilder::default();
        builder.put(&key_of(0), [Cell { column, stamp, value: &value }]).unwrap();
        world.nodes[0].write(builder.finish(read.generation), One).await.unwrap();
    }
    let vote = world.vote(0, Request::Prepare(world.subject(), world.now(), read.clone())).await;
    assert!(postcard::to_stdvec(&vote.unwrap()).unwrap().len() < MIB);
    let size = |rows: &Answer, _| (None, rows.runs[0].bytes().len() / MIB);
    assert_eq!(world.nodes[0].write_if(&read, Serial, One, size).await, Ok(34));
}
