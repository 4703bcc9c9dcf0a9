//! The report as one HTML file, which has no script and fetches nothing.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::chart::{Axis, Line, chart};
use super::{Report, text};

pub struct Page(PathBuf);

impl Page {
    /// Finds out before the run whether it can be written. An older report stays until then.
    pub fn reserve(path: &Path) -> Result<Self> {
        let folder = path.parent().filter(|it| !it.as_os_str().is_empty());
        let opened = match path.exists() {
            true => fs::File::options().append(true).open(path),
            false => tempfile::tempfile_in(folder.unwrap_or(Path::new("."))),
        };
        opened.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self(path.to_owned()))
    }

    pub fn write(&self, reports: &[Report]) -> Result<()> {
        fs::write(&self.0, html(reports))
            .with_context(|| format!("cannot write {}", self.0.display()))
    }
}

fn html(reports: &[Report]) -> String {
    let (title, style) = (escape(&text::title(reports)), include_str!("page.css"));
    let started = Timestamp::from_second(reports[0].start_unix_seconds as i64).unwrap_or_default();
    let (started, version) = (started.strftime("%F %T UTC"), env!("CARGO_PKG_VERSION"));
    let notes = |class: &str, lines: fn(&Report) -> Vec<String>| {
        let lines = reports.iter().flat_map(lines);
        String::from_iter(lines.map(|it| format!("<p class=\"{class}\">{}</p>\n", escape(&it))))
    };
    let (failures, warnings) =
        (notes("failure", Report::failures), notes("warning", Report::warnings));
    let (table, charts) = (table(reports), charts(reports));
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n\
         <title>{title}</title>\n<style>\n{style}</style>\n\
         <h1>{title}</h1>\n<p class=\"aside\">quoit bench {version}, {started}</p>\n\
         {failures}{warnings}<main>\n{table}\n<div>\n{charts}</div>\n</main>\n</html>\n"
    )
}

fn table(reports: &[Report]) -> String {
    let mut html = String::from("<table>\n<tr><td></td>");
    for (index, report) in reports.iter().enumerate() {
        html += &format!("<th scope=\"col\">{}</th>", key(index, report));
    }
    for row in text::rows(reports) {
        html += &format!("</tr>\n<tr><th scope=\"row\">{}</th>", escape(&row[0]));
        html.extend(row[1..].iter().map(|figure| format!("<td>{figure}</td>")));
    }
    html + "</tr>\n</table>"
}

/// A run's name, in the colour of its lines.
fn key(index: usize, report: &Report) -> String {
    format!("<span class=\"run{}\">{}</span>", index % 6, report.consistency)
}

fn charts(reports: &[Report]) -> String {
    let lines = |line: fn(&Report) -> Line| Vec::from_iter(reports.iter().map(line));
    let highest =
        |lines: &[Line]| lines.iter().flatten().flatten().map(|it| it.1).fold(0.0, f64::max);
    let lowest =
        |lines: &[Line]| lines.iter().flatten().flatten().map(|it| it.1).fold(1e9, f64::min);
    let seconds = Axis::linear("seconds", reports.iter().map(|it| it.seconds).fold(0.0, f64::max));
    let millis = |lines: &[Line]| Axis::logarithmic("ms", lowest(lines), highest(lines));

    let (rates, tails, p99s) = (lines(throughput), lines(percentiles), lines(p99_over_time));
    let nines = reports.iter().map(nines).fold(1.0, f64::max);
    let figures = [
        (
            "Throughput over time",
            chart(&seconds, &Axis::linear("requests/s", highest(&rates)), &rates),
        ),
        ("Latency by percentile", chart(&Axis::percentiles(nines), &millis(&tails), &tails)),
        ("p99 latency over time", chart(&seconds, &millis(&p99s), &p99s)),
    ];
    let keys = String::from_iter(reports.iter().enumerate().map(|(index, it)| key(index, it)));
    let figure = |(caption, svg)| {
        format!("<figure><figcaption><b>{caption}</b>{keys}</figcaption>\n{svg}</figure>\n")
    };
    figures.map(figure).concat()
}

/// Each window is drawn at its middle. A run that is shorter than one has only its mean.
fn throughput(report: &Report) -> Line {
    let rates = report.window_requests_per_second.iter().copied().map(Some);
    over_time(report, rates.collect(), report.requests_per_second)
}

fn p99_over_time(report: &Report) -> Line {
    let p99s = report.window_p99_us.iter().map(|us| us.map(millis));
    over_time(report, p99s.collect(), millis(report.all.p99_us))
}

fn over_time(report: &Report, windows: Vec<Option<f64>>, overall: f64) -> Line {
    if windows.is_empty() {
        return vec![Some((0.0, overall)), Some((report.seconds, overall))];
    }
    let middle = |index: u32| (f64::from(index) + 0.5) * report.window_seconds;
    (0..).zip(windows).map(|(index, figure)| Some((middle(index), figure?))).collect()
}

/// How far into the tail there are requests to tell of: 3 is the 99.9th percentile.
fn nines(report: &Report) -> f64 {
    (report.all.requests.max(1) as f64).log10()
}

fn percentiles(report: &Report) -> Line {
    let point = |step: u32| {
        let nines = nines(report) * f64::from(step) / 200.0;
        let us = report.histogram.value_at_quantile(1.0 - 0.1f64.powf(nines));
        (report.all.requests > 0).then_some((nines, millis(us)))
    };
    (0..=200).map(point).collect()
}

fn millis(us: u64) -> f64 {
    us.max(1) as f64 / 1000.0
}

/// For an element's text. No attribute holds any of the user's.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
