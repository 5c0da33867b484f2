//! The networks. Those on residues take only non-negative values into every layer, as deep Taylor requires.

use super::labels::{Class, Kingdom, REGIONS};
use crate::names::named_enum;
use crate::nn::{Conv, Lookup, Network, Node, Pooling};
use crate::protein::AMINO_ACIDS;

named_enum! {
    /// A kind of signal peptide model.
    #[derive(Default)]
    pub enum Architecture as "an architecture" {
        /// A residual network that gives the type and the cleavage site
        #[default]
        Default = "default",
        /// That network as a screen, and then a second one on ESM-2
        Accurate = "accurate",
        /// DeepSig's detector: peptide, membrane or other, with no type or site
        DeepSig = "deepsig",
    }
}

/// The most residues that any network reads.
pub(super) const MAX_WINDOW: usize = 96;
/// The token of padding and of unknown letters, whose one-hot form is all zeros.
pub(super) const BLANK: u8 = AMINO_ACIDS.len() as u8;

/// A network, and what its outputs mean.
pub(super) struct Layout {
    pub(super) network: Network,
    pub(super) outputs: Outputs,
}

#[derive(Clone, Copy)]
pub(super) struct Outputs {
    /// Positions in the input.
    pub(super) length: usize,
    /// Whether the kingdom is an input.
    knows_kingdom: bool,
    /// The class of each of `class_logits`.
    pub(super) classes: &'static [Class],
    pub(super) class_logits: Node,
    /// At each position, a logit for each type of peptide ending there, then one for each residue label.
    pub(super) residue_logits: Option<Node>,
}

impl Outputs {
    /// The place of `class` among the logits.
    pub(super) fn unit(&self, class: Class) -> Option<usize> {
        self.classes.iter().position(|&own| own == class)
    }

    /// The network's context for `kingdom`.
    pub(super) fn context(&self, kingdom: Kingdom) -> usize {
        if self.knows_kingdom { kingdom as usize } else { 0 }
    }

    /// `residues` as tokens, padded to the input's length. Selenocysteine reads as cysteine.
    pub(super) fn tokens(&self, residues: &[u8]) -> impl Iterator<Item = u8> {
        const TOKENS: [u8; 256] = {
            let (mut tokens, mut i) = ([BLANK; 256], 0);
            while i < AMINO_ACIDS.len() {
                tokens[AMINO_ACIDS[i] as usize] = i as u8;
                i += 1;
            }
            tokens[b'U' as usize] = tokens[b'C' as usize];
            tokens
        };
        (0..self.length).map(|i| residues.get(i).map_or(BLANK, |&residue| TOKENS[usize::from(residue)]))
    }
}

impl Architecture {
    /// Whether it gives the peptide's type and cleavage site. If not, every peptide is [`Class::Sp`].
    pub fn gives_sites(self) -> bool {
        self != Self::DeepSig
    }

    /// The kingdoms that get a network of their own, beside the one for [`Kingdom::Any`].
    pub(super) fn specialists(self) -> &'static [Kingdom] {
        match self {
            Self::Default | Self::Accurate => &[],
            Self::DeepSig => &[Kingdom::Eukarya, Kingdom::GramNegative, Kingdom::GramPositive],
        }
    }

    pub(super) fn layout(self, kingdom: Kingdom, window: usize) -> Layout {
        match self {
            Self::Default | Self::Accurate => on_residues(window),
            Self::DeepSig if kingdom == Kingdom::GramNegative => deepsig(19, 32, 128),
            Self::DeepSig => deepsig(13, 16, 64),
        }
    }
}

/// Each position sees 20 residues on either side, and nothing tells it where it is but the N-terminus.
fn on_residues(length: usize) -> Layout {
    let one_hot = Lookup { taps: 1, symbols: AMINO_ACIDS.len() };
    let (net, x) = Network::symbols(length, one_hot, 48, Kingdom::ALL.len());
    residual(net, x, length, &[1, 2, 4, 2, 1], 0.25)
}

/// For `channels` at each position, among which the kingdom is.
pub(super) fn on_states(length: usize, channels: usize) -> Layout {
    let (mut net, x) = Network::features(length, channels);
    let x = net.dropout(x, 0.3);
    let x = net.conv(x, Conv::DENSE, 64);
    residual(net, x, length, &[1, 2, 4], 0.2)
}

fn residual(mut net: Network, mut x: Node, length: usize, dilations: &[usize], dropout: f32) -> Layout {
    for &dilation in dilations {
        let dropped = net.dropout(x, dropout);
        x = net.residual(dropped, Conv { taps: 5, dilation }, x);
    }
    let residue_logits = Some(net.linear(x, Class::PEPTIDES.len() + REGIONS.len()));
    let strongest = net.pool(x, Pooling::Max, length);
    let class_logits = net.linear(strongest, Class::ALL.len());
    let outputs = Outputs { length, knows_kingdom: true, classes: Class::ALL, class_logits, residue_logits };
    Layout { network: net, outputs }
}

fn deepsig(taps: usize, filters: usize, hidden: usize) -> Layout {
    let one_hot = Lookup { taps, symbols: AMINO_ACIDS.len() };
    let (mut net, x) = Network::symbols(MAX_WINDOW, one_hot, filters, 1);
    let mut x = net.pool(x, Pooling::Average, 2);
    for filters in [2 * filters, 4 * filters] {
        x = net.conv(x, Conv { taps, dilation: 1 }, filters);
        x = net.pool(x, Pooling::Average, 2);
    }
    let x = net.flatten(x);
    let x = net.conv(x, Conv::DENSE, hidden);
    let x = net.dropout(x, 0.25);
    let classes = &[Class::Sp, Class::Membrane, Class::Other];
    let class_logits = net.linear(x, classes.len());
    let outputs =
        Outputs { length: MAX_WINDOW, knows_kingdom: false, classes, class_logits, residue_logits: None };
    Layout { network: net, outputs }
}
