//! Coordinators that have missed a move, and Paxos rounds that straddle one.

use futures::join;
use quoit_metadata::Step;
use quoit_model::Consistency::{Any, Quorum};
use quoit_sim::{
    Cluster, Keyspace, Layout, Read, Setback, Site, Statement, Write, by_datacenter, script,
};
use quoit_transport::Service;
use serde::Deserialize;
use tokio::time::sleep;

use crate::ring::{assert_sound, decommission};
use crate::{BULK, NEVER, SECOND, rows};

const LOCKS: &str = "CREATE TABLE locks (id tinyint PRIMARY KEY, owner text)";
/// It is alone in its datacentre and no replica, so no move waits for it.
const STALE: usize = 3;

#[derive(Deserialize)]
struct Outcome {
    #[serde(rename = "[applied]")]
    is_applied: bool,
}

async fn lock(cluster: &Cluster, through: usize, owner: &str) -> Result<bool, Setback> {
    let text = format!("INSERT INTO locks (id, owner) VALUES (0, '{owner}') IF NOT EXISTS");
    Ok(cluster.execute::<Outcome>(through, Statement::new(text, Any)).await?[0].is_applied)
}

/// Takes a keyspace from three replicas to one. [`STALE`] hears nothing of it, and cannot catch up.
fn with_stale_node(keyspace: Keyspace, test: impl AsyncFnOnce(&Cluster)) {
    let sites = (0..4).map(|node| Site { datacenter: node / 3, rack: 0 }).collect();
    script(Layout { sites, ..Layout::plain(4) }, async |cluster| {
        cluster.define(&[LOCKS]).await.unwrap();
        let stale = cluster.id(STALE);
        cluster.intercept(move |it| {
            let is_news = matches!(it.service, Service::Metadata | Service::Move);
            (is_news && [it.from, it.to].contains(&stale)).then_some(NEVER)
        });
        sleep(5 * SECOND).await;
        cluster.replicate(0, keyspace, by_datacenter([1, 0])).await.unwrap();
        let has_moved =
            async || cluster.state().is_at_rest().then_some(()).ok_or("it moves".into());
        cluster.eventually(has_moved).await.unwrap();
        assert!(cluster.state_of(STALE).unwrap().placed_at < cluster.state().placed_at);
        test(cluster).await;
    });
}

#[test]
fn m1_former_replicas_take_no_request_that_was_planned_before_a_move() {
    with_stale_node(Keyspace::Of(0), async |cluster| {
        let owner = cluster.replicas(0, 0)[0];
        let put = cluster.write(owner, Write::put(0, 1..2), Quorum).await.unwrap();
        cluster.isolate(&[owner]);
        cluster.read(STALE, Read::scan(0), Quorum).await.unwrap_err();
        cluster.write(STALE, Write::put(1, 2..3), Quorum).await.unwrap_err();

        cluster.rejoin(&[owner]);
        cluster.intercept(|_| None);
        let seen = cluster.read(STALE, Read::scan(0), Quorum).await.unwrap();
        assert!(rows([1], put).iter().all(|cell| seen.contains(cell)), "{seen:?}");
        assert_sound(cluster).await;
    });
}

#[test]
fn l2_a_stale_coordinator_and_a_current_one_do_not_both_take_a_lock() {
    with_stale_node(Keyspace::Cql, async |cluster| {
        let owner = cluster.holders("locks", 0)[0];
        assert_eq!(lock(cluster, owner, "current").await, Ok(true));
        cluster.isolate(&[owner]);
        lock(cluster, STALE, "stale").await.unwrap_err();

        cluster.rejoin(&[owner]);
        cluster.intercept(|_| None);
        assert_eq!(lock(cluster, STALE, "stale").await, Ok(false));
    });
}

#[test]
fn l2_a_proposal_that_was_chosen_and_never_committed_moves_with_its_range() {
    script(Layout { hint_bytes: 0, ..Layout::plain(4) }, async |cluster| {
        cluster.define(&[LOCKS]).await.unwrap();
        let holders = cluster.holders("locks", 0);
        let (&[leaver, keeper, third], gainer) = (&holders[..], cluster.all_but(&holders)[0])
        else {
            panic!("{holders:?}")
        };
        // The leaver and the keeper accept the proposal, and hear nothing more of Paxos.
        let (proposer, deaf, mut proposals) = (cluster.id(gainer), cluster.id(third), 0);
        cluster.intercept(move |it| {
            let is_lost = it.service == Service::Paxos
                && (it.to == deaf || (proposals == 2 && it.to != proposer));
            proposals +=
                usize::from(!is_lost && it.service == Service::Paxos && it.bytes.len() > BULK);
            is_lost.then_some(NEVER)
        });
        assert_ne!(lock(cluster, gainer, &"first".repeat(BULK)).await, Ok(false));
        join!(decommission(cluster, leaver), cluster.hold_move_at(Step::Drop));
        sleep(SECOND).await;

        cluster.crash(&[leaver, keeper]);
        cluster.gossip();
        cluster.intercept(|_| None);
        assert_eq!(lock(cluster, third, "second").await, Ok(false));
    });
}
