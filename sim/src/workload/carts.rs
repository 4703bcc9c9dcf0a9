//! Shopping carts, changed by read, merge and write, and emptied by deletes.
//!
//! The model has no clocks: it keeps each write's whole set of ancestors. A cart's siblings are the
//! writes that are the ancestor of no other.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use serde::Deserialize;
use tokio::time::sleep;

use super::fate::{Fate, View};
use super::{Session, Workload, require};
use crate::cluster::Cluster;
use crate::journal::Event;
use crate::layout::pick;

const CARTS: u8 = 3;

/// Writes are numbered from 0 in each cart. One that is no delete adds its number as an item, which
/// is therefore the greatest in its value.
type Numbers = BTreeSet<usize>;

#[derive(Default)]
pub struct Carts {
    is_causal: bool,
    carts: [RefCell<Cart>; CARTS as usize],
}

#[derive(Default)]
struct Cart {
    writes: Vec<Rc<Write>>,
    /// A client may sit on one of these for days.
    readings: Vec<Reading>,
}

struct Write {
    is_delete: bool,
    /// Those that it writes, or takes away.
    items: Numbers,
    ancestors: Numbers,
    fate: Fate,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
struct Reading {
    siblings: Option<Vec<Numbers>>,
    /// In place of the siblings, when the last write wins.
    items: Option<Numbers>,
    context: Option<String>,
}

impl Reading {
    fn values(&self) -> impl Iterator<Item = &Numbers> {
        self.siblings.iter().flatten().chain(&self.items)
    }

    fn merged(&self) -> Numbers {
        self.values().flatten().copied().collect()
    }

    fn writes(&self) -> Vec<usize> {
        self.values().filter_map(|items| items.last().copied()).collect()
    }
}

impl Cart {
    fn begin(&mut self, reading: &Reading, is_delete: bool) -> Rc<Write> {
        let (mut items, parents) = (reading.merged(), reading.writes());
        items.extend((!is_delete).then_some(self.writes.len()));
        let elders = parents.iter().flat_map(|&parent| &self.writes[parent].ancestors);
        let ancestors = elders.chain(&parents).copied().collect();
        let write = Rc::new(Write { is_delete, items, ancestors, fate: Fate::default() });
        self.writes.push(write.clone());
        write
    }

    fn judge(&self, id: u8, reading: &Reading, view: &View) -> Result<(), String> {
        for items in reading.values() {
            let write = items.last().and_then(|&number| self.writes.get(number));
            let is_known = write
                .is_some_and(|it| !it.is_delete && it.items == *items && it.fate.is_possible());
            require(is_known, || format!("{items:?} was refused, or never written"))?;
        }
        let (seen, merged) = (reading.writes(), reading.merged());
        let siblings = || seen.iter().map(|&number| &self.writes[number]);
        let deletes = || self.writes.iter().filter(|it| it.is_delete && it.fate.is_possible());
        let due = || self.writes.iter().enumerate().filter(|(_, it)| view.must_meet(id, &it.fate));

        for (number, _) in due().filter(|(_, it)| !it.is_delete) {
            let is_kept =
                merged.contains(&number) || deletes().any(|it| it.items.contains(&number));
            require(is_kept, || format!("item {number} was lost"))?;
            let is_replaced = siblings().chain(deletes()).any(|it| it.ancestors.contains(&number));
            require(is_replaced || seen.contains(&number), || {
                format!("write {number} is no sibling, though nothing that saw it replaced it")
            })?;
        }
        if reading.siblings.is_some() {
            require(Numbers::from_iter(seen.clone()).len() == seen.len(), || {
                "a write is its own sibling".into()
            })?;
            let mut heirs = siblings().chain(due().map(|(_, write)| write));
            let stale = heirs.find_map(|heir| seen.iter().find(|it| heir.ancestors.contains(it)));
            stale.map_or(Ok(()), |it| Err(format!("write {it} outlives one that replaced it")))?;
        }
        siblings().for_each(|write| view.shows(&write.fate));
        Ok(())
    }
}

impl Carts {
    pub fn causal() -> Self {
        Self { is_causal: true, ..Self::default() }
    }

    async fn read(&self, session: Session<'_>, id: u8) -> Result<Option<Reading>, String> {
        let columns = match self.is_causal {
            true => "siblings(items) AS siblings, context() AS context",
            false => "items",
        };
        let text = format!("SELECT {columns} FROM carts WHERE id = {id}");
        let Some((mut rows, view)) = session.read::<Reading>(text).await? else { return Ok(None) };
        let reading = rows.pop().unwrap_or_default();
        let verdict = self.carts[usize::from(id)].borrow().judge(id, &reading, &view);
        verdict.map_err(|fault| format!("{fault}, in cart {id}: {reading:?}"))?;
        Ok(Some(reading))
    }

    /// What a client that has just read a cart goes by.
    fn recall(&self, id: u8, fresh: Reading, random: &mut SmallRng) -> (Reading, Option<Event>) {
        let readings = &mut self.carts[usize::from(id)].borrow_mut().readings;
        readings.push(fresh.clone());
        match readings.choose(random).filter(|old| **old != fresh && random.random_ratio(1, 6)) {
            Some(old) => (old.clone(), Some(Event::CartChangedByOldContext)),
            None => {
                (fresh.clone(), (fresh.writes().len() > 1).then_some(Event::CartSiblingsMerged))
            }
        }
    }
}

#[async_trait(?Send)]
impl Workload for Carts {
    fn schema(&self) -> Vec<String> {
        let causal = if self.is_causal { "AND conflict_resolution = 'causal'" } else { "" };
        vec![format!(
            "CREATE TABLE carts (id tinyint PRIMARY KEY, items frozen<set<int>>) \
             WITH gc_grace_seconds = 3600 {causal}"
        )]
    }

    async fn step(&self, session: Session<'_>, random: &mut SmallRng) -> Result<(), String> {
        let id = random.random_range(0..CARTS);
        let Some(fresh) = self.read(session, id).await? else { return Ok(()) };
        let (reading, occasion) = self.recall(id, fresh, random);
        sleep(Duration::from_millis(pick(random, &[0, 10, 200]))).await;

        let is_delete = reading.context.is_some() && random.random_ratio(1, 4);
        let write = self.carts[usize::from(id)].borrow_mut().begin(&reading, is_delete);
        let using = reading.context.map(|it| format!("USING CONTEXT {it}")).unwrap_or_default();
        let items = &write.items;
        let text = match (is_delete, random.random_ratio(2, 3)) {
            (true, true) => format!("DELETE FROM carts {using} WHERE id = {id}"),
            (true, false) => format!("DELETE items FROM carts {using} WHERE id = {id}"),
            (false, true) => format!("UPDATE carts {using} SET items = {items:?} WHERE id = {id}"),
            (false, false) => {
                format!("INSERT INTO carts (id, items) VALUES ({id}, {items:?}) {using}")
            }
        };
        if session.write(text, &write.fate).await? {
            session.count(if is_delete { Event::CartDeleted } else { Event::CartItemAdded });
            occasion.into_iter().for_each(|event| session.count(event));
        }
        Ok(())
    }

    async fn audit(&self, cluster: &Cluster) -> Result<(), String> {
        for id in 0..CARTS {
            // A replica that has purged a delete has no context left to show.
            let values = async |session| {
                Ok(self.read(session, id).await?.map(|it| Vec::from_iter(it.values().cloned())))
            };
            Session::on_each_replica(cluster, ("carts", id), values).await?;
        }
        Ok(())
    }
}
