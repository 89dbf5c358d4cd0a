//! What every program shares: flags, exit status, progress, the summary line and metrics.

mod exit;
mod files;
mod flags;
mod manual;
mod metrics;
mod progress;
mod queues;
mod session;

use std::io::{self, IsTerminal};

use anyhow::Error;
use clap::CommandFactory;

use crate::UsageError;
use exit::{BAD_USAGE, FAILURE, exit, say};
use files::Files;

pub use exit::Allocator;
pub use flags::{Shared, svg_path};
pub use session::{Program, Session};

/// Defines the `main` and the allocator of a [`Program`].
#[doc(hidden)]
#[macro_export]
macro_rules! main {
    ($program:ty) => {
        #[global_allocator]
        static ALLOCATOR: $crate::cli::Allocator = $crate::cli::Allocator;

        fn main() {
            $crate::cli::main::<$program>()
        }
    };
}

/// Parses the command line, runs the program and ends the process. It must be all that `main` does.
pub fn main<P: Program>() -> ! {
    let mut command = <P as CommandFactory>::command();
    let name = &command.get_name().to_owned();
    if let Some(share) = manual::requested_folder() {
        exit(manual::write(command, &share).map_or_else(|error| report(name, &error), |()| 0));
    }
    let matches = command.get_matches_mut();
    let program = P::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    if program.defaults_to_stdin() && io::stdin().is_terminal() {
        say(&command.render_help().to_string());
        exit(BAD_USAGE);
    }
    // SAFETY: no other thread has been started.
    unsafe { queues::set(program.gpu_queues()) };
    let outputs = exit::prepare(name).unwrap_or_else(|error| exit(report(name, &error)));
    let files = Files::new(&matches);
    // Outlives the session, so that the GPU is released by the exit and not step by step.
    let engine = program.shared().engine(&files).unwrap_or_else(|error| exit(report(name, &error)));
    let run = || session::run(name, program, &engine, files, outputs);
    if let Err(error) = engine.pool().and_then(|pool| pool.enter(run)) {
        let status = report(name, &error);
        outputs.abandon();
        exit(status);
    }
    exit(0)
}

/// Returns the exit status.
fn report(name: &str, error: &Error) -> i32 {
    say(&format!("{name}: error: {error:#}"));
    if error.is::<UsageError>() { BAD_USAGE } else { FAILURE }
}
