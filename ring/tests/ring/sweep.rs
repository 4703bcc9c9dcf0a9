//! Prints the figures of docs/ring.md.

use std::collections::BTreeMap;
use std::time::Instant;

use quoit_model::schema::Replication;

use crate::history::*;

/// Named measurements, of which the worst is kept, and for movement the totals too.
#[derive(Default)]
struct Figures {
    worst: BTreeMap<String, f64>,
    totals: BTreeMap<String, (f64, f64)>,
    steps: usize,
}

impl Figures {
    fn note(&mut self, name: impl Into<String>, value: f64) {
        let worst = self.worst.entry(name.into()).or_default();
        *worst = worst.max(value);
    }

    fn take(&mut self, history: &mut History, step: Step) {
        let began = Instant::now();
        let old = history.take(step);
        self.note("seconds", began.elapsed().as_secs_f64());
        self.steps += 1;
        let ring = &history.ring;
        let tokens = ring.tokens().count() as f64;
        self.note("tokens", tokens);
        self.note("tokens/node", tokens / ring.nodes().len() as f64);

        for copies in [1, 2, 3, 5] {
            let replication = match history.in_use[0] {
                Replication::Simple(_) => Replication::Simple(copies),
                Replication::ByDatacenter(_) => across_racks(copies),
            };
            self.note(format!("% N={copies}"), 100.0 * imbalance(ring, &replication));
            let kind = match step {
                _ if !history.in_use.contains(&replication) || old.nodes().is_empty() => continue,
                Step::Join(_) => "join",
                Step::Leave(_) => "leave",
                Step::Reweigh => "weight",
                Step::Replace => continue,
            };
            let (moved, least) = (moved(&old, ring, &replication), least(&old, ring, &replication));
            if least > 1e-9 {
                self.note(format!("{kind} N={copies}"), moved / least);
                let total = self.totals.entry(format!("{kind} N={copies}")).or_default();
                *total = (total.0 + moved, total.1 + least);
            }
        }
    }

    fn print(&self, title: &str) {
        print!("{title}, {} steps:", self.steps);
        for (name, worst) in &self.worst {
            print!(" | {name} {worst:.2}");
            if let Some((moved, least)) = self.totals.get(name) {
                print!(" ({:.2})", moved / least);
            }
        }
        println!();
    }
}

#[test]
#[ignore = "long: run it optimized"]
fn churn() {
    let uses = [&[3][..], &[1], &[2], &[5], &[1, 3], &[1, 2, 3, 5]];
    let uses = uses.map(|all| Vec::from_iter(all.iter().copied().map(across_racks)));
    for (number, in_use) in uses.iter().chain([&vec![Replication::Simple(3)]]).enumerate() {
        for (name, weights) in [("equal", EQUAL), ("mixed", MIXED), ("extreme", EXTREME)] {
            let mut figures = Figures::default();
            let effort = if number == 0 { 4 } else { 1 };
            for (seed, racks) in (0..).zip([1, 2, 3, 4, 10]) {
                for (fewest, most, steps) in [(3, 12, 60), (12, 60, 20)] {
                    let mut history = History::new(seed, racks, weights, in_use);
                    figures.take(&mut history, Step::Join(fewest));
                    for _ in 0..steps * effort {
                        let step = history.any_step(fewest, most);
                        figures.take(&mut history, step);
                    }
                }
            }
            figures.print(&format!("{in_use:?}, {name} weights"));
        }
    }
}

#[test]
#[ignore = "long: run it optimized"]
fn to_a_thousand_nodes_and_back() {
    for (racks, weights) in [(1, EQUAL), (3, MIXED), (4, EXTREME)] {
        let mut history = History::new(0, racks, weights, &[across_racks(3)]);
        let mut figures = Figures::default();
        for count in [3, 1, 1, 5, 90, 1, 400, 495, 1, 1, 1, 1] {
            figures.take(&mut history, Step::Join(count));
        }
        for _ in 0..20 {
            let step = history.any_step(990, 1000);
            figures.take(&mut history, step);
        }
        figures.print(&format!("Growing, {racks} racks"));

        let began = Instant::now();
        history.ring.placement(&across_racks(3));
        let bytes = postcard::to_stdvec(&history.ring).unwrap().len();
        println!("Placed and encoded in {:?}, as {bytes} bytes", began.elapsed());

        let mut figures = Figures::default();
        while let size @ 4.. = history.ring.nodes().len() {
            figures.take(&mut history, Step::Leave(size.div_ceil(5)));
        }
        figures.print(&format!("Shrinking to {} tokens", history.ring.tokens().count()));
    }
}
