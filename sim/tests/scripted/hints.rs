//! Hints, and the levels that count them.

use quoit_coordinator::RequestError;
use quoit_model::Consistency::{Any, One, Quorum};
use quoit_sim::{Event, Layout, ROWS, TableSpec, Write, script};
use quoit_transport::Service;
use tokio::time::sleep;

use crate::{BULK, NEVER, SECOND, bulky, rows};

#[test]
fn a_hint_outlasts_a_crash_and_is_delivered_as_soon_as_its_replica_is_seen() {
    script(Layout::plain(3), async |cluster| {
        cluster.intercept(|message| (message.service == Service::Healing).then_some(NEVER));
        cluster.crash(&[2]);
        cluster.gossip();
        let put = cluster.write(0, Write::put(0, 1..2), Quorum).await.unwrap();
        sleep(SECOND).await;
        cluster.crash(&[0]);
        cluster.restart(&[0]).await;
        sleep(5 * SECOND).await;

        cluster.restart(&[2]).await;
        sleep(SECOND / 10).await;
        assert_eq!(cluster.contents(2, 0).await, Ok(rows([1], put)));
    });
}

#[test]
fn with_two_replicas_cut_off_a_strict_quorum_refuses_and_a_sloppy_one_delivers_later() {
    let strict = TableSpec::strict([3, 0]);
    let tables = vec![TableSpec { is_sloppy: true, ..strict }, strict];
    for is_noticed in [true, false] {
        script(Layout { tables: tables.clone(), ..Layout::plain(5) }, async |cluster| {
            let replicas = cluster.replicas(0, 0);
            let (through, cut_off) = (replicas[0], &replicas[1..]);
            cluster.intercept(|message| (message.service == Service::Healing).then_some(NEVER));
            cluster.isolate(cut_off);
            if is_noticed {
                cluster.gossip();
            }
            let refusal = cluster.write(through, Write { table: 1, ..Write::put(0, 1..2) }, Quorum);
            match refusal.await.unwrap_err() {
                RequestError::Unavailable { required: 2, alive: 1, .. } if is_noticed => {}
                RequestError::WriteTimeout(_) if !is_noticed => {}
                error => panic!("{error}"),
            }
            let put = cluster.write(through, Write::put(0, 1..2), Quorum).await.unwrap();
            assert_eq!(cluster.tally().of(Event::SloppyWrite), 1);

            // The one replica that has it is gone, so only the hint that counted can bring it.
            cluster.crash(&cluster.all_but(cut_off));
            cluster.rejoin(cut_off);
            cluster.restart(&cluster.all_but(&[through])).await;
            sleep(3 * SECOND).await;
            let copies =
                [cluster.contents(cut_off[0], 0).await, cluster.contents(cut_off[1], 0).await];
            assert!(copies.contains(&Ok(rows([1], put))), "{copies:?}");

            cluster.intercept(|_| None);
            cluster.restart(&[through]).await;
            cluster.settle().await.unwrap();
        });
    }
}

#[test]
fn any_is_met_by_a_hint_alone_which_survives_a_power_cut() {
    script(Layout::plain(4), async |cluster| {
        let replicas = cluster.replicas(0, 0);
        let outsider = cluster.all_but(&replicas)[0];
        cluster.crash(&replicas);
        cluster.gossip();
        let refusal = cluster.write(outsider, Write::put(0, 2..3), One).await;
        assert!(matches!(refusal, Err(RequestError::Unavailable { .. })), "{refusal:?}");
        let mut written = Vec::new();
        for row in 0..ROWS {
            let put = cluster.write(outsider, Write::put(0, row..row + 1), Any).await.unwrap();
            written.extend(rows([row], put));
            cluster.crash(&[outsider]);
            cluster.restart(&[outsider]).await;
        }

        cluster.restart(&cluster.everyone()).await;
        cluster.settle().await.unwrap();
        for node in replicas {
            assert_eq!(cluster.contents(node, 0).await.unwrap(), written);
        }
    });
}

#[test]
fn full_hints_refuse_a_write_that_would_count_on_them_and_drop_none_that_did() {
    script(Layout { hint_bytes: 20 * BULK as u64, ..Layout::plain(4) }, async |cluster| {
        let replicas = cluster.replicas(0, 0);
        let outsider = cluster.all_but(&replicas)[0];
        cluster.crash(&replicas);
        cluster.gossip();
        let mut outcomes = Vec::new();
        for _ in 0..20 {
            outcomes.push(cluster.write(outsider, bulky(), Any).await);
        }
        let error = outcomes[19].clone().unwrap_err().to_string();
        assert!(error.contains("hints have reached their limit"), "{error}");
        assert!(cluster.report(outsider).healing.hint_bytes <= 21 * BULK as u64);

        cluster.restart(&replicas).await;
        cluster.settle().await.unwrap();
        let last_taken = outcomes.into_iter().flatten().max().unwrap();
        assert_eq!(cluster.contents(replicas[0], 0).await.unwrap()[0].1, last_taken);
        sleep(3 * SECOND).await;
        assert_eq!(cluster.report(outsider).healing.hint_bytes, 0);
    });
}
