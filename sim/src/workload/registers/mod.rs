//! Conditional writes and serial reads, whose history Porcupine must find linearizable.

mod model;

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;

use async_trait::async_trait;
use porcupine_rs::Operation;
use quoit_model::Consistency::{self, LocalSerial, Serial};
use rand::RngExt;
use rand::rngs::SmallRng;
use serde::Deserialize;

use super::fate::{Fate, View};
use super::{Session, Workload, require};
use crate::cluster::Cluster;
use crate::cql::{Setback, Statement};
use crate::history::{Moment, Span};
use crate::journal::Event;
use model::{Change, Sequential, State, Step, Value, is_linearizable, operation};

const PARTITIONS: u8 = 3;
/// Only the first datacentre uses this one, at LOCAL_SERIAL.
const LOCAL: u8 = 2;

#[derive(Default)]
pub struct Registers([RefCell<Partition>; PARTITIONS as usize]);

#[derive(Default)]
struct Partition {
    history: Vec<Operation<Sequential>>,
    writes: Vec<Rc<Write>>,
    /// What clients last learnt.
    guess: State,
}

struct Write {
    change: Change,
    began: Moment,
    acknowledged: Cell<Option<Moment>>,
    fate: Fate,
}

#[derive(Deserialize)]
struct Row {
    #[serde(default, rename = "[applied]")]
    is_applied: bool,
    n: Option<usize>,
    value: Option<Value>,
    log: Option<Vec<Value>>,
}

impl Partition {
    fn choose(&self, random: &mut SmallRng) -> Change {
        Change::random(random, &self.guess, self.writes.len())
    }

    /// A plain read is no snapshot, but no part of it may be older than an acknowledged write.
    fn judge_plain(&self, id: u8, seen: &State, view: &View) -> Result<(), String> {
        let possible = || self.writes.iter().filter(|it| it.fate.is_possible());
        let due = || self.writes.iter().filter(|it| view.must_meet(id, &it.fate));
        let misses =
            |write: &&Rc<Write>| write.change.logged().is_some_and(|it| !seen.log.contains(&it));
        due().find(misses).map_or(Ok(()), |it| Err(format!("the list lacks {:?}", it.change)))?;
        let is_known = |value: &Value| possible().any(|it| it.change.logged() == Some(*value));
        require(seen.log.iter().all(is_known), || "the list has what was not applied".into())?;

        for (row, value) in seen.rows.into_iter().enumerate() {
            let last = due().filter(|it| it.change.touches(row)).map(|it| it.began).max();
            let explains = |write: &Rc<Write>| {
                (write.change.touches(row) && write.change.value() == value)
                    && write.acknowledged.get().is_none_or(|at| Some(at) > last)
            };
            let is_fresh = possible().any(explains) || (value, last) == (None, None);
            require(is_fresh, || format!("row {row} misses an acknowledged write"))?;
        }
        Ok(())
    }
}

impl Registers {
    fn partition(&self, id: u8) -> RefMut<'_, Partition> {
        self.0[usize::from(id)].borrow_mut()
    }

    async fn read(&self, session: Session<'_>, id: u8) -> Result<Option<State>, String> {
        let text = format!("SELECT n, value, log FROM registers WHERE id = {id}");
        let Some((rows, view)) = session.read::<Row>(text).await? else { return Ok(None) };
        let mut seen = State::default();
        for Row { n, value, log, .. } in rows {
            n.into_iter().for_each(|row| seen.rows[row] = value);
            seen.log = log.unwrap_or_default();
        }
        let mut partition = self.partition(id);
        if session.level == serial_level(id) {
            session.count(Event::SerialRead);
            let step = Step::Read(seen.clone());
            partition.history.push(operation(
                step,
                view.span.began.order(),
                view.span.ended.order(),
            ));
        } else {
            let verdict = partition.judge_plain(id, &seen, &view);
            verdict.map_err(|fault| format!("{fault}, in registers {id}: {seen:?}"))?;
        }
        partition.guess = seen.clone();
        Ok(Some(seen))
    }

    async fn write(&self, session: Session<'_>, id: u8, change: Change) -> Result<(), String> {
        let (began, fate) = (session.now(), Fate::default());
        let write = Rc::new(Write { change, began, acknowledged: None.into(), fate });
        self.partition(id).writes.push(write.clone());
        let statement =
            Statement { serial: serial_level(id), ..session.statement(change.text(id)) };
        let outcome = session.ask::<Row>(statement).await?;

        let (ended, mut partition) = (session.now(), self.partition(id));
        let (step, event, return_time) = match outcome.as_deref() {
            Ok([Row { is_applied: true, .. }]) => {
                write.fate.prove(session.write_reach(), Span { began, ended });
                write.acknowledged.set(Some(ended));
                change.apply(&mut partition.guess);
                (Step::Applied(change), Event::ConditionMet, ended.order())
            }
            Ok(rows) => {
                write.fate.refuse()?;
                let found = rows.first().ok_or("a condition has no outcome")?.value;
                change.row().into_iter().for_each(|row| partition.guess.rows[row] = found);
                (Step::NotApplied(change, found), Event::ConditionNotMet, ended.order())
            }
            Err(Setback::Unavailable(_)) => {
                session.count(Event::ConditionRefused);
                return write.fate.refuse();
            }
            Err(_) => (Step::InDoubt(change), Event::ConditionInDoubt, i64::MAX),
        };
        session.count(event);
        partition.history.push(operation(step, began.order(), return_time));
        Ok(())
    }
}

fn serial_level(id: u8) -> Consistency {
    if id == LOCAL { LocalSerial } else { Serial }
}

#[async_trait(?Send)]
impl Workload for Registers {
    fn schema(&self) -> Vec<String> {
        let text = "CREATE TABLE registers (id tinyint, n int, value int, log list<int> static, \
                    PRIMARY KEY (id, n)) WITH gc_grace_seconds = 3600";
        vec![text.into()]
    }

    async fn step(&self, mut session: Session<'_>, random: &mut SmallRng) -> Result<(), String> {
        session.page_rows = None;
        let id = random.random_range(0..if session.datacenter() == 0 { PARTITIONS } else { LOCAL });
        let level = match random.random_range(0..10) {
            0..3 => Some(serial_level(id)),
            3 => Some(Consistency::Quorum),
            4 => Some(session.level),
            _ => None,
        };
        if let Some(level) = level {
            self.read(session.at(level), id).await?;
        }
        if level.is_none() || random.random() {
            let change = self.partition(id).choose(random);
            self.write(session, id, change).await?;
        }
        Ok(())
    }

    async fn audit(&self, cluster: &Cluster) -> Result<(), String> {
        let node = cluster.everyone().into_iter().find(|&it| cluster.node(it).site.datacenter == 0);
        let node = node.expect("a node in the first datacentre");
        for id in 0..PARTITIONS {
            let last = self.read(Session::new(cluster, node, serial_level(id)), id).await?;
            let last = last.ok_or(format!("a serial read of registers {id} fails"))?;
            let history = self.partition(id).history.clone();
            if !is_linearizable(&history) {
                let line = |it: &Operation<Sequential>| {
                    format!("\n  {}..{} {:?}", it.call_time, it.return_time, it.op)
                };
                let lines = String::from_iter(history.iter().map(line));
                cluster
                    .history
                    .lock()
                    .report(format!("registers {id} is not linearizable:{lines}"));
            }
            let look = async |session| self.read(session, id).await;
            let held = Session::on_each_replica(cluster, ("registers", id), look).await?;
            require(held == last, || format!("registers {id} is {last:?}, but holds {held:?}"))?;
            let is_late = |it: &Operation<Sequential>| match it.op {
                Step::InDoubt(change) => change.logged().is_some_and(|it| last.log.contains(&it)),
                _ => false,
            };
            if history.iter().any(is_late) {
                cluster.journal.count(Event::DoubtfulConditionApplied);
            }
        }
        Ok(())
    }
}
