//! The comment that starts an output and records its settings, in the form that sgtr reads.

use std::fmt;

/// `%` has to be encoded first, and decoded last.
const SPECIAL: [char; 7] = ['%', ';', ':', '#', '\t', '\n', '\r'];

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

    /// Adds a setting whose values have spaces between them, unless there are none.
    pub fn with_list(self, key: &str, values: impl IntoIterator<Item: fmt::Display>) -> Self {
        let values = Vec::from_iter(values.into_iter().map(|value| value.to_string()));
        if values.is_empty() { self } else { self.with(key, values.join(" ")) }
    }

    /// Adds a setting. Characters that would split or end the line are percent-encoded.
    pub fn with(mut self, key: &str, value: impl fmt::Display) -> Self {
        let encode = |text: String, &special: &char| text.replace(special, &code_of(special));
        self.0 += &format!(";{key}:{}", SPECIAL.iter().fold(value.to_string(), encode));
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

/// A value as it was given to [`FirstLine::with`].
pub fn decoded(value: &str) -> String {
    let decode =
        |text: String, &special: &char| text.replace(&code_of(special), &special.to_string());
    SPECIAL.iter().rfold(value.into(), decode)
}

fn code_of(special: char) -> String {
    format!("%{:02X}", special as u8)
}
