//! `protlens completions`.

use std::path::PathBuf;

use clap::{Args, CommandFactory};
use clap_complete::Shell;
use protlens::Result;
use protlens::io::Output;

/// Print the script that completes protlens's arguments in a shell
#[derive(Args)]
#[command(
    after_help = "Example:\n  protlens completions bash -o protlens.bash\n\nThen put `source protlens.bash`, with its full path, in ~/.bashrc."
)]
pub(crate) struct Completions {
    /// The shell
    shell: Shell,
    /// Where to write the script
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
}

impl Completions {
    pub(crate) fn run(self) -> Result<()> {
        // The generator would panic if a write failed.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Cli::command(), "protlens", &mut script);
        Output::create(&self.output)?.with_text(&String::from_utf8_lossy(&script))?.finish()
    }
}
