//! What every program shares: flags, exit status, progress, the summary line and metrics.

mod exit;
mod files;
mod flags;
mod manual;
mod metrics;
mod progress;
mod queues;
mod session;

use std::io::{self, IsTerminal, Write};

use anyhow::{Error, Result};
use clap::{CommandFactory, Parser};

use crate::{Summary, UsageError};
use exit::{BAD_USAGE, FAILURE, exit};
use files::Files;

pub use exit::Allocator;
pub use flags::{Shared, svg_path};
pub use session::Session;

/// A program's command line.
pub trait Program: Parser {
    /// Whether it calls [`Session::plan_gpu`] itself, once it has seen what its inputs are.
    const PLANS_GPU: bool = false;

    /// The flags that all programs have.
    fn shared(&self) -> &Shared;

    /// Whether stdin will be read only because no input was named.
    fn defaults_to_stdin(&self) -> bool;

    /// Whether the output may replace an input, because it takes in what that holds.
    fn grows_input(&self) -> bool {
        false
    }

    /// Whether zero bytes is a valid output, which a failed run must then not leave in a pipe.
    fn may_write_nothing(&self) -> bool {
        false
    }

    /// Does the work, and writes to [`Session::output`].
    fn run(self, session: &mut Session) -> Result<Summary>;
}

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
    // SAFETY: no other thread has been started.
    unsafe { queues::claim() };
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

/// One write, so that the lines of piped programs do not mix. A closed stderr is no failure.
fn say(line: &str) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}
