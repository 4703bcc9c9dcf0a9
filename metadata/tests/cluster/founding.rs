use std::time::Duration;

use quoit_metadata::StartError;
use tokio::time::Instant;

use crate::harness::*;

#[tokio::test(start_paused = true)]
async fn a_cluster_makes_changes_at_once_after_its_founding_and_each_restart() {
    for size in [1, 2, 3, 7] {
        let (mut cluster, all) = (Cluster::new(0, size, 0), Vec::from_iter(0..size));
        for life in 0..3 {
            let started = Instant::now();
            cluster.start(&all).await;
            cluster[life % size].change_schema(create_keyspace(&format!("k{life}"))).await.unwrap();
            let took = started.elapsed();
            assert!(took < Duration::from_millis(200), "{size} nodes, life {life}: {took:?}");
            cluster.assert_agreed().await;
            assert_eq!(cluster[0].state().members.len(), size);
            assert_eq!(cluster[0].state().schema.keyspaces.len(), life + 1);
            cluster.kill(&all);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_power_cut_at_any_step_of_the_founding_leaves_one_cluster() {
    for steps in 0..45 {
        let mut cluster = Cluster::new(steps, 3, 0);
        for victim in [steps % 3, steps / 3 % 3] {
            cluster.hosts[victim as usize].machine.disk.cut_power_after(steps);
        }
        let results = cluster.try_start(&[0, 1, 2]).await;
        let mut started = (0..3).filter(|host| matches!(results[*host], Some(Ok(()))));
        let first_id = started.next().map(|host| cluster[host].state().cluster_id);

        cluster.kill(&[0, 1, 2]);
        cluster.start(&[0, 1, 2]).await;
        cluster[1].change_schema(create_keyspace("k")).await.unwrap();
        cluster.assert_agreed().await;
        assert!(first_id.is_none_or(|id| id == cluster[0].state().cluster_id));
    }
}

#[tokio::test(start_paused = true)]
async fn founders_that_disagree_say_how() {
    let mut cluster = Cluster::new(0, 3, 0);
    cluster.hosts[1].config.seeds = (0..2).map(address).collect();
    let results = cluster.try_start(&[0, 1]).await;
    assert!(results.iter().any(|r| matches!(r, Some(Err(StartError::SeedsDiffer { .. })))));
    assert!(!results.iter().any(|result| matches!(result, Some(Ok(())))));

    let mut cluster = Cluster::new(0, 2, 0);
    cluster.hosts[1].config.name = "node0".into();
    let results = cluster.try_start(&[0, 1]).await;
    assert!(matches!(results[..], [Some(Err(StartError::FoundersShareName(_))), None]));

    cluster.hosts[0].config.weight = f64::NAN;
    assert!(matches!(cluster.refusal(0).await, StartError::Weight(_)));
}

#[tokio::test(start_paused = true)]
async fn m6_wiped_seeds_form_no_second_cluster() {
    let mut cluster = Cluster::with_table().await;
    cluster.wipe(0);
    cluster.wipe(1);
    assert!(cluster.try_start(&[0, 1]).await.iter().all(Option::is_none));
    cluster.kill(&[2]);
    assert!(cluster.try_start(&[0, 1]).await.iter().all(Option::is_none));
}

#[tokio::test(start_paused = true)]
async fn nodes_join_a_cluster_of_one_and_five_of_them_vote() {
    let mut cluster = Cluster::new(0, 1, 6);
    cluster.start(&[0, 1, 2, 3, 4, 5, 6]).await;
    cluster[6].change_schema(create_keyspace("a")).await.unwrap();
    cluster.come_to_rest(6).await;
    cluster.assert_agreed().await;
    let state = cluster[0].state().clone();
    let mut by_age = Vec::from_iter(0..7);
    by_age.sort_by_key(|host| state.members[&cluster.id(*host)].origin);
    assert!(state.members.keys().all(|id| (state.ring().share_of(*id) * 7.0 - 1.0).abs() < 0.05));

    // Three nodes of seven are a quorum only if just five vote.
    cluster.kill(&[by_age[0], by_age[1], by_age[5], by_age[6]]);
    cluster[by_age[4]].change_schema(create_keyspace("b")).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_join_resumes_after_a_power_cut_at_any_step() {
    for steps in 0..25 {
        let mut cluster = Cluster::new(steps, 1, 1);
        cluster.hosts[1].machine.disk.cut_power_after(steps);
        cluster.try_start(&[0, 1]).await;
        cluster.kill(&[1]);
        cluster.start(&[1]).await;
        cluster[1].change_schema(create_keyspace("k")).await.unwrap();
        cluster.assert_agreed().await;
        assert_eq!(cluster[0].state().members.len(), 2);
    }
}

#[tokio::test(start_paused = true)]
async fn m6_a_wiped_node_that_is_its_own_only_seed_rejoins_and_founds_nothing() {
    let mut cluster = Cluster::new(0, 1, 7);
    cluster.hosts[0].config.seeds = [address(0)].into_iter().collect();
    cluster.start(&Vec::from_iter(0..8)).await;
    cluster.come_to_rest(0).await;
    cluster.wipe(0);
    cluster.start(&[0]).await;
    assert_eq!(cluster[0].state().cluster_id, cluster[1].state().cluster_id);
}
