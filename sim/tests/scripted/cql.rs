//! What the tests that speak CQL have in common.

use quoit_model::Chore;
use quoit_model::Consistency::{self, One};
use quoit_sim::{Cluster, Event, Setback, Statement};
use quoit_transport::Service;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use tokio::time::{Instant, sleep, sleep_until};

use crate::{NEVER, SECOND};

#[derive(Deserialize)]
struct Row<T> {
    it: T,
}

pub async fn write(
    cluster: &Cluster,
    through: usize,
    level: Consistency,
    text: &str,
) -> Result<(), Setback> {
    cluster.execute::<IgnoredAny>(through, Statement::new(text, level)).await.map(drop)
}

/// Of each row, the column that is selected `AS it`.
pub async fn select<T: DeserializeOwned>(
    cluster: &Cluster,
    through: usize,
    level: Consistency,
    text: &str,
) -> Vec<T> {
    let rows = cluster.execute::<Row<T>>(through, Statement::new(text, level)).await.unwrap();
    rows.into_iter().map(|row| row.it).collect()
}

/// As [`select`], from what one replica holds itself.
pub async fn held<T: DeserializeOwned>(cluster: &Cluster, node: usize, text: &str) -> Vec<T> {
    cluster.alone(node, select(cluster, node, One, text)).await
}

/// Node 0 acknowledges the `first` write, loses it to rot, is mended by replicas that have not yet
/// got it, and applies the `second`. Only then does the first reach the others. It needs a layout
/// with no room for hints.
pub async fn write_around_a_lost_block(cluster: &Cluster, first: &str, second: &str) {
    let (author, delay) = (cluster.id(0), 12 * SECOND);
    cluster.intercept(move |it| match it.service {
        Service::Data if it.from == author => Some(delay),
        Service::Healing => Some(NEVER),
        _ => None,
    });
    write(cluster, 0, One, first).await.unwrap();
    let arrival = Instant::now() + delay;
    cluster.maintain_one(0, Chore::Flush).await.unwrap();
    let actor = cluster.actor(0).await.unwrap();
    // The restart empties its caches. After a crash it would take a new actor in any case.
    cluster.stop(0).await;
    cluster.rot_newest(0);
    cluster.intercept(|_| None);
    cluster.restart(&[0]).await;
    assert_eq!(cluster.actor(0).await, Some(actor));
    cluster.maintain_one(0, Chore::Verify).await.unwrap_err();
    sleep(8 * SECOND).await;
    assert_eq!(cluster.tally().of(Event::RangeMended), 1);

    write(cluster, 0, Consistency::All, second).await.unwrap();
    assert!(Instant::now() < arrival);
    sleep_until(arrival + 10 * SECOND).await;
}

pub async fn lose_actor_file(cluster: &Cluster, node: usize) {
    cluster.crash(&[node]);
    cluster.destroy_actor(node);
    cluster.restart(&[node]).await;
    assert!(cluster.tally().of(Event::ActorFileDestroyed) > 0);
}
