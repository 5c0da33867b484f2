//! Covering a long protein with overlapping windows.

use std::ops::Range;

/// The residues that one pass reads, and those of them whose states are kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Window {
    pub(super) read: Range<usize>,
    pub(super) kept: Range<usize>,
}

/// The fewest evenly spaced windows of `size` that overlap by a quarter or more. Each residue is kept from
/// the window in which it is furthest from an edge.
pub(super) fn cover(length: usize, size: usize) -> impl Iterator<Item = Window> {
    let (size, overlap) = (size.min(length), size / 4);
    let gaps = if length > size { (length - size).div_ceil(size - overlap) } else { 0 };
    let start = move |i: usize| (i * (length - size)).checked_div(gaps).unwrap_or(0);
    let border = move |i: usize| match i {
        0 => 0,
        _ if i > gaps => length,
        _ => (start(i - 1) + size + start(i)) / 2,
    };
    (0..=gaps).map(move |i| Window { read: start(i)..start(i) + size, kept: border(i)..border(i + 1) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_residue_is_kept_once_and_away_from_inner_edges() {
        for (length, size) in (1..200).flat_map(|length| [(length, 16), (length, 41), (length * 197, 1022)]) {
            let windows: Vec<Window> = cover(length, size).collect();
            assert!(windows.iter().flat_map(|window| window.kept.clone()).eq(0..length));
            for Window { read, kept } in windows {
                assert!(read.len() == size.min(length) && read.end <= length);
                assert!(read.start == 0 || kept.start - read.start >= size / 8);
                assert!(read.end == length || read.end - kept.end >= size / 8);
            }
        }
    }
}
