//! Clients that compare-and-set the same keys. Each knows only what its own last request showed it.

use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;

use anyhow::{Context, Result};
use scylla::client::session::Session;
use scylla::response::query_result::QueryResult;
use scylla::statement::prepared::PreparedStatement;
use scylla::value::{CqlValue, Row};

use super::workload::Answer;
use crate::client::Failure;

/// Two successes from one number are caught if they come within this many of each other.
const WINS_KEPT: usize = 4096;

#[derive(Default)]
pub struct Race(Mutex<HashMap<i64, Register>>);

#[derive(Default)]
struct Register {
    /// What each client that is between two requests last saw.
    beliefs: VecDeque<Option<i64>>,
    wins: VecDeque<i64>,
}

impl Race {
    pub async fn run(
        &self,
        session: &Session,
        update: &PreparedStatement,
        key: i64,
    ) -> Result<Answer> {
        let believed = self.with(key, |register| register.beliefs.pop_front()).flatten();
        let next = believed.unwrap_or(0) + 1;
        let result = session.execute_unpaged(update, (next, key, believed)).await;
        let (is_applied, found) = first_columns(result.map_err(Failure::from)?)?;
        Ok(self.with(key, |register| {
            register.beliefs.push_back(if is_applied { Some(next) } else { found });
            match is_applied {
                false if found == believed => {
                    Answer::Wrong(format!("key {key} refused its own number"))
                }
                false => Answer::Right { rows: 0 },
                true if register.wins.contains(&next) => {
                    Answer::Wrong(format!("two clients raised key {key} to {next}"))
                }
                true => {
                    register.wins.truncate(WINS_KEPT);
                    register.wins.push_front(next);
                    Answer::Right { rows: 1 }
                }
            }
        }))
    }

    fn with<T>(&self, key: i64, work: impl FnOnce(&mut Register) -> T) -> T {
        work(self.0.lock().expect("no holder panics").entry(key).or_default())
    }
}

/// Of a conditional write's result: `[applied]`, and the number after it if there is one.
pub fn first_columns(result: QueryResult) -> Result<(bool, Option<i64>)> {
    let Row { columns } = result.into_rows_result()?.first_row()?;
    let column = |index: usize| columns.get(index).and_then(Option::as_ref);
    let is_applied =
        column(0).and_then(CqlValue::as_boolean).context("no [applied] in the result")?;
    Ok((is_applied, column(1).and_then(CqlValue::as_bigint)))
}
