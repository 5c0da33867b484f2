//! Grouping related sequences, in time linear in their residues.
//!
//! Two sequences are related if they share five residues in a row, and a gapless stretch through those is too
//! alike for chance. That finds nearly all pairs above half identity, and few below a third.

use std::collections::HashMap;

const SEED: usize = 5;
/// Earlier places of a seed that are tried. Relatives are linked in chains, so a few are enough.
const TRIED: usize = 6;
/// A stretch scores this for each identity and -1 otherwise, so it gains above a quarter identity.
const MATCH: i32 = 3;
/// Chance reaches this about once in 10¹³ tries. A short peptide needs only 60% identity.
const RELATED: i32 = 36;
/// A stretch ends when it has fallen this far from its best.
const DROP: i32 = 20;

/// For each sequence, the first of those that chains of related pairs join it to. Empty ones stand alone.
pub fn relatives(sequences: &[&[u8]]) -> Vec<usize> {
    let mut leaders = Vec::from_iter(0..sequences.len());
    let mut places: HashMap<&[u8], Vec<(u32, u32)>> = HashMap::new();
    for (i, &sequence) in sequences.iter().enumerate().filter(|(_, sequence)| !sequence.is_empty()) {
        for (at, seed) in sequence.windows(SEED.min(sequence.len())).enumerate() {
            let earlier = places.entry(seed).or_default();
            for &(j, other_at) in earlier.iter().rev().take(TRIED) {
                let (own, other) = (leader(&mut leaders, i), leader(&mut leaders, j as usize));
                if own != other && are_related((sequence, at), (sequences[j as usize], other_at as usize)) {
                    leaders[own.max(other)] = own.min(other);
                }
            }
            earlier.push((i as u32, at as u32));
        }
    }
    (0..sequences.len()).map(|i| leader(&mut leaders, i)).collect()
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
