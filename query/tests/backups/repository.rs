use std::fs::{self, File};
use std::time::Duration;

use tokio::time::sleep;

use crate::database::{Database, Place, field};

async fn names(database: &Database, place: &Place) -> Vec<String> {
    let lines = database.run(&format!("LIST SNAPSHOTS IN {place}")).await;
    lines.iter().map(|line| field(line, 0).into()).collect()
}

#[tokio::test(start_paused = true)]
async fn only_new_files_are_sent_and_only_unneeded_ones_are_pruned() {
    let (database, place) = (Database::plain().await, Place::new());
    let save = async |name: &str| {
        sleep(Duration::from_secs(1)).await;
        let line = database.run(&format!("SNAPSHOT k TO {place} NAMED '{name}'")).await.remove(0);
        field(&line, 5).parse::<u64>().unwrap()
    };
    assert!(save("z").await > 0);
    assert_eq!(save("y").await, 0);
    database.run("TRUNCATE t").await;
    database.run("UPDATE t SET v = 'new' WHERE id = 1").await;
    save("x").await;
    database.refuses(&format!("SNAPSHOT k TO {place} NAMED 'x'"), "already has").await;
    assert_eq!(names(&database, &place).await, ["z", "y", "x"]);

    let foreign = ["notes", "files/notes", "snapshots/notes", "locks/notes"];
    foreign.iter().for_each(|name| fs::write(place.0.path().join(name), "mine").unwrap());
    fs::write(place.0.path().join("files/0.quoit-data#1"), "half sent").unwrap();
    assert_eq!(database.run(&format!("PRUNE SNAPSHOTS IN {place} KEEP 2")).await, ["z | 0 | 0"]);
    database.run(&format!("RESTORE TABLE t AS y FROM {place} NAMED 'y'")).await;
    let deleted = database.run(&format!("DROP SNAPSHOT 'y' IN {place}")).await;
    assert_ne!(field(&deleted[0], 1), "0");
    database.run(&format!("RESTORE TABLE t AS x FROM {place}")).await;
    assert_eq!(database.run("SELECT v FROM y").await, ["old", "old"]);
    assert_eq!(database.run("SELECT v FROM x").await, ["new"]);

    database.run(&format!("DROP SNAPSHOT 'x' IN {place}")).await;
    assert_eq!(["files", "snapshots", "locks"].map(|it| place.under(it).len()), [1; 3]);
    assert!(foreign.iter().all(|name| place.0.path().join(name).exists()));
}

#[tokio::test(start_paused = true)]
async fn no_file_goes_that_a_running_or_an_unreadable_snapshot_may_need() {
    let (database, place) = (Database::plain().await, Place::new());
    let (snapshot, prune) =
        (format!("SNAPSHOT k TO {place}"), format!("PRUNE SNAPSHOTS IN {place} KEEP 1"));
    database.run(&format!("{snapshot} NAMED 'a'")).await;
    for (lock, refused, saying) in
        [("saving", &prune, "being saved"), ("pruning", &snapshot, "being deleted")]
    {
        let lock = File::create(place.0.path().join(format!("locks/other.quoit-{lock}"))).unwrap();
        database.refuses(refused, saying).await;
        let lapsed = lock.metadata().unwrap().modified().unwrap() - Duration::from_secs(700);
        lock.set_modified(lapsed).unwrap();
        database.run(refused).await;
    }
    assert!(place.under("locks").is_empty());

    let files = place.under("files");
    place.under("snapshots").iter().for_each(|path| fs::write(path, "rot").unwrap());
    database.refuses(&prune, ".quoit-snapshot is unfit").await;
    database.refuses(&format!("DROP SNAPSHOT 'a' IN {place}"), "its files stay").await;
    assert_eq!(place.under("files"), files);
}

#[tokio::test(start_paused = true)]
async fn a_name_is_never_a_path() {
    let (database, place) = (Database::plain().await, Place::new());
    for name in ["../a", "a/b", "", ".", "a#1", "é", &"a".repeat(129)] {
        database.refuses(&format!("SNAPSHOT TO {place} NAMED '{name}'"), "a snapshot's name").await;
        database
            .refuses(&format!("RESTORE FROM {place} NAMED '{name}'"), "a snapshot's name")
            .await;
        database.refuses(&format!("DROP SNAPSHOT '{name}' IN {place}"), "a snapshot's name").await;
    }
    database.refuses(&format!("PRUNE SNAPSHOTS IN {place} KEEP 0"), "at least one").await;
    database.refuses(&format!("RESTORE TABLE t AS system.t FROM {place}"), "system keyspace").await;
    assert!(place.under("").is_empty());
}
