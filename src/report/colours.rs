//! Colours that colour-blind readers can tell apart.

pub(super) const INK: &str = "#222";
pub(super) const FAINT: &str = "#ddd";
pub(super) const GREY: &str = "#777";
/// Okabe and Ito's, for series.
pub(super) const SERIES: [&str; 7] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000"];

const BLUE: [u8; 3] = [0x00, 0x72, 0xb2];
const ORANGE: [u8; 3] = [0xd5, 0x5e, 0x00];

/// From white at 0 to orange at 1, or to blue at -1.
pub(super) fn signed(strength: f64) -> String {
    let (full, part) = (if strength < 0.0 { BLUE } else { ORANGE }, strength.abs().min(1.0));
    let [red, green, blue] = full.map(|channel| (255.0 - part * f64::from(255 - channel)).round() as u8);
    format!("#{red:02x}{green:02x}{blue:02x}")
}
