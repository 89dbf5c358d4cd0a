//! The plain reader, on flate2. It steps from member to member itself, to pass over padding and to
//! see that BGZF is whole.

use std::io::{self, BufRead, Read};

use flate2::bufread::GzDecoder;

use super::ending::Ending;

type Stored<'a> = Box<dyn BufRead + Send + 'a>;

pub struct GzipReader<'a> {
    member: GzDecoder<Stored<'a>>,
    /// The text of that member so far.
    text_len: usize,
    /// The first few bytes of the text.
    head: Vec<u8>,
    /// Known once the first member has ended.
    ending: Option<Ending>,
}

impl<'a> GzipReader<'a> {
    pub fn new(stored: impl BufRead + Send + 'a) -> Self {
        Self::resuming(stored, None)
    }

    /// Starts at any member. Unless that is the first, `ending` is what the first gave.
    pub fn resuming(stored: impl BufRead + Send + 'a, ending: Option<Ending>) -> Self {
        Self { member: GzDecoder::new(Box::new(stored)), text_len: 0, head: Vec::new(), ending }
    }

    /// Moves on from a member that has ended. Returns false if it was the last.
    fn start_next_member(&mut self) -> io::Result<bool> {
        let ending = *self.ending.get_or_insert_with(|| Ending::new(&self.head, self.text_len));
        loop {
            let stored = self.member.get_mut().fill_buf()?;
            // Tapes and some archivers pad with zeros.
            let padding = stored.iter().take_while(|&&byte| byte == 0).count();
            match stored.first() {
                None => break,
                Some(0) => self.member.get_mut().consume(padding),
                Some(0x1f) => {
                    let stored = std::mem::replace(self.member.get_mut(), Box::new(io::empty()));
                    self.member.reset(stored);
                    self.text_len = 0;
                    return Ok(true);
                }
                Some(_) => return Err(io::Error::other("other data follows the gzip data")),
            }
        }
        let block =
            self.member.header().filter(|header| matches!(header.extra(), Some([b'B', b'C', ..])));
        if block.is_some_and(|block| !ending.allows(block.mtime(), self.text_len)) {
            return Err(io::Error::other("the BGZF data is cut short: its end marker is missing"));
        }
        Ok(false)
    }
}

impl Read for GzipReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.member.read(buffer).map_err(explain)?;
            self.head.extend(buffer[..count].iter().take(Ending::HEAD_BYTES - self.head.len()));
            self.text_len += count;
            if count > 0 || buffer.is_empty() || !self.start_next_member()? {
                return Ok(count);
            }
        }
    }
}

pub(super) fn explain(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => io::Error::other("the gzip data is cut short"),
        io::ErrorKind::InvalidInput => {
            io::Error::other(format!("the gzip data is corrupt: {error}"))
        }
        _ => error,
    }
}

#[cfg(test)]
pub mod tests {
    use std::io::BufReader;

    use flate2::{Compression, read::GzEncoder};

    use super::*;
    use crate::simulate::bgzf;

    /// What the decoder fills at a time.
    const WINDOW_BYTES: usize = 256 << 10;

    pub fn gzip(text: &[u8]) -> Vec<u8> {
        let mut stored = Vec::new();
        GzEncoder::new(text, Compression::default()).read_to_end(&mut stored).unwrap();
        stored
    }

    pub fn inflate(stored: &[u8], read_size: usize) -> Result<Vec<u8>, String> {
        let mut text = Vec::new();
        let mut reader = GzipReader::new(BufReader::with_capacity(read_size, stored));
        reader.read_to_end(&mut text).map_err(|error| error.to_string())?;
        Ok(text)
    }

    #[test]
    fn every_member_is_read_whatever_the_read_size() {
        let mut rng = fastrand::Rng::with_seed(1);
        let long: Vec<u8> = (0..3 * WINDOW_BYTES).map(|_| b"ACGT"[rng.usize(..4)]).collect();
        let exact = &long[..WINDOW_BYTES];
        let stored = [gzip(&long), gzip(b""), bgzf(&long), gzip(exact), gzip(b"end"), vec![0; 9]];
        let text = [&long, &long, exact, b"end"].concat();
        for read_size in [3, 1000, 1 << 20] {
            assert!(inflate(&stored.concat(), read_size).unwrap() == text);
        }
    }

    #[test]
    fn a_cut_at_any_byte_is_an_error() {
        for stored in [gzip(b">a\nACGT\n"), bgzf(b">a\nACGT\n")] {
            for (end, read_size) in (1..stored.len()).zip([1, 100].into_iter().cycle()) {
                let error = inflate(&stored[..end], read_size).unwrap_err();
                assert!(error.contains("cut short"), "{end}: {error}");
            }
        }
    }

    #[test]
    fn a_wrong_checksum_and_trailing_text_are_errors() {
        let mut stored = gzip(b"ACGT");
        let followed = [&stored[..], b">a\n"].concat();
        assert_eq!(inflate(&followed, 100).unwrap_err(), "other data follows the gzip data");
        let checksum = stored.len() - 8;
        stored[checksum] ^= 1;
        assert!(inflate(&stored, 100).unwrap_err().contains("checksum"));
    }
}
