//! gzip with any number of members, BGZF included, checked to its very end.

pub mod deflate;
pub mod ending;
mod member;
mod midstream;
mod parallel;

use std::io::{self, BufRead, Read};
use std::ops::Range;

use sirocco::Format;
use sirocco::inflate::{Decoder, Error};

use ending::Ending;
pub use member::{Header, Trailer};
pub use parallel::ParallelReader;

pub const MAGIC: [u8; 2] = [0x1f, 0x8b];
/// sirocco is fastest with at least this much to decode into.
const WINDOW_BYTES: usize = 256 << 10;
/// Reaches to the identifier of a member's first extra field, which is `BC` in BGZF.
const HEADER_BYTES: usize = 14;

pub struct GzipReader<R> {
    stored: R,
    decoder: Box<Decoder>,
    window: Vec<u8>,
    unread: Range<usize>,
    window_is_full: bool,
    /// The first bytes of the latest member.
    header: Vec<u8>,
    member_has_ended: bool,
    /// Known once the first member has ended.
    ending: Option<Ending>,
}

impl<R: BufRead> GzipReader<R> {
    pub fn new(stored: R) -> Self {
        Self {
            stored,
            decoder: Box::new(Decoder::new(Format::Gzip)),
            window: vec![0; WINDOW_BYTES],
            unread: 0..0,
            window_is_full: false,
            header: Vec::new(),
            member_has_ended: false,
            ending: None,
        }
    }

    fn decode(&mut self) -> io::Result<()> {
        if self.window_is_full {
            self.unread.end -= self.decoder.make_room(&mut self.window);
        }
        let stored = self.stored.fill_buf()?;
        let progress = self.decoder.decompress(stored, &mut self.window, stored.is_empty());
        let progress = progress.map_err(|error| match error {
            Error::Truncated => io::Error::other("the gzip data is cut short"),
            _ => io::Error::other(format!("the gzip data is corrupt: {error}")),
        })?;
        let header_part = progress.consumed.min(HEADER_BYTES - self.header.len());
        self.header.extend(&stored[..header_part]);
        self.stored.consume(progress.consumed);
        self.unread = self.unread.end..self.unread.end + progress.output.len();
        (self.window_is_full, self.member_has_ended) = (progress.full, progress.done);
        Ok(())
    }

    /// Moves on from a member that has ended. Returns false if it was the last.
    fn start_next_member(&mut self) -> io::Result<bool> {
        let text_len = self.decoder.total_out() as usize;
        let ending = *self.ending.get_or_insert_with(|| Ending::new(&self.window, text_len));
        loop {
            let stored = self.stored.fill_buf()?;
            // Tapes and some archivers pad with zeros.
            let padding = stored.iter().take_while(|&&byte| byte == 0).count();
            match stored.first() {
                None => break,
                Some(0) => self.stored.consume(padding),
                Some(&byte) if byte == MAGIC[0] => {
                    self.header.clear();
                    (self.unread, self.window_is_full, self.member_has_ended) =
                        (0..0, false, false);
                    return Ok(true);
                }
                Some(_) => return Err(io::Error::other("other data follows the gzip data")),
            }
        }
        let time_stamp = bytemuck::pod_read_unaligned(&self.header[4..8]);
        if is_bgzf(&self.header) && !ending.allows(time_stamp, text_len) {
            return Err(io::Error::other("the BGZF data is cut short: its end marker is missing"));
        }
        Ok(false)
    }
}

fn is_bgzf(header: &[u8]) -> bool {
    matches!(header, [_, _, _, 4, .., b'B', b'C'])
}

impl<R: BufRead> BufRead for GzipReader<R> {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.unread.is_empty() && (!self.member_has_ended || self.start_next_member()?) {
            self.decode()?;
        }
        Ok(&self.window[self.unread.clone()])
    }

    #[inline]
    fn consume(&mut self, amount: usize) {
        self.unread.start += amount;
    }
}

impl<R: BufRead> Read for GzipReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use std::io::BufReader;

    use sirocco::deflate::Level;

    use super::*;
    use crate::simulate::bgzf;

    pub fn gzip(text: &[u8]) -> Vec<u8> {
        sirocco::compress(Format::Gzip, Level::DEFAULT, text)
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
        assert!(inflate(&stored, 100).unwrap_err().contains("corrupt: checksum"));
    }
}
