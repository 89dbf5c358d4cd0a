//! A line of a list whose columns have no titles: a path, or a name and its paths.
//!
//! A line may mix separators, as Simka's `s1: a_1.fq, b_1.fq; a_2.fq, b_2.fq` does.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::io::samples::names::{has_sequence_suffix, stem};
use crate::io::tables::cells::{self, Cells, SEPARATORS, is_separator};

/// A comment has no paths.
#[derive(Default)]
pub struct Line {
    pub name: Option<String>,
    pub paths: Vec<PathBuf>,
}

impl Line {
    pub fn split(text: &str) -> Result<Self> {
        let cells = filled_cells(text);
        if let Some(comment) = text.trim_start().strip_prefix('#') {
            ensure!(
                comment.starts_with(is_separator) || !cells.iter().any(|cell| exists(cell)),
                "it could be a comment or not; put a space after the `#`, or quotes around the name"
            );
            return Ok(Self::default());
        }
        let (name, mut paths) = match &cells[..] {
            [] => return Ok(Self::default()),
            // A spreadsheet quotes a comment that holds its separator.
            [comment] if comment.starts_with('#') && !exists(comment) => return Ok(Self::default()),
            [cell] => match cell.contains(':').then(|| name_and_files(cell)).flatten() {
                Some(found) if !exists(cell) => found,
                _ => return Ok(Self { name: None, paths: vec![(**cell).into()] }),
            },
            [name, path, ..] => split_name(name, path, text.contains('\t')),
        };
        for cell in cells[1..].iter().filter(|cell| *cell != ":") {
            add_paths(cell, &mut paths);
        }
        // As when two mates are given a line without a name, and the first would be lost.
        let is_another_file = has_sequence_suffix(name.as_ref())
            && Path::new(name).is_file()
            && paths.first().is_none_or(|path| stem(name.as_ref()) != stem(path.as_ref()));
        ensure!(!is_another_file, "{name} is a file, where a name was expected");
        ensure!(!paths.is_empty(), "{name} has no file");
        Ok(Self { name: Some(name.into()), paths: paths.into_iter().map(Into::into).collect() })
    }
}

pub fn names_a_file(text: &str) -> bool {
    filled_cells(text).iter().any(|cell| exists(cell))
}

pub fn exists(cell: &str) -> bool {
    Path::new(cell).exists()
}

/// The cells that are not empty. Other separators than the tab may be part of a path.
fn filled_cells(text: &str) -> Cells<'_> {
    let at = |separator| {
        let mut cells = cells::split(text, separator);
        cells.retain(|cell| !cells::is_empty(cell));
        cells
    };
    if text.trim().contains('\t') || !text.contains(is_separator) {
        return at(b'\t');
    }
    let present = SEPARATORS.into_iter().filter(|&at| at == b'\t' || cells::has(text, at));
    let ends_in_file = |cells: &Cells| cells.last().is_some_and(|cell: &Cow<str>| exists(cell));
    present.map(at).find(ends_in_file).unwrap_or_else(|| at(b'\t'))
}

/// The name in a line's first `cell`, and the files that another separator puts after it there.
fn split_name<'a>(cell: &'a str, next_path: &str, has_tab: bool) -> (&'a str, Vec<&'a str>) {
    if !cell.contains(ends_name) {
        return (cell, Vec::new());
    }
    let is_named_file = has_sequence_suffix(cell.as_ref());
    let may_end_in_file = (is_named_file || !has_tab)
        // As in `my b.fa,genomes/my b.fa`.
        && stem(cell.as_ref()) != stem(next_path.as_ref());
    let mistyped = || {
        let is_mistyped = is_named_file && (!has_tab || cell.contains(": ")) && !exists(cell);
        let (name, path) = cell.split_once(ends_name).filter(|_| is_mistyped)?;
        Some((name, vec![path.trim_start_matches(ends_name)]))
    };
    let found = may_end_in_file.then(|| name_and_files(cell).or_else(mistyped)).flatten();
    let bare =
        Some(cell.trim_end_matches([':', ';', ',']).trim_end()).filter(|name| !name.is_empty());
    found.unwrap_or((bare.filter(|_| !has_tab || cell.ends_with(':')).unwrap_or(cell), Vec::new()))
}

/// The shortest start of `text` after which come only files, and those files.
fn name_and_files(text: &str) -> Option<(&str, Vec<&str>)> {
    text.match_indices(ends_name).filter(|&(at, _)| at > 0).find_map(|(at, _)| {
        let mut paths = Vec::new();
        add_paths(text[at..].trim_start_matches(ends_name), &mut paths);
        let are_files = paths.iter().all(|path| Path::new(path).is_file());
        are_files.then_some((&text[..at], paths))
    })
}

/// Adds the path that is `cell` or, if there is none, the paths that it holds between separators.
fn add_paths<'a>(cell: &'a str, paths: &mut Vec<&'a str>) {
    // A look at the disk is slow, and needless where only the folders have spaces.
    let may_be_several = cell.contains([';', ','])
        || cell
            .rsplit_once(' ')
            .is_some_and(|(start, end)| start.contains('.') || !end.contains('/'));
    if !may_be_several || exists(cell) {
        return paths.push(cell);
    }
    let separator = [';', ',', ' '].into_iter().find(|&separator| cell.contains(separator));
    let parts = cell.split(separator.unwrap_or(' ')).map(str::trim).filter(|part| !part.is_empty());
    let mut inner = Vec::new();
    parts.for_each(|part| add_paths(part, &mut inner));
    paths.extend(if inner.iter().any(|path| exists(path)) { inner } else { vec![cell] });
}

fn ends_name(c: char) -> bool {
    c == ':' || is_separator(c)
}
