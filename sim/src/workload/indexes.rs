//! Rows that keep changing colour, and are looked up by it through three indexes.
//!
//! Each write gives all three indexed columns the same colour, so one model serves them all. Two of
//! the indexes are created, dropped and created again while the table is in use.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use async_trait::async_trait;
use quoit_model::Consistency::{All, One};
use rand::RngExt;
use rand::rngs::SmallRng;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::fate::{Fate, View};
use super::{GRACE_OF_A_DAY, Session, Workload, require};
use crate::cluster::Cluster;
use crate::cql::Setback;
use crate::journal::Event;
use crate::layout::pick;

const PARTITIONS: u8 = 4;
const ROWS: u8 = 3;
const COLOURS: u8 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Index {
    /// The one that is there from the start.
    Plain,
    Elements,
    Ranges,
}

impl Index {
    fn create(self) -> String {
        let target = match self {
            Self::Plain => "(colour)",
            Self::Elements => "(tags)",
            Self::Ranges => "(shade) USING 'sai'",
        };
        format!("CREATE INDEX IF NOT EXISTS by_{self:?} ON things {target}")
    }

    fn lookup(self, colour: u8) -> String {
        let condition = match self {
            Self::Plain => format!("colour = {colour}"),
            Self::Elements => format!("tags CONTAINS {colour}"),
            Self::Ranges => format!("shade >= {colour}0 AND shade <= {colour}9"),
        };
        format!("SELECT id, n FROM things WHERE {condition}")
    }
}

#[derive(Default)]
pub struct Indexes {
    /// In the order of their timestamps.
    writes: RefCell<BTreeMap<Place, Vec<Rc<Write>>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
struct Place {
    id: u8,
    n: u8,
}

struct Write {
    /// None for a delete.
    colour: Option<u8>,
    fate: Fate,
}

#[derive(Deserialize)]
struct Scanned {
    #[serde(flatten)]
    place: Place,
    colour: Option<u8>,
    tags: Option<Vec<u8>>,
    shade: Option<u8>,
}

impl Scanned {
    fn has(&self, index: Index, colour: u8) -> bool {
        match index {
            Index::Plain => self.colour == Some(colour),
            Index::Elements => self.tags.iter().flatten().any(|&tag| tag == colour),
            Index::Ranges => self.shade.is_some_and(|shade| shade / 10 == colour),
        }
    }
}

impl Indexes {
    async fn write(&self, session: Session<'_>, random: &mut SmallRng) -> Result<(), String> {
        let (id, n) = (random.random_range(0..PARTITIONS), random.random_range(0..ROWS));
        let colour = random.random_ratio(4, 5).then(|| random.random_range(0..COLOURS));
        let using = format!("USING TIMESTAMP {}", session.cluster.timestamp());
        let change = match colour {
            Some(it) => {
                let shade = it * 10 + random.random_range(0..10);
                format!("UPDATE things {using} SET colour = {it}, tags = {{{it}}}, shade = {shade}")
            }
            None => format!("DELETE FROM things {using}"),
        };
        let write = Rc::new(Write { colour, fate: Fate::default() });
        self.writes.borrow_mut().entry(Place { id, n }).or_default().push(write.clone());
        let text = format!("{change} WHERE id = {id} AND n = {n}");
        session.counting_hints().write(text, &write.fate).await.map(drop)
    }

    async fn look_up(
        &self,
        session: Session<'_>,
        index: Index,
        colour: u8,
    ) -> Result<Result<BTreeSet<Place>, Setback>, String> {
        let (text, outset) = (index.lookup(colour), session.outset());
        let rows =
            match session.cluster.execute(session.node, session.statement(text.clone())).await {
                Ok(rows) => rows,
                Err(Setback::Internal(why)) => return Err(format!("`{text}`: {why}")),
                // The index may not be there, or not be complete.
                Err(setback) => return Ok(Err(setback)),
            };
        let found = BTreeSet::from_iter(rows.iter().copied());
        require(found.len() == rows.len(), || format!("`{text}` repeats a row: {rows:?}"))?;
        self.judge(colour, &found, &session.view(outset))
            .map_err(|fault| format!("`{text}` {fault}"))?;
        Ok(Ok(found))
    }

    fn judge(&self, colour: u8, found: &BTreeSet<Place>, view: &View) -> Result<(), String> {
        for (place, writes) in self.writes.borrow().iter() {
            let floor = writes.iter().rposition(|it| view.must_meet(place.id, &it.fate));
            let recent = || writes[floor.unwrap_or(0)..].iter().filter(|it| it.fate.is_possible());
            if found.contains(place) {
                let may_match = recent().any(|it| it.colour == Some(colour));
                require(may_match, || format!("finds {place:?}, which does not match"))?;
            } else if floor.is_some() {
                // Rot may take a set's new element, and leave the deletion of the old.
                let may_differ = recent().any(|it| it.colour != Some(colour))
                    || (view.has_rot() && recent().count() > 1);
                require(may_differ, || format!("misses {place:?}"))?;
            }
        }
        Ok(())
    }
}

/// Its outcome is of no account, as lookups show what came of it.
async fn alter(session: Session<'_>, text: String) -> bool {
    session.cluster.execute::<IgnoredAny>(session.node, session.statement(text)).await.is_ok()
}

#[async_trait(?Send)]
impl Workload for Indexes {
    fn schema(&self) -> Vec<String> {
        let columns =
            "id tinyint, n int, colour int, tags set<int>, shade int, PRIMARY KEY (id, n)";
        vec![
            format!("CREATE TABLE things ({columns}) WITH {GRACE_OF_A_DAY}"),
            Index::Plain.create(),
        ]
    }

    async fn step(&self, session: Session<'_>, random: &mut SmallRng) -> Result<(), String> {
        let later = pick(random, &[Index::Elements, Index::Ranges]);
        match random.random_range(0..100) {
            0 => _ = alter(session, format!("DROP INDEX IF EXISTS by_{later:?}")).await,
            1..7 => _ = alter(session, later.create()).await,
            7..45 => {
                let index = pick(random, &[Index::Plain, later, later]);
                if self.look_up(session, index, random.random_range(0..COLOURS)).await?.is_ok() {
                    let is_new = index == later;
                    session.count(if is_new {
                        Event::LookupByNewIndex
                    } else {
                        Event::LookupByIndex
                    });
                }
            }
            _ => self.write(session, random).await?,
        }
        Ok(())
    }

    /// A lookup at ONE uses its coordinator's own index wherever that is a replica.
    async fn audit(&self, cluster: &Cluster) -> Result<(), String> {
        let scanner = Session::auditor(cluster, cluster.everyone()[0], All);
        let scan = scanner.read::<Scanned>("SELECT * FROM things".into()).await?;
        let (rows, _) = scan.ok_or("things cannot be scanned")?;
        for index in [Index::Plain, Index::Elements, Index::Ranges] {
            for (node, colour) in cluster
                .everyone()
                .into_iter()
                .flat_map(|node| (0..COLOURS).map(move |it| (node, it)))
            {
                let found = match self
                    .look_up(Session::auditor(cluster, node, One), index, colour)
                    .await?
                {
                    Ok(found) => found,
                    Err(setback) => {
                        alter(scanner, index.create()).await;
                        return Err(format!("node{node} cannot use {index:?}: {setback}"));
                    }
                };
                let due = rows.iter().filter(|row| row.has(index, colour)).map(|row| row.place);
                let due = BTreeSet::from_iter(due);
                require(found == due, || {
                    format!(
                        "on node{node}, {index:?} has {found:?} for {colour}, and a scan {due:?}"
                    )
                })?;
            }
        }
        Ok(())
    }
}
