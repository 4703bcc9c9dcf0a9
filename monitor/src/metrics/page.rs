//! Gathers figures into the families that Prometheus's encoder takes.

use prometheus::TextEncoder;
use prometheus::proto::{
    self, Bucket, Counter, Gauge, LabelPair, Metric, MetricFamily, MetricType,
};

use crate::histogram::Histogram;

pub(super) type Labels<'a> = &'a [(&'a str, &'a str)];

#[derive(Default)]
pub(super) struct Page(Vec<MetricFamily>);

pub(super) struct Family<'a>(&'a mut MetricFamily);

impl Page {
    /// As Prometheus's conventions have it, a name that ends in `_total` is a counter's.
    pub fn family(&mut self, name: &str, help: &str) -> Family<'_> {
        let mut family = MetricFamily::default();
        family.set_name(name.into());
        family.set_help(help.into());
        let is_counter = name.ends_with("_total");
        family.set_field_type(if is_counter { MetricType::COUNTER } else { MetricType::GAUGE });
        Family(self.0.push_mut(family))
    }

    /// A family of one figure.
    pub fn put(&mut self, name: &str, help: &str, value: f64) {
        self.family(name, help).add(&[], value);
    }

    pub fn into_text(mut self) -> String {
        self.0.retain(|family| !family.get_metric().is_empty());
        TextEncoder.encode_to_string(&self.0).expect("families with names and figures")
    }
}

impl Family<'_> {
    pub fn add(&mut self, labels: Labels, value: f64) {
        let mut metric = labelled(labels);
        if self.0.get_field_type() == MetricType::COUNTER {
            let mut counter = Counter::default();
            counter.set_value(value);
            metric.set_counter(counter);
        } else {
            let mut gauge = Gauge::default();
            gauge.set_value(value);
            metric.set_gauge(gauge);
        }
        self.0.mut_metric().push(metric);
    }

    pub fn add_histogram(&mut self, labels: Labels, durations: &Histogram) {
        let bucket = |(bound, count)| {
            let mut bucket = Bucket::default();
            bucket.set_upper_bound(bound);
            bucket.set_cumulative_count(count);
            bucket
        };
        let (mut metric, mut histogram) = (labelled(labels), proto::Histogram::default());
        histogram.set_bucket(durations.cumulative().map(bucket).collect());
        histogram.set_sample_count(durations.count());
        histogram.set_sample_sum(durations.total.as_secs_f64());
        metric.set_histogram(histogram);
        self.0.set_field_type(MetricType::HISTOGRAM);
        self.0.mut_metric().push(metric);
    }
}

fn labelled(labels: Labels) -> Metric {
    let pair = |&(name, value): &(&str, &str)| {
        let mut pair = LabelPair::default();
        pair.set_name(name.into());
        pair.set_value(value.into());
        pair
    };
    Metric::from_label(labels.iter().map(pair).collect())
}
