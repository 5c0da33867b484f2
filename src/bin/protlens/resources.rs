//! What the job was given: its cores, and its open files.

use std::num::{NonZeroU16, NonZeroUsize};

use protlens::{Error, Result};

/// Where Slurm, Grid Engine, PBS and LSF give a job's cores. Not every cluster also confines the job to them.
const SCHEDULERS: [&str; 4] = ["SLURM_CPUS_PER_TASK", "NSLOTS", "NCPUS", "LSB_DJOB_NUMPROC"];

/// Those that the affinity mask, the control group and a scheduler all allow.
fn cores() -> usize {
    let given = SCHEDULERS.iter().filter_map(|name| std::env::var(name).ok()?.parse().ok());
    given.chain(std::thread::available_parallelism()).min().map_or(1, NonZeroUsize::get)
}

pub(crate) fn claim(threads: Option<NonZeroU16>) -> Result<()> {
    // Every shard of a source stays open. If the limit stays as it is, opening one too many says so.
    let _ = rlimit::increase_nofile_limit(u64::MAX);
    // This thread joins the pool, so that short parallel steps need not wake it.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.map_or_else(cores, |n| n.get().into()));
    pool.use_current_thread().build_global().map_err(Error::invalid)
}
