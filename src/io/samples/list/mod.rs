//! Lists of files: a line of `path` or `name<TAB>path` for each, or a sample sheet.
//!
//! Which paths exist settles how a line is split. A line that could be a mistyped path is never
//! passed over.

mod line;
mod sheet;

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use crate::io::tables::{Record, Text, composed};
use line::Line;
use sheet::Sheet;

/// A path, which may not exist.
pub struct Entry {
    pub line: usize,
    pub name: Option<String>,
    pub path: PathBuf,
}

/// The paths in order. Titles may stand above a header.
pub fn read(list: &Path) -> Result<Vec<Entry>> {
    let text = Text::read(list)?;
    let records = text.records(|cells: &[Cow<str>]| cells.iter().any(|cell| line::exists(cell)));
    let first = records
        .iter()
        .position(|record| sheet::is_header(record.text) || line::names_a_file(record.text));
    let (sheet, rows) = match first.map(|first| (records[first], &records[first + 1..])) {
        Some((header, rows)) if sheet::is_header(header.text) => {
            (Sheet::new(list, header.text, rows).with_context(|| place(list, header.line))?, rows)
        }
        _ => (None, &records[..]),
    };
    let entries_of = |record: &Record| {
        let line = sheet.as_ref().and_then(|sheet| sheet.split(*record));
        let line = line.unwrap_or_else(|| Line::split(record.text));
        let Line { name, paths } = line.with_context(|| place(list, record.line))?;
        let names = std::iter::repeat_n(name, paths.len());
        let entry = |(name, path)| Entry { line: record.line, name, path };
        Ok(Vec::from_iter(names.zip(paths).map(entry)))
    };
    // Collected twice, so that the error is the first in the file.
    let each: Vec<Result<_>> = rows.par_iter().map(entries_of).collect();
    let mut entries =
        Vec::from_iter(each.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten());
    ensure!(!entries.is_empty(), "{}: the list names no files", text.label);
    unify_unicode_forms(&mut entries);
    Ok(entries)
}

/// What a message about a line starts with.
pub fn place(list: &Path, line: usize) -> String {
    format!("{}: line {line} (expected `path` or `name<TAB>path`)", super::paths::label(list))
}

/// Gives names that differ only in their Unicode form the first of those forms.
fn unify_unicode_forms(entries: &mut [Entry]) {
    let mut first_forms = HashMap::new();
    let names = entries.iter_mut().filter_map(|entry| entry.name.as_mut());
    for name in names.filter(|name| !name.is_ascii()) {
        let first = first_forms.entry(composed(name).into_owned()).or_insert_with(|| name.clone());
        name.clone_from(first);
    }
}
