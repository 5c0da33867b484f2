//! Text and shapes in SVG. Every piece of users' text goes through [`Text`].

use std::fmt::{self, Display, Write};

use super::colours::INK;

/// The width of a character at the usual size, for laying out labels.
pub(super) const CHARACTER: f64 = 7.0;
/// A longer label is cut short, and shown whole when the pointer rests on it.
const LONGEST_LABEL: usize = 48;

/// Text that stays text in HTML and in XML.
pub(super) struct Text<'a>(pub(super) &'a str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '<' | '>' | '&' | '"' | '\'' => write!(f, "&#{};", u32::from(character)),
            _ if character.is_control() => f.write_char(char::REPLACEMENT_CHARACTER),
            _ => f.write_char(character),
        })
    }
}

/// The first `most` characters of `text`, with an ellipsis if there are more.
pub(super) fn shortened(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]))
}

/// The room that the longest of `labels` needs.
pub(super) fn label_room<'a>(labels: impl IntoIterator<Item = &'a str>) -> f64 {
    labels.into_iter().map(|label| label.chars().count().min(LONGEST_LABEL + 1)).max().unwrap_or(0) as f64
        * CHARACTER
        + 16.0
}

/// About three digits of `value`.
pub(super) fn number(value: f64) -> String {
    let decimals = if value == 0.0 || !value.is_finite() { 0.0 } else { 2.0 - value.abs().log10().floor() };
    format!("{value:.*}", decimals.clamp(0.0, 8.0) as usize)
}

pub(super) type Point = (f64, f64);

/// Which part of a text stands at its point.
#[derive(Clone, Copy)]
pub(super) enum Anchor {
    Start,
    Middle,
    End,
}

/// A picture that needs no style sheet, so that it can be saved by itself.
pub(super) struct Svg {
    size: Point,
    body: String,
}

impl Svg {
    pub(super) fn new(width: f64, height: f64) -> Self {
        Self { size: (width, height), body: String::new() }
    }

    pub(super) fn markup(&mut self, markup: impl Display) {
        write!(self.body, "{markup}").expect("a string takes any text");
    }

    pub(super) fn text(&mut self, at: Point, anchor: Anchor, text: &str) {
        self.styled_text(at, anchor, 0, INK, text);
    }

    /// Text that is centred on `y`, and turned by `degrees`.
    pub(super) fn styled_text(
        &mut self,
        (x, y): Point,
        anchor: Anchor,
        degrees: i32,
        colour: &str,
        text: &str,
    ) {
        let (anchor, short) = (["start", "middle", "end"][anchor as usize], shortened(text, LONGEST_LABEL));
        let turn = if degrees == 0 {
            String::new()
        } else {
            format!(r#" transform="rotate({degrees} {x:.1} {y:.1})""#)
        };
        let whole = if short == text {
            String::new()
        } else {
            format!("<title>{}</title>", Text(&shortened(text, 500)))
        };
        self.markup(format_args!(
            r#"<text x="{x:.1}" y="{:.1}" text-anchor="{anchor}" fill="{colour}"{turn}>{}{whole}</text>"#,
            y + 4.0,
            Text(&short)
        ));
    }

    pub(super) fn rectangle(&mut self, (x, y): Point, (width, height): Point, colour: &str) {
        self.markup(format_args!(
            r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" fill="{colour}"/>"#
        ));
    }

    pub(super) fn line(&mut self, points: impl IntoIterator<Item = Point>, colour: &str, width: f64) {
        let points: String = points.into_iter().map(|(x, y)| format!("{x:.1},{y:.1} ")).collect();
        self.markup(format_args!(
            r#"<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="{width}"/>"#
        ));
    }

    /// A circle, a square, a diamond or a triangle in turn, so that series differ in more than colour.
    pub(super) fn marker(&mut self, (x, y): Point, series: usize, colour: &str) {
        let outline = [
            "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
            "m-3-3h6v6h-6",
            "m0-4.5l4.5 4.5-4.5 4.5-4.5-4.5",
            "m0-4.5l4.5 8h-9",
        ][series % 4];
        self.markup(format_args!(r#"<path d="M{x:.1} {y:.1}{outline}z" fill="{colour}"/>"#));
    }
}

impl Display for Svg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { size: (width, height), body } = self;
        write!(
            f,
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0}" height="{height:.0}" viewBox="0 0 {width:.0} {height:.0}" "#
        )?;
        write!(
            f,
            r#"font-family="Helvetica,Arial,sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>{body}</svg>"#
        )
    }
}
