//! Batches of whole lines, from a stream or from byte ranges of a plain file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::input::{CUT_WHILE_READ, Input, InputFile, label};
use crate::engine::spill::Spill;

/// The longest line, with its end. A batch has to be at least this large.
pub const MAX_LINE_BYTES: usize = 1 << 19;

const AHEAD_MEMORY_BYTES: usize = 32 << 20;

/// What to say of a longer line at `place`.
pub fn too_long(place: &str) -> String {
    format!("{place}: a line is limited to {MAX_LINE_BYTES} bytes")
}

/// A line's place in its input. Lines before a byte range are counted only if there is an error.
#[derive(Clone, Debug, Default)]
pub struct Place {
    label: Arc<str>,
    range_start: Option<(Arc<Path>, u64)>,
    lines_before: usize,
}

impl Place {
    /// The start of a stream.
    pub fn start_of(input: &Input) -> Self {
        Self { label: input.label().into(), ..Self::default() }
    }

    /// The line that holds byte `offset` of a plain file.
    pub fn within(path: &Path, offset: u64) -> Self {
        Self {
            label: label(path).into(),
            range_start: Some((path.into(), offset)),
            lines_before: 0,
        }
    }

    /// Moves on by this many lines.
    pub fn advance(&mut self, lines: usize) {
        self.lines_before += lines;
    }

    /// The lines that it has been moved on by.
    pub fn lines_before(&self) -> usize {
        self.lines_before
    }

    /// `FILE: line N`, for the line this many further on.
    #[cold]
    pub fn describe(&self, further: usize) -> String {
        let earlier = self
            .range_start
            .as_ref()
            .map_or(Ok(0), |(path, offset)| newlines_before(path, *offset));
        match earlier {
            Ok(earlier) => {
                format!("{}: line {}", self.label, earlier + self.lines_before + further + 1)
            }
            Err(_) => self.label.to_string(),
        }
    }
}

fn newlines_before(path: &Path, offset: u64) -> io::Result<usize> {
    let mut earlier = BufReader::with_capacity(1 << 20, File::open(path)?.take(offset));
    let mut newlines = 0;
    while let text @ [_, ..] = earlier.fill_buf()? {
        newlines += memchr::memchr_iter(b'\n', text).count();
        let length = text.len();
        earlier.consume(length);
    }
    Ok(newlines)
}

/// Consecutive lines, for one reader at a time.
pub struct LineSource {
    input: State,
    /// Of the next line. Whoever splits a batch advances it.
    pub place: Place,
    /// The start of a line that did not fit in the last batch.
    carried: Vec<u8>,
    ahead: Ahead,
}

/// What [`LineSource::look_ahead`] has taken from a stream, to be read again.
#[derive(Default)]
struct Ahead {
    is_recording: bool,
    text: Spill,
    replayed: u64,
}

enum State {
    /// Boxed, since a large file has thousands of ranges and few are open.
    Open(Box<Input>),
    /// The lines that start in this range. A file can have more ranges than may be open at once.
    Unopened(Arc<Path>, Range<u64>),
}

/// What [`LineSource::read`] put into a batch.
pub struct Lines {
    /// The bytes of whole lines. The input's last may lack its end.
    pub len: usize,
    /// The bytes that were taken from the file for them.
    pub stored_bytes: u64,
    /// Whether the source has to be read again.
    pub more: bool,
}

impl LineSource {
    /// Divides what is left of `input`, which starts at `place`. If it reads `file` verbatim and
    /// has given `consumed` bytes, that is into ranges of `step` bytes.
    pub fn divide(
        input: Input,
        place: Place,
        file: &InputFile,
        consumed: u64,
        step: usize,
    ) -> Vec<Self> {
        let Some(size) = file.size.filter(|&size| input.is_verbatim() && size > step as u64) else {
            return vec![Self::new(State::Open(input.into()), place)];
        };
        let path: Arc<Path> = file.path.as_path().into();
        let range_from =
            |start: u64| State::Unopened(Arc::clone(&path), start..size.min(start + step as u64));
        (consumed..size)
            .step_by(step)
            .map(|start| Self::new(range_from(start), Place::default()))
            .collect()
    }

    fn new(input: State, place: Place) -> Self {
        Self { input, place, carried: Vec::new(), ahead: Ahead::default() }
    }

    /// Lets `look` read from a source that is still unread, and leaves it so.
    pub fn look_ahead<T>(&mut self, look: impl FnOnce(&mut Self) -> T) -> T {
        if let State::Unopened(path, range) = &self.input {
            return look(&mut Self::new(
                State::Unopened(Arc::clone(path), range.clone()),
                Place::default(),
            ));
        }
        let start = self.place.clone();
        self.ahead =
            Ahead { is_recording: true, text: Spill::new(AHEAD_MEMORY_BYTES), replayed: 0 };
        let seen = look(self);
        (self.place, self.ahead.is_recording) = (start, false);
        self.carried.clear();
        seen
    }

    /// Fills `batch` with as many whole lines as fit.
    pub fn read(&mut self, batch: &mut [u8]) -> Result<Lines> {
        let input = match &mut self.input {
            State::Open(input) => input,
            State::Unopened(path, range) => {
                let bytes = whole_lines(path, range).with_context(|| label(path))?;
                self.place = Place::within(path, bytes.start);
                self.input = State::Open(Input::range(path, bytes)?.into());
                return self.read(batch);
            }
        };
        let mut filled = self.carried.len();
        batch[..filled].copy_from_slice(&self.carried);
        filled += self
            .ahead
            .read(input, &mut batch[filled..])
            .with_context(|| input.label().to_owned())?;
        let more = filled == batch.len();
        let len = match memchr::memrchr(b'\n', &batch[..filled]) {
            _ if !more => filled,
            Some(line_end) => line_end + 1,
            None => bail!(too_long(&self.place.describe(0))),
        };
        self.carried.clear();
        self.carried.extend(&batch[len..filled]);
        let stored_bytes = if self.ahead.is_recording { 0 } else { input.take_progress() };
        Ok(Lines { len, stored_bytes, more })
    }
}

impl Ahead {
    /// Fills as much of `target` as there is text for.
    fn read(&mut self, input: &mut Input, target: &mut [u8]) -> Result<usize> {
        if self.is_recording {
            let count = input.read_fully(target)?;
            return self.text.push(&target[..count]).map(|()| count);
        }
        let count = (self.text.len() - self.replayed).min(target.len() as u64) as usize;
        self.text.read_at(self.replayed, &mut target[..count])?;
        self.replayed += count as u64;
        if self.replayed == self.text.len() {
            *self = Self::default();
        }
        Ok(count + input.read_fully(&mut target[count..])?)
    }
}

/// Moves both ends of `range`, which lie past the file's first byte, on to the start of a line.
fn whole_lines(path: &Path, range: &Range<u64>) -> Result<Range<u64>> {
    let file = File::open(path)?;
    ensure!(file.metadata()?.len() >= range.end, CUT_WHILE_READ);
    let line_start = |offset: u64| {
        let (mut window, mut at) = ([0; 4096], offset - 1);
        while at - (offset - 1) <= MAX_LINE_BYTES as u64 {
            let count = file.read_at(&mut window, at)?;
            match memchr::memchr(b'\n', &window[..count]) {
                Some(line_end) => return Ok(at + line_end as u64 + 1),
                None if count == 0 => return Ok(at),
                None => at += count as u64,
            }
        }
        bail!(too_long(&format!("near byte {offset}")))
    };
    Ok(line_start(range.start)?..line_start(range.end)?)
}
