//! The comment that starts an output and records its settings, in the form that sgtr reads.

use std::fmt;

#[derive(Clone)]
pub struct FirstLine(String);

impl FirstLine {
    /// A line that names the tool.
    pub fn new(source: &str) -> Self {
        Self(format!("#source:{source}"))
    }

    pub(super) fn settings(&self) -> impl Iterator<Item = (&str, &str)> {
        settings(&self.0)
    }

    /// Adds a setting, as the command line spells it.
    pub fn with_choice(self, key: &str, choice: impl clap::ValueEnum) -> Self {
        self.with(key, choice.to_possible_value().unwrap_or_default().get_name())
    }

    /// Adds a setting. Characters that would split or end the line are percent-encoded.
    pub fn with(mut self, key: &str, value: impl fmt::Display) -> Self {
        self.0 += &format!(";{key}:");
        for c in value.to_string().chars() {
            match c {
                ';' | ':' | '#' | '%' | '\t' | '\n' | '\r' => {
                    self.0 += &format!("%{:02X}", c as u8)
                }
                _ => self.0.push(c),
            }
        }
        self
    }
}

impl fmt::Display for FirstLine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// The keys and values of a comment.
pub fn settings(comment: &str) -> impl Iterator<Item = (&str, &str)> {
    comment.split(';').filter_map(|pair| pair.split_once(':'))
}
