//! Small changes to a sound file, of the kinds that parsers get wrong.

use std::ops::Range;

use protlens::random::Random;
use rand::RngExt;
use rand::seq::IndexedRandom;

const NUMBERS: [&str; 14] = [
    "0",
    "1",
    "2",
    "3",
    "-1",
    "65536",
    "1000000000",
    "4294967296",
    "9223372036854775807",
    "18446744073709551615",
    "1e38",
    "1e-45",
    "0.5",
    "null",
];
const TOKENS: [&[u8]; 20] = [
    b"\n",
    b"\r",
    b"\t",
    b",",
    b";",
    b" ",
    b"\"",
    b">",
    b"|",
    b"=",
    b"[",
    b"]",
    b"*",
    b"#",
    b"@",
    b"\0",
    b"\xff",
    "é".as_bytes(),
    b"NA",
    b"position",
];
const INTEGERS: [u64; 8] = [0, 1, 0x7f, 0xffff, 1 << 24, (1 << 31) - 1, 1 << 40, u64::MAX];

/// The runs of bytes that pass `test`.
fn runs(bytes: &[u8], test: fn(&u8) -> bool) -> Vec<Range<usize>> {
    let mut end = 0;
    let spans = bytes.chunk_by(|a, b| test(a) == test(b)).map(|run| {
        end += run.len();
        end - run.len()..end
    });
    spans.filter(|span| test(&bytes[span.start])).collect()
}

fn change(bytes: &mut Vec<u8>, random: &mut Random) -> Option<()> {
    let start = random.random_range(0..=bytes.len());
    let span = |most: usize| start..bytes.len().min(start + most);
    let (place, new): (_, Vec<u8>) = match random.random_range(0..12) {
        0..=2 => (runs(bytes, u8::is_ascii_digit).choose(random)?.clone(), (*NUMBERS.choose(random)?).into()),
        3 => {
            let words = runs(bytes, u8::is_ascii_alphanumeric);
            (words.choose(random)?.clone(), bytes[words.choose(random)?.clone()].into())
        }
        4 => (span(1), vec![bytes.get(start)? ^ 1 << random.random_range(0..8)]),
        5 => (span(1), vec![random.random()]),
        6 | 7 => {
            let place = span(1 << random.random_range(0..4));
            (place.clone(), INTEGERS.choose(random)?.to_le_bytes()[..place.len()].into())
        }
        8 => (span(0), (*TOKENS.choose(random)?).into()),
        9 => (span(1 << random.random_range(0..8)), Vec::new()),
        10 => (span(0), bytes[span(1 << random.random_range(0..8))].into()),
        _ => (start..bytes.len(), Vec::new()),
    };
    bytes.splice(place, new);
    Some(())
}

/// `sound` with a few changes. In a safetensors file they mostly go to the header, whose length is then put right.
pub(crate) fn mutate(sound: &[u8], random: &mut Random) -> Vec<u8> {
    let header =
        sound.split_first_chunk().filter(|(_, rest)| rest.starts_with(b"{\"") && random.random_bool(0.9));
    let header =
        header.and_then(|(length, rest)| rest.split_at_checked(u64::from_le_bytes(*length) as usize));
    let mut bytes = header.map_or(sound, |parts| parts.0).to_vec();
    for _ in 0..[1, 1, 2, 4][random.random_range(0..4)] {
        change(&mut bytes, random);
    }
    header.map_or(bytes.clone(), |(_, tensors)| {
        [&(bytes.len() as u64).to_le_bytes()[..], &bytes, tensors].concat()
    })
}
