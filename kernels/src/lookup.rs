//! Convolution over one-hot input, which is a sum of table rows.

use crate::isa::{Isa, dispatch};
use crate::rows::{add, dot};
use crate::view::{MatMut, MatRef};

/// The shape of a same-padded convolution over symbols. Its table has a row for each tap and symbol, in
/// that order. A token of `symbols` or above is a zero vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lookup {
    /// The kernel's width, which must be odd.
    pub taps: usize,
    /// The size of the alphabet.
    pub symbols: usize,
}

impl Lookup {
    /// The input positions that output `position` reads, each with its row of the table.
    #[inline(always)]
    pub fn reads(self, tokens: &[u8], position: usize) -> impl Iterator<Item = (usize, usize)> {
        let half = self.taps / 2;
        (position.saturating_sub(half)..tokens.len().min(position + half + 1)).filter_map(move |source| {
            let (tap, symbol) = (source + half - position, usize::from(tokens[source]));
            (symbol < self.symbols).then_some((source, tap * self.symbols + symbol))
        })
    }

    fn check(self, tokens: &[u8], table: MatRef<'_, f32>, out: MatRef<'_, f32>) {
        assert!(self.taps % 2 == 1 && table.rows() == self.taps * self.symbols, "a table unlike {self:?}");
        assert_eq!((out.rows(), out.cols()), (tokens.len(), table.cols()), "the shape of a look-up's output");
    }
}

impl Isa {
    /// Adds the convolution of one sequence of `tokens` to `out`.
    pub fn lookup(self, lookup: Lookup, tokens: &[u8], table: MatRef<'_, f32>, mut out: MatMut<'_, f32>) {
        lookup.check(tokens, table, out.view());
        dispatch!(self, simd => for position in 0..tokens.len() {
            let out = out.row_mut(position);
            for (_, row) in lookup.reads(tokens, position) {
                add(simd, out, table.row(row));
            }
        })
    }

    /// Adds the table's gradient to `table_gradient`, given the output's.
    pub fn lookup_table_gradient(
        self,
        lookup: Lookup,
        tokens: &[u8],
        out_gradient: MatRef<'_, f32>,
        mut table_gradient: MatMut<'_, f32>,
    ) {
        lookup.check(tokens, table_gradient.view(), out_gradient);
        dispatch!(self, simd => for position in 0..tokens.len() {
            for (_, row) in lookup.reads(tokens, position) {
                add(simd, table_gradient.row_mut(row), out_gradient.row(position));
            }
        })
    }

    /// Adds the gradient of each position's one-hot entry to `input_gradient`, given the output's.
    pub fn lookup_input_gradient(
        self,
        lookup: Lookup,
        tokens: &[u8],
        table: MatRef<'_, f32>,
        out_gradient: MatRef<'_, f32>,
        input_gradient: &mut [f32],
    ) {
        lookup.check(tokens, table, out_gradient);
        dispatch!(self, simd => for position in 0..tokens.len() {
            for (source, row) in lookup.reads(tokens, position) {
                input_gradient[source] += dot(simd, table.row(row), out_gradient.row(position));
            }
        })
    }
}
