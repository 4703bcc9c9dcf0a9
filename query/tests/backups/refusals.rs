use std::fs;
use std::time::Duration;

use quoit_metadata::{AsideChange, Restore, RingChange};
use quoit_model::Consistency::One;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::time::sleep;
use uuid::Uuid;
use xxhash_rust::xxh3::xxh3_64;

use crate::cluster::{Cluster, Setup};
use crate::database::{Database, Place, field};
use crate::round_trip::{QUERIES, three_that_disagree};

#[tokio::test(start_paused = true)]
async fn any_damaged_or_missing_file_is_named_and_nothing_changes() {
    let (database, place) = (Database::plain().await, Place::new());
    database.only_on(2, "UPDATE t SET v = 'old' WHERE id = 3").await;
    database.run(&format!("SNAPSHOT k TO {place} NAMED 'only'")).await;
    database.run("UPDATE t SET v = 'new' WHERE id IN (1, 2, 3)").await;
    let (restore, trees) = (format!("RESTORE FROM {place} OVERWRITE"), database.trees());
    let paths = [place.under("files"), place.under("snapshots")].concat();
    assert_eq!(paths.len(), 3);
    for path in paths {
        let (sound, name) = (fs::read(&path).unwrap(), path.file_name().unwrap().to_str().unwrap());
        let mut flipped = sound.clone();
        flipped[sound.len() / 2] ^= 1;
        for bytes in [&flipped[..], &sound[..sound.len() - 1], &[]] {
            fs::write(&path, bytes).unwrap();
            database.refuses(&restore, name).await;
        }
        fs::remove_file(&path).unwrap();
        database
            .refuses(&restore, if name.starts_with("only") { "no snapshot" } else { name })
            .await;
        fs::write(&path, sound).unwrap();
    }
    assert_eq!(database.run("SELECT v FROM t").await, ["new"; 3]);
    assert!(database.run("LIST DROPPED TABLES").await.is_empty());
    sleep(Duration::from_secs(5)).await;
    assert_eq!(database.trees(), trees);

    database.refuses(&format!("RESTORE FROM {place}"), "table k.t already exists").await;
    database.run(&restore).await;
    assert_eq!(database.run("SELECT v FROM t").await, ["old"; 3]);
    database.run("UNDROP TABLE t AS overwritten").await;
    assert_eq!(database.run("SELECT v FROM overwritten").await, ["new"; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_rotten_table_is_not_saved() {
    let (database, place) = (Database::plain().await, Place::new());
    database.run("FLUSH k").await;
    let file = database.cluster.replicas[1].storage().files().remove(0);
    database.cluster.machines[1].disk.rot(file.path(), 20);
    database.refuses(&format!("SNAPSHOT k TO {place}"), "is damaged").await;
    assert!(place.under("snapshots").is_empty() && place.under("locks").is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_snapshot_without_a_node_must_be_asked_for_and_says_what_it_holds() {
    let (database, place) = (Database::plain().await, Place::new());
    let (plain, lenient) =
        (format!("SNAPSHOT k TO {place}"), format!("SNAPSHOT k TO {place} ALLOW MISSING NODES"));
    for (down, holds) in [(&[2][..], "writes at QUORUM"), (&[1, 2], "some writes")] {
        database.cluster.mark_down(down);
        database.refuses(&plain, "node2").await;
        assert_eq!(field(&database.at(0, One, &lenient).await[0], 6), holds);
        sleep(Duration::from_secs(1)).await;
    }
    let restore = format!("RESTORE TABLE t AS copy FROM {place}");
    database.refuses(&restore, "is down").await;
    database.cluster.mark_down(&[]);
    let restored = database.attempt(0, One, &restore).await.unwrap();
    assert!(restored.warnings()[0].contains("holds some writes"));

    database.run("CREATE KEYSPACE one WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}").await;
    database.run("CREATE TABLE one.t (id int PRIMARY KEY)").await;
    database.cluster.mark_down(&[2]);
    database
        .refuses(&format!("SNAPSHOT one TO {place} ALLOW MISSING NODES"), "no replica at all")
        .await;
}

#[tokio::test(start_paused = true)]
async fn a_keyspace_of_a_datacentre_that_is_not_here_must_be_made_first() {
    let setup = Setup { has_datacenters: true, ..Setup::default() };
    let (old, place) = (Database::of(Cluster::start_with(6, 0, setup).await), Place::new());
    let create = "CREATE KEYSPACE k WITH replication = {'class': 'NetworkTopologyStrategy', ";
    old.run(&format!("{create} 'datacenter2': 1}}")).await;
    old.run("CREATE TABLE t (id int PRIMARY KEY)").await;
    old.run("INSERT INTO t (id) VALUES (1)").await;
    old.run(&format!("SNAPSHOT k TO {place}")).await;

    let (new, restore) = (Database::empty(1, 1).await, format!("RESTORE k FROM {place}"));
    new.refuses(&restore, "datacentre datacenter2").await;
    new.run(&format!("{create} 'datacenter1': 1}}")).await;
    new.run(&restore).await;
    assert_eq!(new.run("SELECT id FROM t").await, ["1"]);
}

#[tokio::test(start_paused = true)]
async fn a_restore_whose_node_dies_holds_up_moves_only_until_it_is_given_up() {
    let database = Database::plain().await;
    let (metadata, driver) = (database.cluster.nodes[0].metadata(), database.cluster.id(2));
    database.cluster.machines[2].set_frozen(true);
    database.cluster.mark_down(&[2]);
    sleep(Duration::from_secs(10)).await;
    let (id, keyspaces) = (Uuid::max(), vec![metadata.state().schema.keyspaces["k"].clone()]);
    let restore =
        Restore { id, driver, keyspaces, sources: [].into(), is_undrop: false, overwrite: true };
    metadata.change_aside(AsideChange::BeginRestore(restore)).await.unwrap();
    metadata.change_ring(RingChange::Weight(driver, 2.0)).await.unwrap();
    assert!(metadata.begin_move().await.unwrap_err().to_string().contains("a restore is running"));

    sleep(Duration::from_secs(90)).await;
    metadata.change_aside(AsideChange::FinishRestore(id)).await.unwrap_err();
    assert_eq!(metadata.state().stored().count(), metadata.state().policies().len());
    metadata.begin_move().await.unwrap();
}

/// The checksum is made right again, so that the bytes reach what is behind it.
#[tokio::test(start_paused = true)]
async fn a_manifest_of_any_contents_is_restored_or_refused() {
    let (database, place) = (three_that_disagree().await, Place::new());
    database.run(&format!("SNAPSHOT k TO {place}")).await;
    let (new, path) = (Database::empty(1, 1).await, place.under("snapshots").remove(0));
    let (sound, mut random, mut restored) = (fs::read(&path).unwrap(), StdRng::seed_from_u64(0), 0);
    for _ in 0..150 {
        let mut body = sound[20..].to_vec();
        let at = random.random_range(0..body.len());
        body[at] = [0, 1, 255, body[at] ^ 1, random.random()][random.random_range(0..5)];
        fs::write(&path, [&sound[..12], &xxh3_64(&body).to_le_bytes(), &body].concat()).unwrap();
        if new.attempt(0, One, &format!("RESTORE FROM {place} OVERWRITE")).await.is_ok() {
            restored += 1;
            for query in QUERIES {
                _ = new.attempt(0, One, query).await;
            }
        }
        _ = new.attempt(0, One, "DROP KEYSPACE k").await;
        assert_eq!(new.cluster.machines[0].panic(), None, "at {at}");
    }
    assert!((1..150).contains(&restored));
}
