//! Reads and writes across replicas that miss writes, fail and lose power.

mod cluster;
mod rollback;

use cluster::Cluster;
use quoit_coordinator::{RequestError, Shortfall};
use quoit_model::Consistency::{self, All, One, Quorum};
use quoit_model::Origin;
use quoit_model::data::{Cell, Life, MutationBuilder, Stamp};
use quoit_model::key::Key;
use quoit_model::schema::{ColumnId, DropTime, SchemaChange, TableChange};
use quoit_model::testing::{Oracle, Write, full_scan, random_read};
use quoit_transport::Service;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

impl Cluster {
    /// Writes one row's columns, from the first on, at a timestamp of the coordinator's.
    async fn put(
        &self,
        through: usize,
        values: &[Option<u8>],
        level: Consistency,
    ) -> Result<(), RequestError> {
        self.put_at(through, self.nodes[through].next_timestamp(), values, level).await
    }

    async fn put_at(
        &self,
        through: usize,
        time: (i64, Origin),
        values: &[Option<u8>],
        level: Consistency,
    ) -> Result<(), RequestError> {
        let stamp = Stamp { timestamp: time.0, origin: time.1, life: Life::Forever };
        let cells = values.iter().zip(ColumnId::FIRST.0..).filter(|(value, _)| value.is_some());
        let cells =
            cells.map(|(value, id)| Cell { column: ColumnId(id), stamp, value: value.as_slice() });
        let mut builder = MutationBuilder::default();
        builder.put(&Key::partition(b"key").rows(), cells).unwrap();
        self.nodes[through].write(builder.finish(self.table(through)), level).await
    }

    async fn get(&self, through: usize, level: Consistency) -> Result<Vec<u8>, RequestError> {
        let seen = self.read(through, &full_scan(self.table(through)), level).await?;
        Ok(seen.into_iter().flat_map(|(_, _, value)| value).collect())
    }
}

#[tokio::test(start_paused = true)]
async fn d1_a_write_survives_every_node_losing_power_as_it_is_acknowledged() {
    let mut cluster = Cluster::start(3, 0).await;
    for value in 0..20 {
        let (level, through) = ([One, Quorum][usize::from(value % 2)], usize::from(value % 3));
        cluster.put(through, &[Some(value)], level).await.unwrap();
        cluster.power_cycle().await;
        assert_eq!(cluster.get(0, All).await, Ok(vec![value]));
    }
}

#[tokio::test(start_paused = true)]
async fn r3_quorum_reads_never_go_backwards() {
    let mut cluster = Cluster::start(3, 0).await;
    cluster.put(0, &[Some(1)], All).await.unwrap();
    cluster.mark_down(&[1, 2]);
    cluster.put(0, &[Some(2)], One).await.unwrap();

    cluster.mark_down(&[2]);
    assert_eq!(cluster.get(0, Quorum).await, Ok(vec![2]));
    // A repair that was only on its way when the read returned is lost here.
    cluster.power_cycle().await;
    cluster.mark_down(&[0]);
    assert_eq!(cluster.get(2, Quorum).await, Ok(vec![2]));
}

#[tokio::test(start_paused = true)]
async fn r6_replicas_whose_values_sit_in_other_columns_do_not_pass_for_equal() {
    let cluster = Cluster::start(3, 0).await;
    for (node, values) in [(0, [Some(1), None, Some(2)]), (1, [Some(1), Some(2), None])] {
        cluster.mark_down(&[1 - node, 2]);
        cluster.put_at(node, (5, Origin::CLIENT), &values, One).await.unwrap();
    }
    cluster.mark_down(&[2]);
    assert_eq!(cluster.get(0, Quorum).await, Ok(vec![1, 2, 2]));
}

#[tokio::test(start_paused = true)]
async fn c2_two_nodes_that_write_in_one_microsecond_do_not_mix_their_rows() {
    let cluster = Cluster::start(3, 0).await;
    // Time is paused, so every clock reads the same.
    let times = [0, 1, 0].map(|node| cluster.nodes[node].next_timestamp());
    assert!(times[0].0 == times[1].0 && times[0] != times[1] && times[2].0 > times[0].0);
    cluster.put_at(0, times[0], &[Some(1), Some(9)], All).await.unwrap();
    cluster.put_at(1, times[1], &[Some(2), Some(8)], All).await.unwrap();
    let row = cluster.get(2, All).await.unwrap();
    assert!(row == [1, 9] || row == [2, 8], "{row:?}");
}

#[tokio::test(start_paused = true)]
async fn c3_a_timestamp_far_in_the_future_is_refused() {
    let node = &Cluster::start(1, 0).await.nodes[0];
    let (now, hour) = (node.next_timestamp().0, 3_600_000_000);
    for accepted in [i64::MIN + 1, 0, now / 1000, now + hour] {
        assert_eq!(node.check_timestamp(accepted), Ok(()));
    }
    for refused in [now + 25 * hour, now * 1000, i64::MAX] {
        assert!(node.check_timestamp(refused).unwrap_err().to_string().contains("in the future"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_silent_replica_fails_only_the_levels_that_need_it() {
    for silent in [1, 2] {
        let cluster = Cluster::start(3, 0).await;
        cluster.hub.cut_service(cluster.id(0), cluster.id(silent), Service::Data);
        cluster.put(0, &[Some(1)], Quorum).await.unwrap();
        assert_eq!(cluster.get(0, Quorum).await, Ok(vec![1]));

        let shortfall = Shortfall { consistency: All, received: 2, required: 3 };
        assert_eq!(
            cluster.put(0, &[Some(1)], All).await,
            Err(RequestError::WriteTimeout(shortfall))
        );
        assert_eq!(cluster.get(0, All).await, Err(RequestError::ReadTimeout(shortfall)));

        cluster.mark_down(&[silent]);
        let unavailable =
            RequestError::Unavailable { consistency: All, required: 3, alive: 2, datacenter: None };
        assert_eq!(cluster.put(0, &[Some(2)], All).await, Err(unavailable));
        assert_eq!(cluster.get(0, Quorum).await, Ok(vec![1]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_replica_whose_disk_fails_is_named_and_outvoted() {
    let cluster = Cluster::start(3, 0).await;
    cluster.machines[1].disk.fail_next_sync();
    let error = cluster.put(0, &[Some(1)], All).await.unwrap_err();
    assert!(
        matches!(&error, RequestError::WriteFailure { cause, .. } if cause.contains("node1")),
        "{error}"
    );
    cluster.put(1, &[Some(2)], Quorum).await.unwrap();
    assert_eq!(cluster.get(1, Quorum).await, Ok(vec![2]), "though it cannot be repaired");
}

#[tokio::test(start_paused = true)]
async fn d5_a_node_that_missed_a_truncation_brings_nothing_back() {
    let cluster = Cluster::start(3, 0).await;
    cluster.put(0, &[Some(1)], All).await.unwrap();
    let stale = (0..3)
        .find(|&index| Some(cluster.id(index)) != cluster.nodes[0].metadata().leader())
        .unwrap();
    let other = (stale + 1) % 3;
    for peer in [other, (stale + 2) % 3] {
        cluster.hub.cut(cluster.id(stale), cluster.id(peer));
    }
    let truncate = SchemaChange::Truncate { keyspace: "app".into(), name: "rows".into() };
    cluster.nodes[other].change_schema(truncate).await.unwrap();

    cluster.hub.heal_all();
    assert_ne!(cluster.table(stale), cluster.table(other));
    assert_eq!(cluster.get(stale, Quorum).await, Err(RequestError::TableChanged));
    assert_eq!(cluster.get(stale, All).await, Ok(vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_node_that_missed_an_alter_gets_no_quorum_for_the_old_definition() {
    for is_write in [true, false] {
        let cluster = Cluster::start(3, 0).await;
        let leader = cluster.nodes[0].metadata().leader();
        let stale = (0..3).find(|&index| Some(cluster.id(index)) != leader).unwrap();
        for peer in [(stale + 1) % 3, (stale + 2) % 3] {
            cluster.hub.cut(cluster.id(stale), cluster.id(peer));
        }
        let change = TableChange::Drop {
            names: vec!["v".into()],
            if_exists: true,
            when: DropTime { timestamp: 0, spares_later_cells: false },
        };
        let alter =
            SchemaChange::AlterTable { keyspace: "app".into(), name: "rows".into(), change };
        cluster.nodes[(stale + 1) % 3].change_schema(alter).await.unwrap();

        cluster.hub.heal_all();
        if is_write {
            let outcome = cluster.put(stale, &[Some(1)], Quorum).await;
            assert!(matches!(outcome, Err(RequestError::WriteTimeout(_))), "{outcome:?}");
        } else {
            assert_eq!(cluster.get(stale, Quorum).await, Err(RequestError::TableChanged));
        }
        cluster.put(stale, &[Some(2)], All).await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn quorum_reads_agree_with_the_model_while_replicas_take_turns_to_be_down() {
    for seed in 0..8 {
        let (random, size) = (&mut StdRng::seed_from_u64(seed), 3 + seed as usize % 2 * 2);
        let (cluster, mut oracle) = (Cluster::start(size, seed).await, Oracle::default());
        for time in 0..300 {
            let down = random.random_range(0..size);
            let through = (down + random.random_range(1..size)) % size;
            cluster.mark_down(&[down]);
            if random.random_ratio(4, 5) {
                let write = Write::random(random, time / 8);
                cluster.nodes[through]
                    .write(write.mutation(cluster.table(0)), Quorum)
                    .await
                    .unwrap();
                oracle.apply(&write);
            } else {
                let request = random_read(random, cluster.table(0));
                let seen = cluster.read(through, &request, Quorum).await;
                assert_eq!(seen, Ok(oracle.read(&request)), "seed {seed}: {request:?}");
            }
        }
    }
}
