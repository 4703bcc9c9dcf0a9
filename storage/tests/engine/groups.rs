//! How writes share their syncs.

use futures::future::join_all;
use tokio::time::Instant;

use super::rows::*;
use super::*;

const ROOMY: Config = Config { memtable_bytes: 8 << 20, ..TINY };

#[tokio::test(start_paused = true)]
async fn a_lone_writer_never_waits() {
    let machine = new_machine(0);
    let (storage, started) = (open_with(&machine, ROOMY).unwrap(), Instant::now());
    write_rows(&storage, 0..20).await;
    assert_eq!(started.elapsed(), Duration::ZERO);
}

#[tokio::test(start_paused = true)]
async fn clients_that_come_back_one_by_one_share_a_sync_and_wait_no_longer() {
    const ROUNDS: u32 = 40;
    let machine = new_machine(0);
    let (storage, started) = (&open_with(&machine, ROOMY).unwrap(), Instant::now());
    let client = |number: u32| async move {
        for round in 0..ROUNDS {
            write(storage, &row(TABLE, round * 7 + number)).await.unwrap();
            for _ in 0..number * 10 {
                tokio::task::yield_now().await;
            }
        }
    };
    join_all((0..7).map(client)).await;
    // A group is a write and a sync. The rest start the log and make it grow.
    assert!(machine.disk.changes() < 4 * u64::from(ROUNDS), "{}", machine.disk.changes());
    assert_eq!(started.elapsed(), Duration::ZERO);
}

#[tokio::test(start_paused = true)]
async fn a_sync_of_nothing_new_leaves_the_disk_alone() {
    let machine = new_machine(0);
    let storage = open_with(&machine, ROOMY).unwrap();
    write_rows(&storage, 0..1).await;
    settle().await;
    let before = machine.disk.changes();
    storage.sync().await.unwrap();
    settle().await;
    assert_eq!(machine.disk.changes(), before);
}
