//! Two column families, written at chosen timestamps, deleted up to one, and regrouped meanwhile.
//!
//! The model is a list of every write. A qualifier shows the newest versions that no delete covers,
//! as far as its family keeps them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use async_trait::async_trait;
use rand::RngExt;
use rand::rngs::SmallRng;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::fate::{Fate, View};
use super::{GRACE_OF_A_DAY, Session, Workload, require};
use crate::cluster::Cluster;
use crate::journal::Event;
use crate::layout::pick;

const ROWS: u8 = 2;
const QUALIFIERS: [char; 2] = ['a', 'b'];
const FAMILIES: [Family; 2] = [
    Family { name: "pages", max_versions: 2, max_days: None },
    Family { name: "links", max_versions: 5, max_days: Some(1) },
];
const SECOND: i64 = 1_000_000;
const DAY: i64 = 86_400 * SECOND;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Family {
    name: &'static str,
    max_versions: usize,
    max_days: Option<i64>,
}

impl Family {
    fn options(self, files: &str) -> String {
        let age = self.max_days.map(|days| format!(", 'max_age': '{days}d'")).unwrap_or_default();
        format!("FAMILY {} = {{'max_versions': {}{age}{files}}}", self.name, self.max_versions)
    }

    fn is_too_old(self, timestamp: i64, now: i64) -> bool {
        self.max_days.is_some_and(|days| timestamp + days * DAY <= now)
    }
}

/// A timestamp and a value.
type Version = (i64, usize);

#[derive(Default)]
pub struct Families([RefCell<Vec<Rc<Write>>>; ROWS as usize]);

struct Write {
    /// A delete may be of all of them.
    family: Option<Family>,
    qualifier: Option<char>,
    timestamp: i64,
    /// None for a delete.
    value: Option<usize>,
    fate: Fate,
}

/// What one read shows of one qualifier.
struct Sighting<'a> {
    family: Family,
    qualifier: char,
    versions: &'a [Version],
    /// The most that it could have shown.
    limit: usize,
    /// No clock that had a say in it was outside these times.
    clocks: [i64; 2],
}

#[derive(Deserialize)]
struct Row<T> {
    found: Option<T>,
}

impl Sighting<'_> {
    fn judge(&self, id: u8, writes: &[Rc<Write>], view: &View) -> Result<(), String> {
        let Self { family, qualifier, versions, limit, clocks: [earliest, latest] } = *self;
        let applies = |it: &&Rc<Write>| {
            it.family.is_none_or(|it| it == family) && it.qualifier.is_none_or(|it| it == qualifier)
        };
        let possible = || writes.iter().filter(applies).filter(|it| it.fate.is_possible());
        let deletes = |timestamp| {
            possible().filter(move |it| it.value.is_none() && it.timestamp >= timestamp)
        };

        require(versions.len() <= limit, || "it has too many versions".into())?;
        require(versions.is_sorted_by(|a, b| a.0 > b.0), || "it is out of order".into())?;
        for write in possible().filter(|it| it.value.is_some() && view.must_meet(id, &it.fate)) {
            let time = write.timestamp;
            let is_explained = versions.iter().any(|version| version.0 == time)
                || versions.get(limit - 1).is_some_and(|oldest| oldest.0 > time)
                || deletes(time).next().is_some()
                || family.is_too_old(time, latest);
            require(is_explained, || format!("the version of {time} was lost"))?;
        }
        for &(time, value) in versions {
            let write = possible().find(|it| (it.timestamp, it.value) == (time, Some(value)));
            let write =
                write.ok_or(format!("the version of {time} was refused, or never written"))?;
            let is_gone = deletes(time).any(|it| view.must_meet(id, &it.fate))
                || family.is_too_old(time, earliest);
            require(!is_gone, || format!("the version of {time} should be gone"))?;
            view.shows(&write.fate);
        }
        Ok(())
    }
}

impl Families {
    /// Reads the newest few versions of one qualifier, or else the whole family.
    async fn read(
        &self,
        session: Session<'_>,
        (id, family): (u8, Family),
        focus: Option<(char, usize)>,
    ) -> Result<Option<BTreeMap<char, Vec<Version>>>, String> {
        let select = |what| {
            format!("SELECT versions({}{what}) AS found FROM web WHERE id = {id}", family.name)
        };
        let earliest = session.cluster.timestamp() - DAY;
        let answer = match focus {
            Some((qualifier, count)) => {
                let answer = session.read(select(format!("['{qualifier}'], {count}"))).await?;
                answer.map(|(rows, view)| (BTreeMap::from([(qualifier, only(rows))]), view))
            }
            None => {
                session.read(select(String::new())).await?.map(|(rows, view)| (only(rows), view))
            }
        };
        let Some((found, view)) = answer else { return Ok(None) };
        let clocks = [earliest, session.cluster.timestamp() + SECOND];
        for qualifier in QUALIFIERS.into_iter().filter(|it| focus.is_none_or(|own| own.0 == *it)) {
            let versions = found.get(&qualifier).map_or(&[][..], |it: &Vec<_>| it);
            let limit = focus.map_or(usize::MAX, |it| it.1).min(family.max_versions);
            Sighting { family, qualifier, versions, limit, clocks }
                .judge(id, &self.0[usize::from(id)].borrow(), &view)
                .map_err(|fault| {
                    format!("{fault}, in {}['{qualifier}'] of {id}: {versions:?}", family.name)
                })?;
            if versions.len() == family.max_versions {
                session.count(Event::VersionsReadToTheLimit);
            }
        }
        Ok(Some(found))
    }

    /// A version is never written under a delete, which might have been purged by then.
    fn begin(&self, id: u8, now: i64, random: &mut SmallRng) -> Option<Rc<Write>> {
        let mut writes = self.0[usize::from(id)].borrow_mut();
        let (family, qualifier) = (Some(pick(random, &FAMILIES)), Some(pick(random, &QUALIFIERS)));
        let (family, qualifier, value) = match random.random_range(0..30) {
            0 => (None, None, None),
            1 => (family, None, None),
            2..5 => (family, qualifier, None),
            _ => (family, qualifier, Some(writes.len())),
        };
        let deleted = writes.iter().filter(|it| it.value.is_none()).map(|it| it.timestamp + 1);
        let timestamp = random.random_range(deleted.fold(now - 3 * SECOND, i64::max)..=now);
        let is_unique = writes.iter().all(|it| it.timestamp != timestamp);
        let write = Write { family, qualifier, timestamp, value, fate: Fate::default() };
        is_unique.then(|| Rc::new(write)).inspect(|write| writes.push(write.clone()))
    }

    async fn write(&self, session: Session<'_>, id: u8, write: &Write) -> Result<(), String> {
        let family = write.family.map_or("", |it| it.name);
        let qualifier = write.qualifier.map(|it| format!("['{it}']")).unwrap_or_default();
        let using = format!("USING TIMESTAMP {}", write.timestamp);
        let (change, event) = match write.value {
            Some(value) => (
                format!("UPDATE web {using} SET {family}{qualifier} = {value}"),
                Event::VersionWritten,
            ),
            None => {
                (format!("DELETE {family}{qualifier} FROM web {using}"), Event::VersionsDeleted)
            }
        };
        if session.counting_hints().write(format!("{change} WHERE id = {id}"), &write.fate).await? {
            session.count(event);
        }
        Ok(())
    }
}

fn only<T: Default>(mut rows: Vec<Row<T>>) -> T {
    rows.pop().and_then(|row| row.found).unwrap_or_default()
}

#[async_trait(?Send)]
impl Workload for Families {
    fn schema(&self) -> Vec<String> {
        let (pages, links) =
            (FAMILIES[0].options(", 'locality_group': 'one'"), FAMILIES[1].options(""));
        vec![format!(
            "CREATE TABLE web (id tinyint PRIMARY KEY, pages family<int>, links family<int>) \
             WITH {GRACE_OF_A_DAY} AND {pages} AND {links}"
        )]
    }

    async fn step(&self, session: Session<'_>, random: &mut SmallRng) -> Result<(), String> {
        let (id, family) = (random.random_range(0..ROWS), pick(random, &FAMILIES));
        match random.random_range(0..40) {
            0 => {
                let groups = [", 'locality_group': 'one'", ", 'locality_group': 'two'"];
                let files = pick(random, &["", groups[0], groups[1], ", 'compression': 'none'"]);
                let alter =
                    session.statement(format!("ALTER TABLE web WITH {}", family.options(files)));
                if session.cluster.execute::<IgnoredAny>(session.node, alter).await.is_ok() {
                    session.count(Event::FamilyRegrouped);
                }
            }
            1..15 => {
                let focus = (pick(random, &QUALIFIERS), pick(random, &[1, 2, 9]));
                self.read(session, (id, family), random.random::<bool>().then_some(focus)).await?;
            }
            _ => {
                if let Some(write) = self.begin(id, session.cluster.timestamp(), random) {
                    self.write(session, id, &write).await?;
                }
            }
        }
        Ok(())
    }

    async fn audit(&self, cluster: &Cluster) -> Result<(), String> {
        // Replicas' clocks differ, so they need agree only on what is too old for none of them.
        let soon = cluster.timestamp() + 60 * SECOND;
        for (id, family) in (0..ROWS).flat_map(|id| FAMILIES.map(|family| (id, family))) {
            let look = async |session| {
                let found = self.read(session, (id, family), None).await?;
                let young = |it: &Version| !family.is_too_old(it.0, soon);
                Ok(found.map(|it| Vec::from_iter(it.into_values().flatten().filter(young))))
            };
            Session::on_each_replica(cluster, ("web", id), look).await?;
        }
        Ok(())
    }
}
