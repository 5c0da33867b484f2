//! The `protlens` command. Each subcommand's file parses its arguments, calls the library and prints.

#![forbid(unsafe_code)]

mod compare;
mod completions;
mod console;
mod embed;
mod eval;
mod explain;
mod fuse;
mod info;
mod labelled;
mod mi;
mod predict;
mod resources;
mod shard;
mod signal;
mod sources;
mod train;
mod training;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::num::NonZeroU16;
use std::path::Path;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use console::Console;
use protlens::kernels::Isa;
use protlens::random::DEFAULT_SEED;
use protlens::{Error, Result};

/// Protein sequences to predictions, with the residues that drove them
#[derive(Parser)]
#[command(version, after_help = "Example:\n  protlens signal predict proteome.faa -o signals.tsv")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Threads to use [default: the cores that this job was given]
    #[arg(short, long, global = true, value_name = "N", help_heading = "Common options")]
    threads: Option<NonZeroU16>,
    /// Print only warnings and errors
    #[arg(short, long, global = true, help_heading = "Common options")]
    quiet: bool,
    /// Seed for everything random
    #[arg(long, global = true, default_value_t = DEFAULT_SEED, help_heading = "Common options")]
    seed: u64,
}

#[derive(Subcommand)]
enum Command {
    /// Find signal peptides, and train and score the models that do
    #[command(subcommand, after_help = "Example:\n  protlens signal predict proteome.faa -k gramn")]
    Signal(signal::Command),
    Deepsig(signal::deepsig::DeepSig),
    Embed(embed::Embed),
    /// Fuse several embeddings of the same proteins into one
    #[command(
        subcommand,
        after_help = "Example:\n  protlens fuse fit a.h5 b.h5 --method svd -o fusion.safetensors"
    )]
    Fuse(fuse::Command),
    Mi(mi::Mi),
    Train(train::Train),
    Predict(predict::Predict),
    Eval(eval::Eval),
    Compare(compare::Compare),
    Explain(explain::Explain),
    Info(info::Info),
    Completions(completions::Completions),
}

fn run(cli: Cli) -> Result<()> {
    Isa::from_env().map_err(Error::invalid)?;
    resources::claim(cli.threads)?;
    let console = Console::new(cli.quiet);
    match cli.command {
        Command::Signal(command) => command.run(cli.seed, &console),
        Command::Deepsig(command) => command.run(&console),
        Command::Fuse(command) => command.run(cli.seed, &console),
        Command::Train(command) => command.run(cli.seed, &console),
        Command::Predict(command) => command.run(&console),
        Command::Eval(command) => command.run(&console),
        Command::Compare(command) => command.run(cli.seed, &console),
        Command::Explain(command) => command.run(&console),
        Command::Info(command) => command.run(),
        Command::Completions(command) => command.run(),
        Command::Mi(command) => command.run(&console),
        Command::Embed(command) => command.run(&console),
    }
}

/// The arguments. Under the name `deepsig`, they are those of that subcommand.
fn arguments() -> Vec<OsString> {
    let mut arguments = Vec::from_iter(std::env::args_os());
    if arguments.first().is_some_and(|name| Path::new(name).file_stem() == Some("deepsig".as_ref())) {
        arguments.splice(..1, ["protlens".into(), "deepsig".into()]);
    }
    arguments
}

/// Where the HDF5 library panics on a damaged file, ours returns an error, and that is all a user should see.
fn hide_caught_panics() {
    let show = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|place| place.file().contains("rust-hdf5")) {
            show(panic);
        }
    }));
}

fn main() -> ExitCode {
    hide_caught_panics();
    match run(Cli::parse_from(arguments())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if matches!(error.root(), Error::Io(cause) if cause.kind() == ErrorKind::BrokenPipe) => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            console::say(format_args!("error: {error}"));
            ExitCode::FAILURE
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_help_has_an_example_that_parses() {
        let mut commands = vec![Cli::command()];
        while let Some(command) = commands.pop() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let example =
                help.strip_prefix("Example:\n").and_then(|rest| rest.lines().next()).unwrap_or_default();
            assert!(example.contains(command.get_name()), "{} has no example", command.get_name());
            assert!(Cli::try_parse_from(example.split_whitespace()).is_ok(), "{example}");
            commands.extend(command.get_subcommands().cloned());
        }
    }
}
