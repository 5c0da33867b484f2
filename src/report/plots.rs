//! The kinds of plot.

use super::colours::{FAINT, GREY, INK, SERIES, signed};
use super::markup::{Anchor, CHARACTER, Point, Svg, label_room, number};

/// The size of the area that holds a plot's data, and the height of a labelled row.
const AREA: Point = (480.0, 280.0);
const ROW: f64 = 20.0;

/// Round values that cover some data, and where each lies in the picture.
struct Axis {
    first: f64,
    step: f64,
    steps: f64,
    pixels: Point,
}

impl Axis {
    fn new(values: impl IntoIterator<Item = f64>, pixels: Point) -> Self {
        let finite = values.into_iter().filter(|value| value.is_finite());
        let (low, high) = finite
            .fold(None, |range: Option<Point>, x| {
                Some(range.map_or((x, x), |(low, high)| (low.min(x), high.max(x))))
            })
            .unwrap_or_default();
        let rough = if high > low { (high - low) / 6.0 } else { high.abs().max(1.0) / 10.0 };
        let unit = 10_f64.powf(rough.log10().floor());
        let step =
            unit * [1.0, 2.0, 5.0].into_iter().find(|multiple| multiple * unit >= rough).unwrap_or(10.0);
        let first = (low / step + 1e-9).floor();
        Self { first, step, steps: ((high / step - 1e-9).ceil() - first).max(1.0), pixels }
    }

    fn at(&self, value: f64) -> f64 {
        self.pixels.0
            + (self.pixels.1 - self.pixels.0)
                * ((value / self.step - self.first) / self.steps).clamp(0.0, 1.0)
    }

    fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let decimals = (-self.step.log10().floor()).max(0.0) as usize;
        let values = (0..=self.steps as usize).map(|i| (self.first + i as f64) * self.step + 0.0);
        values.map(move |value| (self.at(value), format!("{value:.decimals$}")))
    }

    /// Draws it as a horizontal one, with grid lines from `top` to `bottom`.
    fn draw(&self, svg: &mut Svg, (top, bottom): Point, title: &str) {
        for (x, label) in self.ticks() {
            svg.line([(x, top), (x, bottom)], FAINT, 1.0);
            svg.text((x, bottom + 12.0), Anchor::Middle, &label);
        }
        svg.text((self.pixels.0.midpoint(self.pixels.1), bottom + 32.0), Anchor::Middle, title);
    }
}

/// A value, and perhaps its interval.
#[derive(Clone, Copy)]
pub(super) struct Value(pub(super) f64, pub(super) Option<Point>);

impl Value {
    fn extent(self) -> [f64; 2] {
        self.1.map_or([self.0; 2], Into::into)
    }
}

pub(super) struct Series {
    pub(super) name: String,
    pub(super) points: Vec<(f64, Value)>,
}

/// A line to compare the data with.
#[derive(Clone, Copy)]
pub(super) enum Guide {
    None,
    Diagonal,
    Vertical(f64),
}

/// Points against two axes with these `titles`. Those of a series may be `joined`.
pub(super) fn points(series: &[Series], titles: [&str; 2], joined: bool, guide: Guide) -> Svg {
    let (left, top, legend) =
        (70.0, 12.0, label_room(series.iter().map(|series| series.name.as_str())) + 30.0);
    let (right, bottom) = (left + AREA.0, top + AREA.1);
    let mut svg = Svg::new(right + legend, (bottom + 46.0).max(ROW * (series.len() + 1) as f64));
    let all = || series.iter().flat_map(|series| &series.points);
    let (mut xs, mut ys) = (
        Vec::from_iter(all().map(|point| point.0)),
        Vec::from_iter(all().flat_map(|point| point.1.extent())),
    );
    if let Guide::Diagonal = guide {
        xs.extend(&ys);
        ys.clone_from(&xs);
    }
    let (x, y) = (Axis::new(xs, (left, right)), Axis::new(ys, (bottom, top)));
    x.draw(&mut svg, (top, bottom), titles[0]);
    for (at, label) in y.ticks() {
        svg.line([(left, at), (right, at)], FAINT, 1.0);
        svg.text((left - 6.0, at), Anchor::End, &label);
    }
    svg.styled_text((12.0, top.midpoint(bottom)), Anchor::Middle, -90, INK, titles[1]);
    match guide {
        Guide::None => {}
        Guide::Diagonal => svg.line([(left, bottom), (right, top)], GREY, 1.0),
        Guide::Vertical(at) => svg.line([(x.at(at), bottom), (x.at(at), top)], INK, 1.0),
    }
    for (i, (Series { name, points }, colour)) in series.iter().zip(SERIES.iter().cycle()).enumerate() {
        // Intervals at one place stand side by side.
        let shift = if all().any(|point| point.1.1.is_some()) {
            2.0 * (i as f64 - (series.len() - 1) as f64 / 2.0)
        } else {
            0.0
        };
        let at = |along: f64, value: f64| (x.at(along) + shift, y.at(value));
        if joined {
            svg.line(points.iter().map(|&(along, value)| at(along, value.0)), colour, 1.5);
        }
        for &(along, Value(value, interval)) in points {
            interval
                .into_iter()
                .for_each(|(low, high)| svg.line([at(along, low), at(along, high)], colour, 1.0));
            svg.marker(at(along, value), i, colour);
        }
        if !name.is_empty() {
            svg.marker((right + 26.0, top + ROW * (i as f64 + 0.5)), i, colour);
            svg.text((right + 36.0, top + ROW * (i as f64 + 0.5)), Anchor::Start, name);
        }
    }
    svg
}

/// A labelled row for each value: a point on its interval or, without one, a bar from zero.
pub(super) fn rows(rows: &[(String, Value)], title: &str) -> Svg {
    let (left, bottom) = (label_room(rows.iter().map(|row| row.0.as_str())), ROW * rows.len() as f64 + 4.0);
    let mut svg = Svg::new(left + AREA.0 + 80.0, bottom + 46.0);
    let x = Axis::new(
        rows.iter().flat_map(|row| row.1.1.map_or([0.0, row.1.0], Into::into)),
        (left, left + AREA.0),
    );
    x.draw(&mut svg, (0.0, bottom), title);
    for (i, (label, Value(value, interval))) in rows.iter().enumerate() {
        let y = ROW * (i as f64 + 0.6);
        svg.text((left - 8.0, y), Anchor::End, label);
        svg.text(
            (left + AREA.0 + 10.0, y),
            Anchor::Start,
            &if value.fract() == 0.0 { value.to_string() } else { number(*value) },
        );
        if let &Some((low, high)) = interval {
            svg.line([(x.at(low), y), (x.at(high), y)], SERIES[0], 1.5);
            svg.marker((x.at(*value), y), 0, SERIES[0]);
        } else {
            let (zero, end) = (x.at(0.0), x.at(*value));
            svg.rectangle((zero.min(end), y - 7.0), ((end - zero).abs(), 14.0), &signed(value.signum()));
        }
    }
    svg
}

/// A square of cells with these `labels` on both sides. `cell` gives a strength from 0 to 1, and a text.
pub(super) fn matrix(
    labels: &[&str],
    titles: [&str; 2],
    cell: impl Fn(usize, usize) -> Option<(f64, String)>,
) -> Svg {
    let cells = Vec::from_iter((0..labels.len().pow(2)).map(|i| cell(i / labels.len(), i % labels.len())));
    let widest = cells.iter().flatten().map(|cell| cell.1.len()).max().unwrap_or(0);
    let (margin, side) =
        (label_room(labels.iter().copied()) + 18.0, (widest as f64 * CHARACTER + 10.0).max(24.0));
    let (whole, centre) = (side * labels.len() as f64, |i: usize| margin + side * (i as f64 + 0.5));
    let mut svg = Svg::new(margin + whole + 30.0, margin + whole + 10.0);
    svg.styled_text((8.0, margin + whole / 2.0), Anchor::Middle, -90, GREY, titles[0]);
    svg.styled_text((margin + whole / 2.0, 8.0), Anchor::Middle, 0, GREY, titles[1]);
    for (i, label) in labels.iter().enumerate() {
        svg.text((margin - 6.0, centre(i)), Anchor::End, label);
        svg.styled_text((centre(i), margin - 6.0), Anchor::Start, -90, INK, label);
    }
    svg.rectangle((margin, margin), (whole, whole), "#f6f6f6");
    for (i, (strength, text)) in cells.iter().enumerate().filter_map(|(i, cell)| Some((i, cell.as_ref()?))) {
        let (x, y) = (centre(i % labels.len()), centre(i / labels.len()));
        svg.rectangle(
            (x - side / 2.0 + 0.5, y - side / 2.0 + 0.5),
            (side - 1.0, side - 1.0),
            &signed(-0.1 - 0.9 * strength),
        );
        svg.styled_text((x, y), Anchor::Middle, 0, if *strength > 0.65 { "#fff" } else { INK }, text);
    }
    svg
}
