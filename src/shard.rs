//! One job's share of an input that several jobs divide among them.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::str::FromStr;

use crate::ids::{RepeatedIds, Tally};
use crate::{Error, Result};

/// Shard `I/N` has the records `I`, `I + N`, `I + 2N` and so on, counted from 1 through all inputs. The default has all.
///
/// Dealing them out needs no count beforehand, so it works on a pipe, and it evens out an input that is sorted by length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "models", derive(serde::Serialize, serde::Deserialize))]
pub struct Shard {
    number: usize,
    count: usize,
}

impl Shard {
    /// Whether it has the record at `index`, counted from 0.
    pub fn has(self, index: usize) -> bool {
        index % self.count + 1 == self.number
    }

    /// One that `shards` lack, if they are not whole sets.
    pub fn missing(shards: impl IntoIterator<Item = Self>) -> Option<Self> {
        let mut copies = BTreeMap::<Self, usize>::new();
        shards.into_iter().for_each(|shard| *copies.entry(shard).or_default() += 1);
        // In a whole set, each shard has as many copies as the next.
        copies.iter().find_map(|(&Self { number, count }, own)| {
            let next = Self { number: number.checked_rem(count)? + 1, count };
            (copies.get(&next).unwrap_or(&0) < own).then_some(next)
        })
    }
}

impl Default for Shard {
    fn default() -> Self {
        Self { number: 1, count: 1 }
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = |(number, count): (&str, &str)| {
            Some(Self { number: number.parse().ok()?, count: count.parse().ok()? })
        };
        text.split_once('/')
            .and_then(parse)
            .filter(|shard| (1..=shard.count).contains(&shard.number))
            .ok_or_else(|| {
                Error::invalid(format!("{text:?} is no shard; write I/N with I from 1 to N, such as 3/8"))
            })
    }
}

impl Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

/// Picks a shard's records as they pass. It sees the other ids too, so that a repeat is one in every shard.
#[derive(Clone, Debug)]
pub struct Selection {
    shard: Shard,
    passed: usize,
    ids: RepeatedIds,
    /// The picked records whose id had come before.
    pub repeats: Tally,
}

impl Selection {
    /// Before the first record.
    pub fn new(shard: Shard) -> Self {
        Self { shard, passed: 0, ids: RepeatedIds::default(), repeats: Tally::default() }
    }

    /// If the next record is the shard's: whether its `id` has come before.
    pub fn pick(&mut self, id: &str) -> Option<bool> {
        let (is_repeat, is_picked) = (self.ids.is_repeat(id), self.shard.has(self.passed));
        self.passed += 1;
        if is_repeat && is_picked {
            self.repeats.add(id);
        }
        is_picked.then_some(is_repeat)
    }
}
