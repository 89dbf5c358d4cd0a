//! A list whose header says which columns hold the names and the files, as a sample sheet's does.

use std::borrow::Cow;
use std::fs::canonicalize;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};

use super::line::{self, Line};
use crate::io::samples::names::has_sequence_suffix;
use crate::io::tables::cells::{self, Cells};
use crate::io::tables::{Record, titles};

/// What any header may call its first column, beside [`OF_PATHS`].
const FIRST_TITLES: [&str; 5] = ["name", "sample", "id", "individual", "genome"];
/// The columns of files in the pipelines' sheet, which also has `sample`.
const OF_PIPELINES: [&str; 3] = ["fasta", "fastq_1", "fastq_2"];
const OF_PATHS: [&str; 4] = ["path", "file", "filename", "filepath"];
/// Words in the titles of further columns of reads.
const OF_READS: [&str; 12] = [
    "fastq", "fq", "bam", "read", "reads", "r", "mate", "forward", "reverse", "single", "unpaired",
    "orphans",
];
/// These columns hold no files, even where a folder is named after each value.
const OF_GROUPS: [&str; 6] = ["group", "sex", "stratum", "genus", "population", "label"];
/// The rows that show whether a column holds files.
const ROWS_TRIED: usize = 100;

pub struct Sheet {
    separator: u8,
    /// For each column with a title, whether it holds files. Any further cell is a file too.
    holds_files: Vec<bool>,
    name_column: Option<usize>,
    /// What relative paths start from.
    folder: PathBuf,
}

/// Whether the line starts with a usual title, or has titles for both names and files.
pub fn is_header(text: &str) -> bool {
    let (separator, cells) = cells::split_at_any(text);
    let filled = Vec::from_iter(cells.iter().filter(|cell| !cell.is_empty()));
    let is_usual = |first: &&Cow<str>| {
        FIRST_TITLES.iter().chain(&OF_PATHS).any(|title| title.eq_ignore_ascii_case(first))
    };
    if !text.contains(['/', '.']) && filled.first().is_some_and(is_usual) {
        return true;
    }
    if text.starts_with("# ") || filled.iter().any(|cell| has_sequence_suffix(Path::new(&***cell)))
    {
        return false;
    }
    let titles = Vec::from_iter(filled.iter().map(|cell| titles::normal(cell)));
    // Between spaces, a word such as `reads` is more likely part of a sentence.
    let is_of_reads = |title: &str| separator != b' ' && titles::has_word(title, &OF_READS);
    titles.iter().any(|title| titles::rank_as_name(title).is_some())
        && titles.iter().any(|title| is_of_files(title) || is_of_reads(title))
        // A sample may be called `isolate`, and its folder `reads`.
        && (is_of_pipelines(&titles) || !line::names_a_file(text))
}

fn is_of_pipelines(titles: &[String]) -> bool {
    let has = |wanted: &str| titles.iter().any(|title| title == wanted);
    has("sample") && (has("fasta") || has("fastq_1"))
}

fn is_of_files(title: &str) -> bool {
    OF_PIPELINES.contains(&title) || OF_PATHS.contains(&title) || title.ends_with("filepath")
}

impl Sheet {
    /// There is none if the titles add nothing: the name comes first, and all the rest are files.
    pub fn new(list: &Path, header: &str, rows: &[Record]) -> Result<Option<Self>> {
        let (separator, cells) = cells::split_at_any(header);
        let mut titles = Vec::from_iter(cells.iter().map(|cell| titles::normal(cell)));
        let is_of_pipelines = is_of_pipelines(&titles);
        let rows = rows.iter().filter(|row| !row.is_comment()).take(ROWS_TRIED);
        let rows = Vec::from_iter(rows.map(|row| cells::split(row.text, separator)));
        refuse_doubtful_header(header, &cells, &rows, is_of_pipelines)?;
        // R's `write.table` gives the row numbers no title, not even an empty one.
        let is_numbered = rows.iter().zip(1..).all(|(row, number)| {
            row.len() == titles.len() + 1 && row[0].parse() == Ok(number) && !line::exists(&row[1])
        });
        if is_numbered {
            titles.insert(0, String::new());
        }

        let beside_list = list.parent().filter(|_| list.is_file()).unwrap_or("".as_ref());
        let is_file = |cell: &str| {
            let exists = || line::exists(cell) || beside_list.join(cell).exists();
            !cells::is_missing(cell) && (has_sequence_suffix(cell.as_ref()) || exists())
        };
        let first_titled = titles.iter().position(|title| !title.is_empty()).unwrap_or(0);
        let holds_files = |(column, title): (usize, &String)| {
            let may = match is_of_pipelines {
                true => titles::has_word(title, &OF_READS),
                false if column <= first_titled => false,
                false => !OF_GROUPS.contains(&title.as_str()),
            };
            let mut cells = rows.iter().filter_map(|row| row.get(column));
            // Its files may all come after the rows tried.
            let is_unused = cells.clone().all(|cell| cells::is_missing(cell));
            is_of_files(title) || may && (is_unused || cells.any(|cell| is_file(cell)))
        };
        let holds_files = Vec::from_iter(titles.iter().enumerate().map(holds_files));
        let others = (0..titles.len()).filter(|&column| !holds_files[column]);
        let ranks = others.filter_map(|at| Some((titles::rank_as_name(&titles[at])?, at)));
        let name_column = ranks.min().map(|(_, column)| column);

        let has_na = rows.iter().flatten().any(|cell| !cell.is_empty() && cells::is_missing(cell));
        let adds_nothing = !has_na
            && !holds_files[first_titled + 1..].contains(&false)
            && name_column.is_none_or(|column| column == first_titled)
            && !is_numbered
            && !is_of_pipelines;
        let lines_up = separator != b' ' || rows.iter().all(|row| row.len() == titles.len());
        if adds_nothing || !holds_files.contains(&true) || !lines_up {
            return Ok(None);
        }
        let mut sheet = Self { separator, holds_files, name_column, folder: PathBuf::new() };
        let is_relative = |path: &&str| Path::new(path).is_relative();
        let first_relative = rows.iter().flat_map(|row| sheet.paths(row)).find(is_relative);
        sheet.folder = first_relative.map_or(Ok("".into()), |path| folder_of(path, beside_list))?;
        Ok(Some(sheet))
    }

    /// A row's name and files, unless it is a comment or has none of the header's separators.
    pub fn split(&self, row: Record) -> Option<Result<Line>> {
        let cells = cells::split(row.text, self.separator);
        if row.is_comment() && !row.text.starts_with('"') || cells.len() < 2 {
            return None;
        }
        let name = self.name_column.and_then(|column| cells.get(column));
        let name = name.filter(|name| !cells::is_empty(name)).map(|name| name.to_string());
        let paths = Vec::from_iter(self.paths(&cells).map(|path| self.folder.join(path)));
        Some(match paths.is_empty() {
            true => Err(anyhow!("{} has no file", name.as_deref().unwrap_or("the row"))),
            false => Ok(Line { name, paths }),
        })
    }

    fn paths<'a>(&self, row: &'a Cells) -> impl Iterator<Item = &'a str> {
        let holds_files = self.holds_files.iter().chain(std::iter::repeat(&true));
        let cells = row.iter().zip(holds_files).filter(|(_, holds)| **holds);
        cells.map(|(cell, _)| &**cell).filter(|cell| !cells::is_missing(cell))
    }
}

/// `sample,fasta` could also give the name `sample` to a folder `fasta`, unless the line has other
/// titles or the rows have files in that folder.
fn refuse_doubtful_header(
    header: &str,
    titles: &Cells,
    rows: &[Cells],
    is_of_pipelines: bool,
) -> Result<()> {
    let holds_a_row = |folder: &str| {
        let mut cells = rows.iter().flatten();
        cells.any(|cell| Path::new(&**cell).iter().rev().skip(1).any(|part| part == folder))
    };
    let is_certain = is_of_pipelines && titles.len() > 2
        || titles.iter().any(|title| line::exists(title) && holds_a_row(title));
    ensure!(
        is_certain || !line::names_a_file(header),
        "it could be a header or not; remove it, or start its path with `./`"
    );
    Ok(())
}

/// The pipelines look for a sheet's files beside it, and a plain list's are in the working folder.
/// The first `path` shows which is meant.
fn folder_of(path: &str, beside_list: &Path) -> Result<PathBuf> {
    match (canonicalize(path), canonicalize(beside_list.join(path))) {
        (Ok(here), Ok(there)) if here != there => bail!(
            "{path} is both in the working folder and in {}; run from there, or write whole paths",
            beside_list.display()
        ),
        (Ok(_), _) => Ok(PathBuf::new()),
        (Err(_), _) => Ok(beside_list.into()),
    }
}
