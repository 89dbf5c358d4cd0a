//! Progress bars on a terminal.

use std::io::{self, IsTerminal};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

/// Whether stderr is a terminal that the output is not being written to as well.
pub fn has_own_terminal(writes_stdout: bool) -> bool {
    io::stderr().is_terminal() && !(writes_stdout && io::stdout().is_terminal())
}

/// Makes a bar for each run, one under the other where runs overlap.
pub fn bars() -> impl Fn(&'static str, Option<u64>) -> ProgressBar {
    let bars = MultiProgress::new();
    move |activity, total| {
        let (bar, template) = match total {
            Some(total) => (ProgressBar::new(total), "{msg} {wide_bar} {percent:>3}%, {eta} left"),
            None => (ProgressBar::no_length(), "{msg} {spinner} {elapsed}"),
        };
        let style = ProgressStyle::with_template(template).expect("the templates are valid");
        bars.add(bar.with_style(style).with_message(activity))
    }
}
