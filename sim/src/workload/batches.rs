//! Logged batches, each of which posts an entry to several pages of a ledger or takes it off them.
//! In the end an entry is on all of its pages, or on none.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use quoit_model::Consistency::Quorum;
use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use serde::Deserialize;
use tokio::time::sleep;

use super::fate::Fate;
use super::{GRACE_OF_A_DAY, Session, Workload, require};
use crate::cluster::Cluster;
use crate::history::{Moment, Reach, Span};
use crate::journal::Event;
use crate::layout::{Keyspace, counts_of, pick};

/// A table, and a partition of it.
type Page = (&'static str, u8);

const PAGES: [Page; 5] =
    [("debits", 0), ("debits", 1), ("debits", 2), ("credits", 0), ("credits", 3)];

#[derive(Default)]
pub struct Batches {
    entries: RefCell<Vec<Rc<Entry>>>,
}

#[derive(Default)]
struct Entry {
    number: usize,
    pages: Vec<Page>,
    posting: Fate,
    removal: OnceCell<Fate>,
    /// Of each of its batches, how many copies it asked for, and when.
    sendings: RefCell<Vec<(Reach, Moment)>>,
}

#[derive(Deserialize)]
struct Row {
    entry: usize,
}

impl Batches {
    async fn post(&self, session: Session<'_>, pages: Vec<Page>) -> Result<(), String> {
        let number = self.entries.borrow().len();
        let entry = Rc::new(Entry { number, pages, ..Entry::default() });
        self.entries.borrow_mut().push(entry.clone());
        let insert = |&(table, id): &Page| {
            format!("INSERT INTO {table} (id, entry) VALUES ({id}, {number});")
        };
        send(session, &entry, &entry.posting, insert).await
    }

    async fn remove(&self, session: Session<'_>, entry: &Entry) -> Result<(), String> {
        let delete = |&(table, id): &Page| {
            format!("DELETE FROM {table} WHERE id = {id} AND entry = {};", entry.number)
        };
        send(session, entry, entry.removal.get_or_init(Fate::default), delete).await
    }

    async fn read(
        &self,
        session: Session<'_>,
        page: Page,
    ) -> Result<Option<BTreeSet<usize>>, String> {
        let text = format!("SELECT entry FROM {} WHERE id = {}", page.0, page.1);
        let Some((rows, view)) = session.read::<Row>(text).await? else { return Ok(None) };
        let seen = BTreeSet::from_iter(rows.iter().map(|row| row.entry));
        for entry in self.entries.borrow().iter() {
            let Entry { number, pages, posting, removal, .. } = &**entry;
            let (is_here, removal) = (pages.contains(&page), removal.get());
            let fault = match seen.contains(number) {
                true if !is_here || !posting.is_possible() => "was refused, and is",
                true if removal.is_some_and(|it| view.must_meet(page.1, it)) => "has returned",
                false
                    if is_here
                        && view.must_meet(page.1, posting)
                        && !removal.is_some_and(Fate::is_possible) =>
                {
                    "was lost"
                }
                _ => continue,
            };
            return Err(format!("entry {number} {fault} in {page:?}"));
        }
        Ok(Some(seen))
    }

    /// Fails if some entry is on only a part of its pages.
    fn judge(&self, cluster: &Cluster, ledger: &Ledger) -> Result<(), String> {
        let mut history = cluster.history.lock();
        let ended = history.now();
        // A batch that asked for one copy may lose a part with a disk, even if it is replayed later.
        let is_frail = |entry: &Entry| {
            let partitions = Vec::from_iter(entry.pages.iter().map(|page| page.1));
            entry.sendings.borrow().iter().any(|&(reach, began)| {
                history.copies.may_be_gone(
                    (Keyspace::Cql, &partitions),
                    reach,
                    Span { began, ended },
                )
            })
        };
        for entry in self.entries.borrow().iter().filter(|it| !is_frail(it)) {
            let Entry { number, pages, .. } = &**entry;
            let found = Vec::from_iter(pages.iter().filter(|it| ledger[*it].contains(number)));
            require(found.is_empty() || found.len() == pages.len(), || {
                format!("a batch is not whole: entry {number} of {pages:?} is only in {found:?}")
            })?;
        }
        Ok(())
    }
}

type Ledger = BTreeMap<Page, BTreeSet<usize>>;

async fn send(
    session: Session<'_>,
    entry: &Entry,
    fate: &Fate,
    statement: impl Fn(&Page) -> String,
) -> Result<(), String> {
    let (session, timestamp) = (session.counting_hints(), session.cluster.timestamp());
    entry.sendings.borrow_mut().push((session.write_reach(), session.now()));
    let statements = String::from_iter(entry.pages.iter().map(statement));
    let text = format!("BEGIN BATCH USING TIMESTAMP {timestamp} {statements} APPLY BATCH");
    if session.write(text, fate).await? {
        session.count(Event::BatchAcknowledged);
    } else if fate.is_possible() {
        session.count(Event::BatchInDoubt);
    }
    Ok(())
}

#[async_trait(?Send)]
impl Workload for Batches {
    fn schema(&self) -> Vec<String> {
        let columns = "id tinyint, entry int, PRIMARY KEY (id, entry)";
        let create = |table| format!("CREATE TABLE {table} ({columns}) WITH {GRACE_OF_A_DAY}");
        ["debits", "credits"].map(create).into()
    }

    async fn step(&self, session: Session<'_>, random: &mut SmallRng) -> Result<(), String> {
        let earlier = self.entries.borrow().choose(random).cloned();
        match (random.random_range(0..6), earlier.filter(|it| it.removal.get().is_none())) {
            (0, _) => self.read(session, pick(random, &PAGES)).await.map(drop),
            (1..3, Some(entry)) => self.remove(session, &entry).await,
            _ => {
                let count = random.random_range(2..=3);
                self.post(session, PAGES.sample(random, count).copied().collect()).await
            }
        }
    }

    async fn audit(&self, cluster: &Cluster) -> Result<(), String> {
        let mut ledger = Ledger::new();
        for page in PAGES {
            let look = async |session| self.read(session, page).await;
            ledger.insert(page, Session::on_each_replica(cluster, page, look).await?);
        }
        self.judge(cluster, &ledger)
    }

    /// A coordinator dies amid some batches, with its last messages, and stays dead.
    async fn provoke(&self, cluster: &Cluster, random: &mut SmallRng) -> Result<(), String> {
        let state = cluster.state();
        let keyspace = &state.schema.keyspaces[&Keyspace::Cql.name()];
        // With fewer, or with hints that count, it may take the only copy of some write with it.
        if counts_of(&keyspace.replication).iter().sum::<usize>() < 3 || keyspace.sloppy_quorum {
            return Ok(());
        }
        let (node, life) = (pick(random, &cluster.everyone()), random.random_range(4..14));
        let post = |start| async move {
            sleep(Duration::from_millis(start)).await;
            self.post(Session::new(cluster, node, Quorum), PAGES.into()).await
        };
        let death = async {
            sleep(Duration::from_millis(life)).await;
            cluster.isolate(&[node]);
            cluster.crash(&[node]);
            cluster.gossip();
        };
        futures::join!(futures::future::try_join_all((0..4).map(post)), death).0?;
        cluster.journal.count(Event::BatchCoordinatorStaysDead);
        let verdict = cluster.eventually(async || self.audit(cluster).await).await;
        cluster.rejoin(&[node]);
        cluster.restart(&[node]).await;
        verdict.map_err(|fault| format!("while node{node} stays dead, {fault}"))
    }
}
