//! A batch of a table's text, split into rows but with its depths still unparsed.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Error, Result, anyhow, ensure};

use super::{Header, plain};
use crate::engine::gpu::{Memory, Staging};
use crate::engine::pipeline::Filled;
use crate::engine::simd::Simd;
use crate::io::lines::{self, LineSource, MAX_LINE_BYTES, Place};

/// A GPU's batch. A CPU's is smaller, to stay in its cache.
const LARGE_BATCH_BYTES: usize = 4 << 20;
/// A plain file is divided so that a source nearly always fits in one large batch.
pub(super) const SOURCE_BYTES: usize = LARGE_BATCH_BYTES - (64 << 10);

/// Consecutive rows of a table.
pub struct Rows {
    header: Arc<Header>,
    text: Staging<u8>,
    len: usize,
    /// Takes the place of the text if that has depths such as `1e+05`, whose digits need more room.
    rewritten: Vec<u8>,
    place: Place,
    starts: Vec<u32>,
    /// Where each row's depths start and end.
    cells: Vec<[u32; 2]>,
}

impl Rows {
    /// Allocates a batch of the size that suits `memory`.
    pub fn new(header: &Arc<Header>, memory: Memory) -> Result<Self> {
        match memory {
            Memory::Heap => Self::with_capacity(header, MAX_LINE_BYTES, memory),
            Memory::Pinned(_) => Self::large(header, memory),
        }
    }

    /// Allocates a batch of some megabytes, for work that needs many rows at a time.
    pub fn large(header: &Arc<Header>, memory: Memory) -> Result<Self> {
        Self::with_capacity(header, LARGE_BATCH_BYTES, memory)
    }

    fn with_capacity(header: &Arc<Header>, bytes: usize, memory: Memory) -> Result<Self> {
        let (header, text) = (Arc::clone(header), memory.allocate(bytes)?);
        Ok(Self {
            header,
            text,
            len: 0,
            rewritten: Vec::new(),
            place: Place::default(),
            starts: Vec::new(),
            cells: Vec::new(),
        })
    }

    /// Replaces the rows with the next of `source`. Blank lines and comments are passed over.
    pub fn read(&mut self, source: &mut LineSource) -> Result<Filled> {
        let lines = source.read(&mut self.text)?;
        (self.len, self.place) = (lines.len, source.place.clone());
        self.starts.clear();
        self.cells.clear();
        self.rewritten.clear();
        let (mut start, is_all_plain) = (0, is_all_plain(self.text()));
        while start < self.len {
            let rest = &self.text[start..self.len];
            let length = memchr::memchr(b'\n', rest).unwrap_or(rest.len());
            let is_plain = is_all_plain || memchr::memchr2(b' ', b'"', &rest[..length]).is_none();
            // Otherwise the size of the batch would decide which of two faults is named.
            let added =
                self.add_line(start..start + length, is_plain && self.header.dialect.has_tabs());
            added.map_err(|error| self.first_fault().unwrap_or(error))?;
            source.place.advance(1);
            start += length + 1;
        }
        if !is_all_plain {
            self.rewrite_reals();
        }
        Ok(Filled { work: lines.stored_bytes, more: lines.more })
    }

    /// Writes depths such as `1e+05` and `0.0` as plain digits, which is all that the fast parsers
    /// know. What is no whole number stays, for them to refuse.
    fn rewrite_reals(&mut self) {
        let has_real = |cells: &[u8]| memchr::memchr3(b'.', b'e', b'E', cells).is_some();
        if !(0..self.len()).any(|row| has_real(&self.text[self.cell_range(row)])) {
            return;
        }
        let Self { text, len, rewritten, starts, cells, .. } = self;
        let (mut copied, mut number) = (0, itoa::Buffer::new());
        for (start, range) in starts.iter_mut().zip(cells) {
            let [first, end] = range.map(|offset| offset as usize);
            rewritten.extend(&text[copied..first]);
            *start = rewritten.len() as u32 - (range[0] - *start);
            range[0] = rewritten.len() as u32;
            for cell in text[first..end].split(|&byte| byte == b'\t') {
                match plain::whole_real(cell) {
                    Some(depth) => rewritten.extend(number.format(depth).as_bytes()),
                    None => rewritten.extend(cell),
                }
                rewritten.push(b'\t');
            }
            rewritten.pop();
            (range[1], copied) = (rewritten.len() as u32, end);
        }
        rewritten.extend(&text[copied..*len]);
    }

    /// Rewrites the line first, unless it looks as the tools write one.
    fn add_line(&mut self, bytes: Range<usize>, is_plain: bool) -> Result<()> {
        // Even a comment, since it would not fit in a small batch.
        ensure!(bytes.len() < MAX_LINE_BYTES, lines::too_long(&self.locate_byte(bytes.start)));
        let text = &mut self.text[bytes.clone()];
        let length = if is_plain { text.len() } else { self.header.dialect.rewrite(text) };
        let mut line = text[..length].trim_ascii_end();
        let mut tabs = memchr::memchr_iter(b'\t', line);
        let (first_tab, second_tab) = (tabs.next(), tabs.next());
        if line.is_empty() || (first_tab.is_none() && line[0] == b'#') {
            return Ok(());
        }
        if self.header.has_bayes_columns {
            line = &line[..memchr::memrchr_iter(b'\t', line).nth(1).unwrap_or(0)];
        }
        let first_cell = second_tab.map_or(line.len(), |tab| line.len().min(tab + 1));
        // After a row name, this is the sequence.
        if is_plain && line.get(first_cell).is_some_and(|&byte| byte > b'9') {
            return self.add_line(bytes, false);
        }
        let cell_bytes = line.len() - first_cell;
        self.starts.push(bytes.start as u32);
        self.cells.push([first_cell, line.len()].map(|offset| (bytes.start + offset) as u32));
        // Refused here so that a batch never yields more depths than it has bytes.
        if cell_bytes < 2 * self.columns() - 1 {
            return Err(self.explain_fault());
        }
        // A spreadsheet's row of totals would otherwise pass for a marker.
        let has_sequence = second_tab > first_tab.map(|tab| tab + 1);
        ensure!(has_sequence, "{}, column 2: the row has no sequence", self.locate(self.len() - 1));
        Ok(())
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.starts.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    /// The number of individuals.
    pub fn columns(&self) -> usize {
        self.header.individuals.len()
    }

    /// A row from its id to its last depth.
    pub fn line(&self, row: usize) -> &[u8] {
        &self.text()[self.starts[row] as usize..self.cells[row][1] as usize]
    }

    /// The id, the sequence and the depths of what [`line`](Self::line) gives.
    pub fn fields(line: &[u8]) -> [&[u8]; 3] {
        let mut fields = line.splitn(3, |&byte| byte == b'\t');
        std::array::from_fn(|_| fields.next().unwrap_or_default())
    }

    /// The depths of a line that has been parsed before.
    pub(crate) fn depths_of(line: &[u8]) -> Vec<u32> {
        let cells = Self::fields(line)[2].split(|&byte| byte == b'\t');
        cells
            .map(|cell| {
                cell.iter().fold(0u32, |depth, digit| {
                    depth.wrapping_mul(10).wrapping_add((digit & 15).into())
                })
            })
            .collect()
    }

    /// Parses one row, slowly, into a depth for each individual.
    pub fn parse_row(&self, row: usize, depths: &mut [u32]) -> Result<()> {
        let parsed = plain::parse(&self.text()[self.cell_range(row)], depths);
        parsed.map_err(|fault| {
            anyhow!("{}{}", self.locate(row), fault.describe(&self.header.individuals))
        })
    }

    /// `FILE: line N`, for a message about a row.
    #[cold]
    pub fn locate(&self, row: usize) -> String {
        self.locate_byte(self.starts[row] as usize)
    }

    #[cold]
    fn locate_byte(&self, at: usize) -> String {
        self.place.describe(memchr::memchr_iter(b'\n', &self.text()[..at]).count())
    }

    /// The error for the first bad row, once a fast parser has found that there is one.
    #[cold]
    pub(super) fn explain_fault(&self) -> Error {
        self.first_fault().unwrap_or_else(|| {
            anyhow!("two parsers disagree about a row, which is a bug in seqsluice")
        })
    }

    #[cold]
    fn first_fault(&self) -> Option<Error> {
        let mut depths = vec![0; self.columns()];
        (0..self.len()).find_map(|row| self.parse_row(row, &mut depths).err())
    }

    pub(crate) fn text(&self) -> &[u8] {
        if self.rewritten.is_empty() { &self.text[..self.len] } else { &self.rewritten }
    }

    pub(super) fn cells(&self) -> &[[u32; 2]] {
        &self.cells
    }

    pub(super) fn cell_range(&self, row: usize) -> Range<usize> {
        self.cells[row][0] as usize..self.cells[row][1] as usize
    }
}

/// Whether there is no space, quote, point or exponent, as in a table that a tool has written. One
/// sweep without branches is faster than a search for each of those in each line.
fn is_all_plain(text: &[u8]) -> bool {
    // The first three are among the 16 bytes from the space on.
    let is_odd = |byte: u8| (byte & 0xf0 == b' ') | (byte | 0x20 == b'e');
    Simd::best().specialise(
        #[inline(always)]
        || text.iter().fold(0, |found, &byte| found | u8::from(is_odd(byte))) == 0,
    )
}
