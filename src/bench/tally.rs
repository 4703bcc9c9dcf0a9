//! Counts how requests end.

use std::time::Duration;

use hdrhistogram::Histogram;
use jiff::Timestamp;

use super::check::{Fault, Outcome};
use super::windows::{Windows, latency_histogram};
use crate::client::Failure;

pub struct Tally {
    pub started: Timestamp,
    pub elapsed: Duration,
    /// Each with the latencies, in microseconds, of its requests that succeeded.
    pub operations: Vec<(String, Histogram<u64>)>,
    pub windows: Windows,
    pub rows: u64,
    pub errors: Faults,
    /// Those that the server turned away as overloaded. They are not among the errors.
    pub refusals: Faults,
    pub wrong_reads: Faults,
    /// These did succeed.
    pub stale_reads: Faults,
    /// At a fixed rate, the requests that left late because all places were taken.
    pub late: u64,
    /// At a fixed rate, those that left late because the client did not wake in time.
    pub overslept: u64,
    /// At a fixed rate, the requests that were due and still waiting when the time was up.
    pub unsent: u64,
}

#[derive(Default)]
pub struct Faults {
    pub count: u64,
    pub first: Option<String>,
}

impl Faults {
    fn add(&mut self, fault: impl ToString) {
        self.count += 1;
        self.first.get_or_insert_with(|| fault.to_string());
    }
}

impl Tally {
    pub fn new(operations: Vec<String>, windows: Windows) -> Self {
        Self {
            started: Timestamp::now(),
            elapsed: Duration::ZERO,
            operations: operations.into_iter().map(|name| (name, latency_histogram())).collect(),
            windows,
            rows: 0,
            errors: Faults::default(),
            refusals: Faults::default(),
            wrong_reads: Faults::default(),
            stale_reads: Faults::default(),
            late: 0,
            overslept: 0,
            unsent: 0,
        }
    }

    /// Both times count from the start of the run.
    pub fn count(&mut self, outcome: Outcome, began: Duration, ended: Duration) {
        match outcome {
            Ok(answer) => {
                let latency = ended.saturating_sub(began);
                self.rows += answer.rows;
                self.windows.record(ended, latency);
                self.operations[answer.operation].1.saturating_record(latency.as_micros() as u64);
                if let Some(missed) = answer.missed {
                    self.stale_reads.add(missed);
                }
            }
            Err(Fault::Wrong(fault)) => self.wrong_reads.add(fault),
            Err(Fault::Failed(refusal @ Failure::Refused { class: "Overloaded", .. })) => {
                self.refusals.add(refusal);
            }
            Err(Fault::Failed(error)) => self.errors.add(error),
        }
    }

    pub fn succeeded(&self) -> u64 {
        self.operations.iter().map(|(_, latencies)| latencies.len()).sum()
    }

    pub fn failed(&self) -> u64 {
        self.errors.count + self.refusals.count + self.wrong_reads.count
    }

    pub fn first_fault(&self) -> Option<&str> {
        [&self.wrong_reads, &self.errors, &self.refusals].iter().find_map(|it| it.first.as_deref())
    }

    /// Of all the operations together.
    pub fn latencies(&self) -> Histogram<u64> {
        self.operations.iter().fold(latency_histogram(), |all, (_, latencies)| all + latencies)
    }
}
