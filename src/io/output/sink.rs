//! The last step of an output, which keeps a stream from ending between records until it is whole.
//!
//! Text formats have no end marker, and a process that is killed writes no last word. So each write
//! stops one byte into a line, or into a header if the text is FASTA, and the rest waits for the
//! next. Whenever the run ends early, its reader finds a record cut short.

use std::io::{self, IoSlice, Write};
use std::mem;

/// How far back a cut is looked for. After a longer record, it is made before the last byte.
const MAX_HELD_BYTES: usize = 1 << 20;
/// The start of a FASTA header. Alone and without a line end, it is a fault in every format.
const HEADER_MARK: u8 = b'>';

pub struct Sink {
    destination: Box<dyn Write + Send>,
    holds_back: bool,
    held: Vec<u8>,
    /// Known from the first byte.
    is_fasta: Option<bool>,
    /// Whether what the destination has been given, if anything, could pass for all.
    looks_whole: bool,
}

impl Sink {
    /// Writes bytes as they come.
    pub fn direct(destination: impl Write + Send + 'static) -> Self {
        let destination = Box::new(destination);
        Self {
            destination,
            holds_back: false,
            held: Vec::new(),
            is_fasta: None,
            looks_whole: false,
        }
    }

    /// Writes to a reader that cannot be told of a failure. If the output `may_be_empty`, even no
    /// bytes would look whole.
    pub fn stream(destination: impl Write + Send + 'static, may_be_empty: bool) -> Self {
        let mut sink = Self::direct(destination);
        (sink.holds_back, sink.looks_whole) = (true, may_be_empty);
        sink
    }

    pub fn is_direct(&self) -> bool {
        !self.holds_back
    }

    /// Writes what is held back.
    pub fn release(&mut self) -> io::Result<()> {
        self.looks_whole |= !self.held.is_empty();
        self.send(&[])
    }

    /// Ends an output that is whole.
    pub fn finish(mut self) -> io::Result<()> {
        self.looks_whole = false;
        self.send(&[])
    }

    /// How many of `bytes` can be written now, unless all have to wait.
    fn cut(&mut self, bytes: &[u8]) -> Option<usize> {
        let is_fasta = *self.is_fasta.get_or_insert(*bytes.first()? == HEADER_MARK);
        let start = bytes.len().saturating_sub(MAX_HELD_BYTES);
        let mut line_ends = memchr::memrchr_iter(b'\n', &bytes[start..]).map(|at| start + at);
        let is_before_cut = |&end: &usize| matches!(bytes[end + 1..], [first, _, ..] if first == HEADER_MARK || !is_fasta);
        let has_room = self.held.len() + bytes.len() <= MAX_HELD_BYTES;
        line_ends.find(is_before_cut).map(|end| end + 2).or((!has_room).then(|| bytes.len() - 1))
    }

    /// Writes what is held and `bytes` in one call, since a kill between two would find a record whole.
    fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        let held = mem::take(&mut self.held);
        let mut parts = &mut [IoSlice::new(&held), IoSlice::new(bytes)][..];
        IoSlice::advance_slices(&mut parts, 0);
        while !parts.is_empty() {
            match self.destination.write_vectored(parts) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(count) => IoSlice::advance_slices(&mut parts, count),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

impl Default for Sink {
    fn default() -> Self {
        Self::direct(io::sink())
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.holds_back {
            return self.destination.write(bytes);
        }
        let cut = self.cut(bytes);
        if let Some(cut) = cut {
            self.looks_whole = false;
            self.send(&bytes[..cut])?;
        }
        self.held.extend(&bytes[cut.unwrap_or(0)..]);
        Ok(bytes.len())
    }

    /// Leaves the rest to [`release`](Self::release).
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Sink {
    fn drop(&mut self) {
        if self.looks_whole {
            // The run has failed already, and has its own error to report.
            let _ = self.destination.write_all(&[HEADER_MARK]);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_stream_stops_inside_a_record_until_it_is_finished() {
        let mut rng = fastrand::Rng::with_seed(3);
        for (record, stop) in [("12\tACGT\t3\t0\n", "\n1"), (">name\nACGT\nAC\n", "\n>")] {
            let (text, file) = (record.repeat(2000), tempfile::NamedTempFile::new().unwrap());
            let (mut sink, mut rest) =
                (Sink::stream(file.reopen().unwrap(), true), text.as_bytes());
            while !rest.is_empty() {
                let piece = rest.split_off(..rng.usize(..60).min(rest.len())).unwrap();
                sink.write_all(piece).unwrap();
                let sent = fs::read_to_string(&file).unwrap();
                assert!(sent.is_empty() || sent.ends_with(stop));
                assert!(text.len() - sent.len() - rest.len() < 500);
            }
            sink.finish().unwrap();
            assert_eq!(fs::read_to_string(&file).unwrap(), text);
        }
    }

    #[test]
    fn little_is_held_back_of_an_endless_line() {
        let mut sink = Sink::stream(io::sink(), false);
        for bytes in [1, MAX_HELD_BYTES - 1, 1, 3 * MAX_HELD_BYTES, 100] {
            sink.write_all(&vec![b'A'; bytes]).unwrap();
            assert!((1..=MAX_HELD_BYTES).contains(&sink.held.len()));
        }
    }
}
