//! Progress, on standard error: a bar at a terminal, and otherwise a line now and then, for a log.

use std::io::{self, Write};
use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};

use super::drive::Limit;
use super::tally::Tally;

const BETWEEN_LINES: Duration = Duration::from_secs(10);
const STEPS: u64 = 1000;

pub struct Progress {
    label: String,
    limit: Limit,
    /// `None` when quiet.
    bar: Option<ProgressBar>,
    /// When it was last shown, and how many requests had succeeded.
    last: (Duration, u64),
}

impl Progress {
    pub fn new(label: &str, limit: Limit, is_quiet: bool) -> Self {
        let style = ProgressStyle::with_template("{bar:20} {wide_msg}").expect("it is valid");
        let bar =
            || ProgressBar::new(STEPS).with_style(style).with_finish(ProgressFinish::AndClear);
        Self {
            label: label.to_owned(),
            limit,
            bar: (!is_quiet).then(bar),
            last: Default::default(),
        }
    }

    pub fn show(&mut self, elapsed: Duration, tally: &Tally) {
        let Some(bar) = &self.bar else { return };
        let (span, succeeded) = (elapsed - self.last.0, tally.succeeded());
        if bar.is_hidden() && span < BETWEEN_LINES {
            return;
        }
        let done = match self.limit {
            Limit::Requests(all) => (succeeded + tally.failed()) as f64 / all as f64,
            Limit::Time(all) => elapsed.div_duration_f64(all).min(1.0),
        };
        let rate = (succeeded - self.last.1) as f64 / span.as_secs_f64();
        let (label, percent, rate) = (&self.label, 100.0 * done, HumanCount(rate as u64));
        let mut line =
            format!("{label}: {percent:.0}%, {} s, {rate} requests/s", elapsed.as_secs());
        let faults = [
            (&tally.stale_reads, "stale"),
            (&tally.wrong_reads, "wrong"),
            (&tally.refusals, "refused"),
            (&tally.errors, "failed"),
        ];
        for (faults, name) in faults.iter().filter(|(faults, _)| faults.count > 0) {
            line += &format!(", {} {name}", HumanCount(faults.count));
        }
        self.last = (elapsed, succeeded);
        if bar.is_hidden() {
            _ = writeln!(io::stderr(), "{line}");
        } else {
            bar.set_message(line);
            bar.set_position((done * STEPS as f64) as u64);
        }
    }
}
