//! A line chart, in SVG.

const WIDTH: f64 = 720.0;
const HEIGHT: f64 = 250.0;
const LEFT: f64 = 64.0;
const RIGHT: f64 = WIDTH - 32.0;
const TOP: f64 = 26.0;
const BOTTOM: f64 = HEIGHT - 40.0;

/// Points, and `None` for a gap.
pub type Line = Vec<Option<(f64, f64)>>;

pub struct Axis {
    unit: &'static str,
    /// At least two, ascending, with their labels. The first and the last are the axis's ends.
    ticks: Vec<(f64, String)>,
    scale: fn(f64) -> f64,
}

impl Axis {
    /// From 0, in round steps.
    pub fn linear(unit: &'static str, highest: f64) -> Self {
        let highest = if highest > 0.0 { highest } else { 1.0 };
        let power = 10f64.powf((highest / 6.0).log10().floor());
        let steps = [1.0, 2.0, 5.0].map(|it| it * power);
        let step = steps.into_iter().find(|step| highest / step <= 7.0).unwrap_or(10.0 * power);
        let ticks = (0..=(highest / step - 0.05).ceil() as u32).map(|it| f64::from(it) * step);
        Self { unit, ticks: ticks.map(labelled).collect(), scale: |it| it }
    }

    pub fn logarithmic(unit: &'static str, lowest: f64, highest: f64) -> Self {
        let (lowest, highest) = if lowest <= highest { (lowest, highest) } else { (1.0, 1.0) };
        let first = lowest.log10().floor() as i32;
        let powers = first..=(highest.log10().ceil() as i32).max(first + 1);
        Self { unit, ticks: powers.map(|it| labelled(10f64.powi(it))).collect(), scale: f64::log10 }
    }

    /// A place on it is a number of nines: 2 is the 99th percentile.
    pub fn percentiles(nines: f64) -> Self {
        let tick = |nines: i32| {
            let decimals = (nines - 2).max(0) as usize;
            (f64::from(nines), format!("{:.decimals$}", 100.0 - 100.0 * 0.1f64.powi(nines)))
        };
        let mut ticks = Vec::from_iter((0..=nines.ceil() as i32).map(tick));
        ticks.insert(1, (2f64.log10(), "50".into()));
        Self { unit: "percentile", ticks, scale: |it| it }
    }

    fn place(&self, value: f64, start: f64, end: f64) -> f64 {
        let [low, high] = [0, self.ticks.len() - 1].map(|it| (self.scale)(self.ticks[it].0));
        start + ((self.scale)(value) - low) / (high - low) * (end - start)
    }
}

fn labelled(value: f64) -> (f64, String) {
    let (scaled, suffix) = match value {
        1e6.. => (value / 1e6, "M"),
        1e3.. => (value / 1e3, "k"),
        _ => (value, ""),
    };
    (value, format!("{}{suffix}", (scaled * 1e6).round() / 1e6))
}

pub fn chart(across: &Axis, up: &Axis, lines: &[Line]) -> String {
    let x = |value| across.place(value, LEFT, RIGHT);
    let y = |value| up.place(value, BOTTOM, TOP);
    let text = |x: f64, y: f64, anchor: &str, text: &str| {
        format!("<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\">{text}</text>\n")
    };
    let mut svg = format!("<svg viewBox=\"0 0 {WIDTH} {HEIGHT}\" role=\"img\">\n");
    svg += &format!("<title>{} by {}</title>\n", up.unit, across.unit);
    for (value, label) in &up.ticks {
        svg += &format!("<path class=\"grid\" d=\"M{LEFT} {:.1}H{RIGHT}\"/>", y(*value));
        svg += &text(LEFT - 8.0, y(*value) + 4.0, "end", label);
    }
    for (value, label) in &across.ticks {
        svg += &format!("<path class=\"grid\" d=\"M{:.1} {TOP}V{BOTTOM}\"/>", x(*value));
        svg += &text(x(*value), BOTTOM + 16.0, "middle", label);
    }
    svg += &text(LEFT, TOP - 10.0, "middle", up.unit);
    svg += &text((LEFT + RIGHT) / 2.0, HEIGHT - 6.0, "middle", across.unit);
    for (index, line) in lines.iter().enumerate() {
        svg += &format!("<path class=\"line run{}\" d=\"", index % 6);
        for stretch in line.split(Option::is_none).filter(|stretch| !stretch.is_empty()) {
            let points =
                stretch.iter().flatten().map(|it| format!("{:.1} {:.1}", x(it.0), y(it.1)));
            // The last step has no length, and makes a lone point a dot.
            svg += &format!("M{}h0", Vec::from_iter(points).join(" "));
        }
        svg += "\"/>\n";
    }
    svg + "</svg>"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_figures_give_a_chart() {
        for highest in [0.0, 0.004, 1.0, 7.01, 30.002, 123_456.0] {
            let line = vec![Some((0.0, 1.0)), None, Some((highest, 1.0))];
            let up = Axis::logarithmic("ms", 1.0, highest);
            let svg = chart(&Axis::linear("s", highest), &up, &[line, Vec::new()]);
            assert!(!svg.contains("NaN") && !svg.contains("inf"), "{svg}");
        }
        let labels = |axis: Axis| Vec::from_iter(axis.ticks.into_iter().map(|it| it.1)).join(" ");
        assert_eq!(labels(Axis::linear("", 123_456.0)), "0 20k 40k 60k 80k 100k 120k 140k");
        assert_eq!(labels(Axis::percentiles(3.5)), "0 50 90 99 99.9 99.99");
    }
}
