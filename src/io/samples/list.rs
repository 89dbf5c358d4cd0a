//! Lists of files, with a line of `path` or `name<TAB>path` for each.
//!
//! Which paths exist settles how a line is split. A line that could be a mistyped path is never
//! passed over.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::{names, paths};
use crate::io::tables::cells::{self, SEPARATORS};
use crate::io::tables::text;

/// What a header may call its first column.
const TITLES: [&str; 8] =
    ["name", "sample", "id", "individual", "genome", "path", "file", "filename"];

/// A path, which may not exist.
pub struct Entry {
    pub line: usize,
    pub name: Option<String>,
    pub path: PathBuf,
}

/// The paths in order. Titles may stand above a header.
pub fn read(list: &Path) -> Result<Vec<Entry>> {
    let lines = text::read_lines(list)?;
    let names_a_file = |line: &str| split(line).iter().any(|cell| exists(cell));
    let start = match lines.iter().position(|line| is_header(line) || names_a_file(line)) {
        Some(header) if is_header(&lines[header]) => {
            ensure!(
                !names_a_file(&lines[header]),
                "{}: it could be a header or not; remove it, or start its path with `./`",
                place(list, header + 1)
            );
            header + 1
        }
        _ => 0,
    };
    let each = lines.par_iter().enumerate().skip(start);
    let each: Vec<_> = each
        .map(|(index, line)| entries(index + 1, line).with_context(|| place(list, index + 1)))
        .collect();
    let entries =
        Vec::from_iter(each.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten());
    ensure!(!entries.is_empty(), "{}: the list names no files", paths::label(list));
    Ok(entries)
}

/// What a message about a line starts with.
pub fn place(list: &Path, line: usize) -> String {
    format!("{}: line {line} (expected `path` or `name<TAB>path`)", paths::label(list))
}

fn entries(line: usize, text: &str) -> Result<Vec<Entry>> {
    let cells = split(text);
    if let Some(comment) = text.trim_start().strip_prefix('#') {
        ensure!(
            comment.starts_with(cells::is_separator) || !cells.iter().any(|cell| exists(cell)),
            "it could be a comment or not; put a space after the `#`, or quotes around the name"
        );
        return Ok(Vec::new());
    }
    let (name, files) = match &cells[..] {
        [name, files @ ..] if !files.is_empty() => (Some(name), files),
        // A spreadsheet quotes a comment that holds its separator.
        [comment] if comment.starts_with('#') && !exists(comment) => (None, &[][..]),
        files => (None, files),
    };
    if let Some(name) = name.map(|name| Path::new(&**name)) {
        // As when two mates are given a line without a name, and the first would be lost.
        let is_another_file = names::has_sequence_suffix(name)
            && name.is_file()
            && names::stem(name) != names::stem(Path::new(&*files[0]));
        ensure!(!is_another_file, "{} is a file, where a name was expected", name.display());
    }
    let entry = |file: &Cow<str>| Entry {
        line,
        name: name.map(|name| name.to_string()),
        path: (**file).into(),
    };
    Ok(files.iter().map(entry).collect())
}

/// The cells that are not empty. Other separators than the tab may be part of a path.
fn split(line: &str) -> Vec<Cow<'_, str>> {
    let at = |separator| {
        let mut cells = cells::split(line, separator);
        cells.retain(|cell| !cells::is_empty(cell));
        cells
    };
    if line.trim().contains('\t') || !line.contains(cells::is_separator) {
        return at(b'\t');
    }
    let ends_in_file = |cells: &Vec<Cow<str>>| cells.last().is_some_and(|cell| exists(cell));
    SEPARATORS.into_iter().map(at).find(ends_in_file).unwrap_or_else(|| at(b'\t'))
}

fn is_header(line: &str) -> bool {
    let (_, cells) = cells::split_at_any(line);
    let first = cells.iter().find(|cell| !cell.is_empty());
    !line.contains(['/', '.'])
        && first.is_some_and(|first| TITLES.iter().any(|title| title.eq_ignore_ascii_case(first)))
}

fn exists(cell: &str) -> bool {
    Path::new(cell).exists()
}
