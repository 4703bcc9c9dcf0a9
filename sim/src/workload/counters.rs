//! Counters, whose totals tell exactly how often each increment was counted.
//!
//! A counter's nth increment adds 4 to the power of n, so each has a digit of its own in base 4.
//! That digit is 1 if it was acknowledged, 0 if it was refused, and never more.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use async_trait::async_trait;
use rand::RngExt;
use rand::rngs::SmallRng;
use serde::Deserialize;

use super::fate::{Fate, View};
use super::{Session, Workload, require};
use crate::cluster::Cluster;
use crate::journal::Event;

const PARTITIONS: u8 = 3;
/// Each partition has a counter that goes up, and one that goes down.
const SIGNS: [i64; 2] = [1, -1];
const DIGITS: usize = 31;

/// A partition and a sign.
type Counter = (u8, i64);

#[derive(Default)]
pub struct Counters {
    increments: RefCell<BTreeMap<Counter, Vec<Rc<Fate>>>>,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Row {
    sign: i64,
    total: i64,
}

fn judge(id: u8, total: i64, increments: &[Rc<Fate>], view: &View) -> Result<(), String> {
    require(total >> (2 * increments.len()) == 0, || "it counts what was never added".into())?;
    for (number, fate) in increments.iter().enumerate() {
        match total >> (2 * number) & 3 {
            0 => require(!view.must_meet(id, fate), || format!("increment {number} was lost"))?,
            1 if fate.is_possible() => view.shows(fate),
            1 => return Err(format!("increment {number} was refused, and is counted")),
            times => return Err(format!("increment {number} is counted {times} times")),
        }
    }
    Ok(())
}

impl Counters {
    async fn read(&self, session: Session<'_>, id: u8) -> Result<Option<Vec<Row>>, String> {
        let text = format!("SELECT sign, total FROM counters WHERE id = {id}");
        let Some((rows, view)) = session.read::<Row>(text).await? else { return Ok(None) };
        for sign in SIGNS {
            let total = rows.iter().find(|row| row.sign == sign).map_or(0, |row| row.total * sign);
            judge(id, total, self.increments.borrow_mut().entry((id, sign)).or_default(), &view)
                .map_err(|fault| format!("{fault}, in counter {sign} of {id}: {total:#b}"))?;
        }
        Ok(Some(rows))
    }

    /// The statement for a counter's next increment, unless it has had all that fit.
    fn begin(&self, id: u8, sign: i64, fate: &Rc<Fate>) -> Option<String> {
        let mut increments = self.increments.borrow_mut();
        let earlier =
            Some(increments.entry((id, sign)).or_default()).filter(|it| it.len() < DIGITS)?;
        let (operator, amount) = (if sign > 0 { '+' } else { '-' }, 1u64 << (2 * earlier.len()));
        earlier.push(fate.clone());
        Some(format!(
            "UPDATE counters SET total = total {operator} {amount} WHERE id = {id} AND sign = {sign}"
        ))
    }
}

#[async_trait(?Send)]
impl Workload for Counters {
    fn schema(&self) -> Vec<String> {
        let text = "CREATE TABLE counters (id tinyint, sign int, total counter, \
                    PRIMARY KEY (id, sign)) WITH gc_grace_seconds = 3600";
        vec![text.into()]
    }

    async fn step(&self, session: Session<'_>, random: &mut SmallRng) -> Result<(), String> {
        let (id, fate) = (random.random_range(0..PARTITIONS), Rc::default());
        let signs = match random.random_range(0..8) {
            0 => &SIGNS[..],
            1..3 => &SIGNS[..1],
            3..5 => &SIGNS[1..],
            _ => &[],
        };
        let updates = Vec::from_iter(signs.iter().filter_map(|&sign| self.begin(id, sign, &fate)));
        let text = match &updates[..] {
            [] => return self.read(session, id).await.map(drop),
            [update] => update.clone(),
            _ => format!("BEGIN COUNTER BATCH {}; APPLY BATCH", updates.join("; ")),
        };
        if session.write(text, &fate).await? {
            session.count(Event::IncrementAcknowledged);
        } else if fate.is_possible() {
            session.count(Event::IncrementInDoubt);
        }
        Ok(())
    }

    async fn audit(&self, cluster: &Cluster) -> Result<(), String> {
        for id in 0..PARTITIONS {
            let look = async |session| self.read(session, id).await;
            Session::on_each_replica(cluster, ("counters", id), look).await?;
        }
        Ok(())
    }
}
