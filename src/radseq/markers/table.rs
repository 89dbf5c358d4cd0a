//! An open table, ready to be read once and in parallel.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::{CpuParser, Header, Rows, rows};
use crate::engine::gpu::Memory;
use crate::engine::pipeline::Workload;
use crate::engine::simd::Simd;
use crate::io::lines::{LineSource, Place};
use crate::io::samples::paths;

/// The table to read, named in RADSex's way or as any other input is.
#[derive(Clone, Debug, clap::Args)]
pub struct TableArgument {
    /// The marker table [default: stdin]
    #[arg(value_name = "TABLE")]
    table: Option<PathBuf>,
    /// The same, as RADSex takes it
    #[arg(short = 't', long, value_name = "TABLE", conflicts_with = "table")]
    markers_table: Option<PathBuf>,
}

impl TableArgument {
    /// Whether no table was named.
    pub fn is_absent(&self) -> bool {
        self.table.is_none() && self.markers_table.is_none()
    }

    /// Opens the table, or stdin.
    pub fn open(&self) -> Result<Table> {
        Table::open(self.table.as_deref().or(self.markers_table.as_deref()).unwrap_or("-".as_ref()))
    }
}

/// A table whose header has been read.
pub struct Table {
    /// The header.
    pub header: Arc<Header>,
    /// The rows, for a job that reads them with [`Rows::read`](super::Rows::read).
    pub workload: Workload<LineSource>,
}

impl Table {
    /// Opens a path, or stdin for `-`.
    pub fn open(path: &Path) -> Result<Self> {
        ensure!(
            !path.is_dir(),
            "{} is a folder, where a marker table was expected",
            paths::label(path)
        );
        let file = &paths::expand(&[path.into()])?[0];
        let mut input = file.open()?;
        let mut place = Place::start_of(&input);
        let (header, consumed) = Header::read(&mut input, &mut place)?;
        let sources = LineSource::divide(input, place, file, consumed, rows::SOURCE_BYTES);
        Ok(Self {
            header: Arc::new(header),
            workload: Workload { activity: "reading", sources, total: file.size },
        })
    }

    /// Shows `wants_more` the length and the depths of each row from the first, until it says no. The
    /// rows are still to be read afterwards.
    pub(crate) fn look_ahead(
        &mut self,
        simd: Simd,
        mut wants_more: impl FnMut(usize, &[u32]) -> bool,
    ) -> Result<()> {
        let (mut rows, mut parser) = (Rows::new(&self.header, Memory::Heap)?, CpuParser::new(simd));
        let mut look = |source: &mut LineSource| loop {
            let (has_more, mut is_wanted) = (rows.read(source)?.more, true);
            parser.parse(
                &rows,
                #[inline(always)]
                |row, depths| {
                    is_wanted = is_wanted && wants_more(rows.line(row).len(), depths);
                },
            )?;
            if !is_wanted || !has_more {
                return anyhow::Ok(is_wanted);
            }
        };
        for source in &mut self.workload.sources {
            if !source.look_ahead(&mut look)? {
                break;
            }
        }
        Ok(())
    }

    /// The depth at which a marker is present: what was `asked` for, else what a filtered table
    /// was tested at, else 1. A filtered table has lost the rows that another depth would need.
    pub fn min_depth(&self, asked: Option<u32>) -> Result<u32> {
        match (asked, self.header.min_depth) {
            (Some(asked), Some(tested)) if asked != tested => {
                bail!(
                    "{} was filtered at -d {tested}, so -d {asked} needs the whole table",
                    self.header.label
                )
            }
            _ => Ok(asked.or(self.header.min_depth).unwrap_or(1)),
        }
    }

    /// Fails if a tool has filtered the table, since `purpose` depends on the rows that it lost.
    pub fn ensure_whole(&self, purpose: &str) -> Result<()> {
        let label = &self.header.label;
        ensure!(
            self.header.first_tested.is_none(),
            "{label} has been filtered, and {purpose} needs the whole table"
        );
        Ok(())
    }
}
