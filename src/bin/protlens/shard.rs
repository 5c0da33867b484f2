//! The `--shard` option.

use clap::Args;
use protlens::Shard;

#[derive(Args)]
pub(crate) struct ShardArg {
    /// Take only every Nth record, from the Ith on. Shards 1/N to N/N cover the input
    #[arg(long, value_name = "I/N", default_value_t)]
    pub(crate) shard: Shard,
}
