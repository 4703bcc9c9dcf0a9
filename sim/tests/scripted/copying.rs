//! What a move costs, and what it leaves for anti-entropy and the purge horizon.

use futures::join;
use quoit_metadata::{RingChange, Step};
use quoit_model::Chore;
use quoit_model::Consistency::All;
use quoit_sim::{Layout, script};
use tokio::time::{Instant, sleep};

use crate::SECOND;
use crate::ring::fill;

#[test]
fn joiners_get_their_data_in_files_and_nobody_compares_it() {
    script(Layout::plain(3).with_spares(3), async |cluster| {
        for row in 0..3 {
            fill(cluster, 0, row, All).await;
        }
        // The lists of arrivals let go of these writes, so no joiner can follow from their start.
        sleep(15 * SECOND).await;
        cluster.maintain(0, Chore::Flush).await.unwrap();
        sleep(15 * SECOND).await;
        let totals = || {
            let all = cluster.everyone().into_iter().map(|node| cluster.report(node).activity);
            all.fold([0; 3], |[sweeps, rows, bytes], it| {
                [sweeps + it.sweeps, rows + it.rows_repaired, bytes + it.bytes_moved_in]
            })
        };
        let before = totals();
        let (_, began) = join!(cluster.join(&[3, 4, 5]), async {
            cluster.reach(Step::WriteBoth).await;
            Instant::now()
        });
        cluster.reach(Step::Drop).await;
        assert!(began.elapsed() < SECOND, "{:?}", began.elapsed());
        sleep(30 * SECOND).await;
        let after = totals();
        assert!(after[..2] == before[..2] && after[2] > 0, "{before:?} became {after:?}");
    });
}

#[test]
fn the_purge_horizon_goes_on_once_a_dead_node_is_removed() {
    script(Layout::plain(4), async |cluster| {
        let horizon_after = async |seconds: u32| {
            sleep(seconds * SECOND).await;
            cluster.report(0).healing.horizon
        };
        let node = cluster.wipe(3);
        cluster.gossip();
        let stopped = horizon_after(10).await;
        assert_eq!(horizon_after(80).await, stopped);
        cluster.change_ring(0, RingChange::Remove { node, force: false }).await.unwrap();
        cluster.rest().await.unwrap();
        assert!(horizon_after(15).await > stopped);
    });
}
