//! POST: writes rows as they arrive, and says which of them failed.

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use hyper::StatusCode;
use hyper::body::Incoming;
use serde_json::{Value, json};

use super::splitter::Splitter;
use super::write::Writer;
use crate::http::budget::Share;
use crate::http::call::{Call, next_chunk};
use crate::http::problem::{Code, Problem};
use crate::http::reply::{self, Answer, JSON, PROBLEM, Reply};

const ROWS_AT_ONCE: usize = 512;
/// No further row is started while this much is being written.
const BYTES_AT_ONCE: usize = 1 << 20;
/// About what a write in progress takes, besides its row.
const WRITE_BYTES: usize = 4 << 10;
/// The load stops at this many, since each has to be remembered.
const MAX_FAILURES: usize = 1000;

#[derive(Default)]
struct Report {
    /// The number of the last row that was started.
    read: u64,
    written: u64,
    failed: Vec<(u64, Problem)>,
}

pub(in crate::http) async fn post(call: &Call<'_>, mut body: Incoming) -> Answer {
    let writer = &Writer::new(call)?;
    let (mut splitter, mut report, mut share) = <(Splitter, Report, Share)>::default();
    let (mut writes, mut bytes) = (FuturesUnordered::new(), 0);
    let reading = async {
        loop {
            // As for a PUT, each row is held three times. Short of memory, it goes row by row.
            let needed = 3 * (bytes + splitter.held_bytes()) + writes.len() * WRITE_BYTES;
            let has_room = match call.budget().grow(&mut share, needed) {
                Ok(()) => writes.len() < ROWS_AT_ONCE && bytes < BYTES_AT_ONCE,
                Err(problem) if writes.is_empty() => return Err(problem),
                Err(_) => false,
            };
            // Writes start in the order of their rows, so a later row has a later timestamp.
            if has_room && let Some((number, row)) = splitter.next()? {
                (report.read, bytes) = (number, bytes + row.len());
                writes.push(async move { (number, row.len(), writer.insert(&row).await) });
                continue;
            }
            tokio::select! {
                biased;
                Some((number, length, outcome)) = writes.next() => {
                    bytes -= length;
                    report.note(number, outcome)?;
                }
                chunk = next_chunk(&mut body), if has_room && !splitter.has_ended() => {
                    splitter.feed(chunk?.as_deref());
                }
                else => return Ok(()),
            }
        }
    };
    let stop = reading.await.err();
    while let Some((number, _, outcome)) = writes.next().await {
        _ = report.note(number, outcome);
    }
    Ok(report.into_reply(stop))
}

impl Report {
    fn note(&mut self, number: u64, outcome: Result<(), Problem>) -> Result<(), Problem> {
        match outcome {
            Ok(()) => self.written += 1,
            // The rest would be refused too.
            Err(problem) if matches!(problem.code, Code::Unauthenticated | Code::Forbidden) => {
                self.failed.push((number, problem.code.because(&problem.detail)));
                return Err(problem);
            }
            Err(problem) => self.failed.push((number, problem)),
        }
        match self.failed.len() {
            ..MAX_FAILURES => Ok(()),
            _ => Err(Code::TooManyFailures.because(format!("{MAX_FAILURES} rows have failed"))),
        }
    }

    fn into_reply(mut self, stop: Option<Problem>) -> Reply {
        let (status, media, mut json) = match stop {
            None if self.failed.is_empty() => (StatusCode::OK, JSON, json!({})),
            None => (StatusCode::MULTI_STATUS, JSON, json!({})),
            Some(mut problem) => {
                if problem.code == Code::Overloaded && self.read > 0 {
                    problem.code = Code::Incomplete;
                }
                (problem.status(), PROBLEM, problem.to_json())
            }
        };
        self.failed.sort_unstable_by_key(|(number, _)| *number);
        let failed = self.failed.iter().map(|(number, problem)| {
            let mut json = problem.to_json();
            json["row"] = json!(number);
            json
        });
        (json["read"], json["written"]) = (self.read.into(), self.written.into());
        json["failed"] = Value::from_iter(failed);
        reply::whole(status, media, json.to_string())
    }
}
