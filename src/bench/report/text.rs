//! The summary: a table with a column for each run. The page shows the same one.

use indicatif::HumanCount;

use super::{Latencies, Protocol, Report};
use crate::client::{Align, Column, Table};

pub fn text(reports: &[Report]) -> String {
    let runs = reports.iter().map(|report| Column::new(&report.consistency, Align::Right));
    let columns = [Column::new("", Align::Left)].into_iter().chain(runs).collect();
    let mut text = format!("{}\n\n{}", title(reports), Table::new(columns).lay_out(&rows(reports)));
    for warning in reports.iter().flat_map(Report::warnings) {
        text += &format!("\nwarning: {warning}");
    }
    text.trim_end().to_owned()
}

pub fn title(reports: &[Report]) -> String {
    let Report { workload, protocol, replication, concurrency, rate, .. } = &reports[0];
    let protocol = if *protocol == Protocol::Cql { "CQL" } else { "HTTP" };
    let pace = match rate {
        Some(rate) => format!("{} requests/s offered", HumanCount((*rate).into())),
        None => format!("{concurrency} in flight"),
    };
    format!("Workload {workload} over {protocol}, replication {replication}, {pace}")
}

/// Each has a label, and a figure for each run. A row that no run has is left out.
pub fn rows(reports: &[Report]) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    let mut add = |label: &str, figure: &dyn Fn(&Report) -> Option<String>| {
        let figures = Vec::from_iter(reports.iter().map(figure));
        if figures.iter().any(Option::is_some) {
            let figures = figures.into_iter().map(|it| it.unwrap_or_else(|| "-".into()));
            rows.push([label.to_owned()].into_iter().chain(figures).collect());
        }
    };
    let count = |count: u64| Some(HumanCount(count).to_string());
    let ms = |latencies: &Latencies, us: u64| {
        (latencies.requests > 0).then(|| format!("{:.2}", us as f64 / 1000.0))
    };

    add("requests", &|it| count(it.all.requests));
    add("seconds", &|it| Some(format!("{:.2}", it.seconds)));
    add("requests/s", &|it| count(it.requests_per_second.round() as u64));
    add(&format!("  in the slowest {} s", reports[0].window_seconds), &|it| {
        count(it.window_requests_per_second.iter().copied().reduce(f64::min)? as u64)
    });
    if reports.iter().any(|it| it.rows != it.all.requests) {
        add("rows/s", &|it| count((it.rows as f64 / it.seconds) as u64));
    }
    add("p50, ms", &|it| ms(&it.all, it.all.p50_us));
    add("p99, ms", &|it| ms(&it.all, it.all.p99_us));
    for name in reports[0].operations.keys().filter(|_| reports[0].operations.len() > 1) {
        add(&format!("  of {name}"), &|it| {
            it.operations.get(name).and_then(|it| ms(it, it.p99_us))
        });
    }
    add("p99.9, ms", &|it| ms(&it.all, it.all.p999_us));
    add("max, ms", &|it| ms(&it.all, it.all.max_us));
    add("server CPU, µs each", &|it| Some(format!("{:.2}", it.server_cpu_us_per_request?)));
    add("client CPU, µs each", &|it| Some(format!("{:.2}", it.client_cpu_us_per_request?)));
    add("stale reads", &|it| count(it.stale_reads));
    add("wrong reads", &|it| count(it.wrong_reads));
    add("lost writes", &|it| count(it.lost_writes).filter(|_| it.writes_read_back > 0));
    add("  of those read back", &|it| {
        count(it.writes_read_back).filter(|_| it.writes_read_back > 0)
    });
    add("refused", &|it| count(it.refused));
    add("errors", &|it| count(it.errors));
    rows
}
