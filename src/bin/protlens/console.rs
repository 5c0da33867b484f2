//! Everything that goes to standard error: progress, warnings and the closing line.

use std::fmt::Display;
use std::io::{IsTerminal, Write, stderr};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressDrawTarget, ProgressStyle};
use protlens::ids::Tally;
use protlens::{Progress, Result, Shard};

/// Where standard error is a log file, progress is a line this often.
const LOG_INTERVAL: Duration = Duration::from_secs(30);

pub(crate) struct Console {
    quiet: bool,
    bar: ProgressBar,
    started: Instant,
    last_logged: Mutex<Instant>,
}

/// Prints a line. A standard error that cannot be written must not fail the run.
pub(crate) fn say(line: impl Display) {
    // In one write, since the jobs of a workflow share a log.
    let _ = stderr().write_all(format!("protlens: {line}\n").as_bytes());
}

impl Console {
    pub(crate) fn new(quiet: bool) -> Self {
        let started = Instant::now();
        Self { quiet, bar: ProgressBar::hidden(), started, last_logged: Mutex::new(started) }
    }

    pub(crate) fn warn(&self, message: impl Display) {
        self.bar.suspend(|| say(format_args!("warning: {message}")));
    }

    /// Warns about the ids in `tally`, if there are any.
    pub(crate) fn warn_about(&self, what: &str, tally: &Tally) {
        if tally.count() > 0 {
            self.warn(format_args!("{what}: {tally}"));
        }
    }

    /// Warns about repeated ids, and if there was no input. A later shard may be empty though the input is not.
    pub(crate) fn warn_about_records(&self, count: usize, shard: Shard, repeats: &Tally) {
        self.warn_about("records that repeat an id, all kept", repeats);
        if count == 0 && shard.has(0) {
            self.warn("there are no proteins in the input");
        }
    }

    /// The closing line.
    pub(crate) fn done(&self, summary: impl Display) {
        self.bar.finish_and_clear();
        if !self.quiet {
            say(format_args!("{summary} ({:.2} s)", self.started.elapsed().as_secs_f64()));
        }
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

impl Progress for Console {
    fn start(&self, stage: &str, total: u64) {
        let template =
            if total == 0 { "{msg}: {human_pos}" } else { "{msg} {wide_bar} {percent}%, {eta} left" };
        self.bar.set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
        self.bar.reset();
        self.bar.set_length(total);
        self.bar.set_message(stage.to_string());
        if !self.quiet {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
    }

    fn resumed(&self, work: &str) {
        if !self.quiet {
            self.bar.suspend(|| say(format_args!("resuming after {work}")));
        }
    }

    fn advance(&self, units: u64) -> Result<()> {
        self.bar.inc(units);
        if !self.quiet
            && let Ok(mut last) = self.last_logged.try_lock()
            && last.elapsed() > LOG_INTERVAL
            && !stderr().is_terminal()
            && self.bar.length().is_some()
        {
            *last = Instant::now();
            let (stage, done, left) =
                (self.bar.message(), self.bar.position(), HumanDuration(self.bar.eta()));
            match self.bar.length() {
                Some(total @ 1..) => say(format_args!("{stage}: {}%, {left} left", 100 * done / total)),
                _ => say(format_args!("{stage}: {done}")),
            }
        }
        Ok(())
    }
}
