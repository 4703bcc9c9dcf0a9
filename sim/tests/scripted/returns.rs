//! A range that leaves a node, and comes back to it.

use futures::join;
use quoit_metadata::Step;
use quoit_model::Chore;
use quoit_model::Consistency::{All, One, Quorum};
use quoit_model::schema::Replication;
use quoit_sim::{Cluster, Event, Keyspace, Layout, Write, script};
use quoit_transport::Service;
use tokio::time::sleep;

use crate::cql::{held, write};
use crate::ring::{assert_sound, set_replicas};
use crate::{NEVER, SECOND};

#[test]
fn d5_neither_the_log_nor_a_hint_brings_back_a_range_that_has_moved_away() {
    script(Layout::plain(3), async |cluster| {
        cluster.write(0, Write::put(0, 1..2), All).await.unwrap();
        // Each node is left with a hint for each other.
        cluster.intercept(|it| (it.service == Service::Data).then_some(NEVER));
        for node in cluster.everyone() {
            cluster.write(node, Write::put(0, 2..3), Quorum).await.unwrap_err();
        }
        set_replicas(cluster, Keyspace::Of(0), 1).await;
        cluster.intercept(|_| None);
        cluster.crash(&cluster.everyone());
        cluster.restart(&cluster.everyone()).await;
        for _ in 0..20 {
            cluster.check_no_strays().unwrap();
            sleep(SECOND).await;
        }

        cluster.write(0, Write::delete(0, 1..3), All).await.unwrap();
        cluster.leap(30 * 86_400 * SECOND);
        sleep(15 * SECOND).await;
        cluster.maintain(0, Chore::Flush).await.unwrap();
        cluster.maintain(0, Chore::Compact).await.unwrap();
        assert!(cluster.tally().of(Event::TombstonePurged) > 0);
        set_replicas(cluster, Keyspace::Of(0), 3).await;
        cluster.crash(&cluster.everyone());
        cluster.restart(&cluster.everyone()).await;
        assert_sound(cluster).await;
        for node in cluster.everyone() {
            assert_eq!(cluster.contents(node, 0).await, Ok(vec![]));
        }
    });
}

/// A node applies the `first` write too late for the move to copy it, and drops it with the range.
/// It gets the range back, and applies the `second`. Only then does its hint of the first arrive.
async fn write_around_an_absence(cluster: &Cluster, first: &str, second: &str) {
    let wish = cluster.replicate(0, Keyspace::Cql, Replication::Simple(1));
    join!(wish, cluster.hold_move_at(Step::CatchUp)).0.unwrap();
    sleep(5 * SECOND).await;
    let state = cluster.state();
    let ring = &state.moving.as_ref().unwrap().other.ring;
    let owner = ring.walk_from(quoit_model::Token::of(&[0])).next().unwrap();
    let author = cluster.everyone().into_iter().find(|&it| cluster.id(it) != owner).unwrap();
    let id = cluster.id(author);
    let mute = |services: &'static [Service]| {
        cluster
            .intercept(move |it| (it.from == id && services.contains(&it.service)).then_some(NEVER))
    };
    mute(&[Service::Data, Service::Errand, Service::Healing]);
    write(cluster, author, One, first).await.unwrap_err();
    cluster.release_move();
    cluster.rest().await.unwrap();
    cluster.check_no_strays().unwrap();

    mute(&[Service::Data, Service::Errand]);
    set_replicas(cluster, Keyspace::Cql, 3).await;
    write(cluster, author, One, second).await.unwrap();
    cluster.intercept(|_| None);
    sleep(20 * SECOND).await;
}

#[test]
fn c4_a_replica_whose_range_came_back_does_not_overwrite_the_shard_that_it_dropped() {
    script(Layout::plain(3), async |cluster| {
        cluster.define(&["CREATE TABLE hits (id tinyint PRIMARY KEY, n counter)"]).await.unwrap();
        let add = |amount| format!("UPDATE hits SET n = n + {amount} WHERE id = 0");
        write_around_an_absence(cluster, &add(1), &add(10)).await;
        for node in cluster.everyone() {
            assert_eq!(held::<i64>(cluster, node, "SELECT n AS it FROM hits").await, [11]);
        }
    });
}

#[test]
fn c4_a_replica_whose_range_came_back_does_not_claim_to_have_seen_what_it_dropped() {
    script(Layout::plain(3), async |cluster| {
        let table = "CREATE TABLE carts (id tinyint PRIMARY KEY, item int) \
                     WITH conflict_resolution = 'causal'";
        cluster.define(&[table]).await.unwrap();
        let put = |item| format!("INSERT INTO carts (id, item) VALUES (0, {item})");
        write_around_an_absence(cluster, &put(1), &put(2)).await;
        for node in cluster.everyone() {
            let text = "SELECT siblings(item) AS it FROM carts WHERE id = 0";
            let mut siblings = held::<Vec<i32>>(cluster, node, text).await.concat();
            siblings.sort();
            assert_eq!(siblings, [1, 2], "node{node}");
        }
    });
}
