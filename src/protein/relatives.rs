//! Grouping related sequences, in time about linear in their residues.
//!
//! Two sequences are related if they share five residues in a row, and a gapless stretch through those is too
//! alike for chance. That finds nearly all pairs above half identity, and few below a third.

use rayon::prelude::*;

const SEED: usize = 5;
/// Earlier places of a seed that are tried. Relatives are linked in chains, so a few are enough.
const TRIED: usize = 6;
/// A stretch scores this for each identity and -1 otherwise, so it gains above a quarter identity.
const MATCH: i32 = 3;
/// Chance reaches this about once in 10¹³ tries. A short peptide needs only 60% identity.
const RELATED: i32 = 36;
/// A stretch ends when it has fallen this far from its best.
const DROP: i32 = 20;
/// The fewest seeds in a wave.
const WAVE: usize = 1 << 13;

/// For each sequence, the first of those that chains of related pairs join it to. Empty ones stand alone.
pub fn relatives(sequences: &[&[u8]]) -> Vec<usize> {
    let (mut leaders, seeds) = (Vec::from_iter(0..sequences.len()), sorted_seeds(sequences));
    let place = |seed: &Seed| (sequences[seed.sequence as usize], seed.at as usize);
    // The threads share a wave of seeds, and pass over the pairs that earlier waves have joined.
    let wave = sequences.len().max(WAVE);
    for first in (0..seeds.len()).step_by(wave) {
        let (seeds, known) = (&seeds, &leaders);
        let links = (first..seeds.len().min(first + wave)).into_par_iter().flat_map_iter(|i| {
            let (own, earlier) = (&seeds[i], seeds[..i].iter().rev().take(TRIED));
            earlier.take_while(move |other| other.residues == own.residues).filter_map(move |other| {
                let [a, b] = [own, other].map(|seed| known[seed.sequence as usize]);
                (a != b && are_related(place(own), place(other))).then_some([a, b])
            })
        });
        for link in links.collect::<Vec<_>>() {
            let [a, b] = link.map(|i| leader(&mut leaders, i));
            leaders[a.max(b)] = a.min(b);
        }
        // Each leader comes before its followers, so one pass leaves no chain.
        (0..leaders.len()).for_each(|i| leaders[i] = leaders[leaders[i]]);
    }
    leaders
}

/// Some residues in a row, and where they are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Seed {
    residues: u64,
    sequence: u32,
    at: u32,
}

fn sorted_seeds(sequences: &[&[u8]]) -> Vec<Seed> {
    let mut seeds = Vec::with_capacity(sequences.iter().map(|sequence| sequence.len()).sum());
    for (residues, sequence) in sequences.iter().zip(0..) {
        let packed = |window: &[u8]| window.iter().fold(0, |all, &residue| all << 8 | u64::from(residue));
        let windows = residues.windows(residues.len().clamp(1, SEED)).map(packed);
        seeds.extend(windows.zip(0..).map(|(residues, at)| Seed { residues, sequence, at }));
    }
    seeds.par_sort_unstable();
    seeds
}

fn leader(leaders: &mut [usize], mut i: usize) -> usize {
    while leaders[i] != i {
        leaders[i] = leaders[leaders[i]];
        i = leaders[i];
    }
    i
}

fn are_related((a, i): (&[u8], usize), (b, j): (&[u8], usize)) -> bool {
    let (after, forward) = extend(a[i..].iter().zip(&b[j..]));
    let (before, backward) = extend(a[..i].iter().rev().zip(b[..j].iter().rev()));
    // A shared tag or linker must not join proteins, so the stretch has to be a fair part of the shorter.
    let (shorter, longer) = (a.len().min(b.len()), a.len().max(b.len()));
    before + after >= RELATED.min(7 * longer as i32 / 5) && backward + forward >= (shorter / 3).min(50)
}

/// The best score of a stretch that starts with the first of `pairs`, and its length.
fn extend<'a>(pairs: impl Iterator<Item = (&'a u8, &'a u8)>) -> (i32, usize) {
    let (mut score, mut best) = (0, (0, 0));
    for ((a, b), length) in pairs.zip(1..) {
        score += if a == b && *a != b'X' { MATCH } else { -1 };
        best = best.max((score, length));
        if score < best.0 - DROP {
            break;
        }
    }
    best
}
