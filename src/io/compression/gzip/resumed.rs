//! The plain reader, for a stream that something else has inflated up to a block within a member.

use std::io::{self, BufRead, Cursor, Read};
use std::{iter, mem};

use flate2::bufread::DeflateDecoder;

use super::ending::Ending;
use super::member::{Checksum, Trailer};
use super::reader::{GzipReader, explain};

/// A whole member without text.
const EMPTY_MEMBER: [u8; 20] = *b"\x1f\x8b\x08\0\0\0\0\0\0\xff\x03\0\0\0\0\0\0\0\0\0";

type Stored = Box<dyn BufRead + Send>;

pub struct ResumedReader {
    member: DeflateDecoder<Stored>,
    /// Until it has been given to the decoder: a block that makes the window, with so much text,
    /// and the bits of its last byte.
    primer: Option<(Vec<u8>, u64, usize)>,
    checksum: Checksum,
    ending: Option<Ending>,
    later_members: Option<GzipReader<'static>>,
}

impl ResumedReader {
    /// The block starts at this `bit` of the first stored byte. The member's text so far ends with
    /// `window`, and has this `checksum`.
    pub fn new(
        stored: impl BufRead + Send + 'static,
        bit: usize,
        window: &[u8],
        checksum: Checksum,
        ending: Option<Ending>,
    ) -> Self {
        let (block, text_len) = fixed_block(window, bit);
        let member = DeflateDecoder::new(Box::new(stored) as Stored);
        Self { member, primer: Some((block, text_len, bit)), checksum, ending, later_members: None }
    }

    fn take_stored(&mut self) -> Stored {
        mem::replace(self.member.get_mut(), Box::new(io::empty()))
    }

    /// The library can be given neither a window nor part of a byte, so it gets a block with both.
    fn prime(&mut self, (mut block, text_len, bit): (Vec<u8>, u64, usize)) -> io::Result<()> {
        let mut stored = self.take_stored();
        if let Some(shared) = block.last_mut().filter(|_| bit > 0) {
            let mut first = [0];
            stored.read_exact(&mut first)?;
            *shared |= first[0] >> bit << bit;
        }
        *self.member.get_mut() = Box::new(Cursor::new(block).chain(stored));
        io::copy(&mut self.member.by_ref().take(text_len), &mut io::sink()).map(drop)
    }

    fn read_member(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.primer.take().map_or(Ok(()), |primer| self.prime(primer))?;
        let count = self.member.read(buffer)?;
        self.checksum.add(&buffer[..count]);
        if count == 0 {
            let (mut stored, mut trailer) = (self.take_stored(), [0; 8]);
            stored.read_exact(&mut trailer)?;
            if Trailer::new(trailer) != self.checksum.due_trailer() {
                let fault = "corrupt gzip stream does not have a matching checksum";
                return Err(io::Error::new(io::ErrorKind::InvalidInput, fault));
            }
            // That reader judges what follows a member, so it has to see one end.
            let stored = Cursor::new(EMPTY_MEMBER).chain(stored);
            self.later_members = Some(GzipReader::resuming(stored, self.ending));
        }
        Ok(count)
    }
}

impl Read for ResumedReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some(reader) = &mut self.later_members {
                return reader.read(buffer);
            }
            let count =
                if buffer.is_empty() { 0 } else { self.read_member(buffer).map_err(explain)? };
            if self.later_members.is_none() {
                return Ok(count);
            }
        }
    }
}

/// A block of the fixed code whose text ends with `window`, and which ends at this `bit` of a byte.
/// Also returns the length of its text.
fn fixed_block(window: &[u8], bit: usize) -> (Vec<u8>, u64) {
    const START: [u8; 3] = [0, 1, 0];
    const END: [u8; 7] = [0; _];
    // Bytes from 144 on take nine bits, and the others eight.
    let long = window.iter().filter(|&&byte| byte >= 144).count();
    let padding = (bit + 8 - (START.len() + long + END.len()) % 8) % 8;
    let word = |byte: u8| {
        let (first, count) = if byte < 144 { (0x30, 8) } else { (0x100, 9) };
        (0..count).rev().map(move |place| ((first + u16::from(byte)) >> place & 1) as u8)
    };
    let words = iter::repeat_n(u8::MAX, padding).chain(window.iter().copied()).flat_map(word);
    let bits = Vec::from_iter(START.into_iter().chain(words).chain(END));
    let byte = |bits: &[u8]| bits.iter().rev().fold(0, |byte, bit| byte << 1 | bit);
    (bits.chunks(8).map(byte).collect(), (padding + window.len()) as u64)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::sync::Arc;

    use super::*;
    use crate::engine::simd::Simd;
    use crate::io::compression::gzip::deflate::WINDOW;
    use crate::io::compression::gzip::midstream::Decoder;
    use crate::io::compression::gzip::tests::gzip;
    use crate::simulate;

    #[test]
    fn any_block_can_be_resumed_from_and_faults_are_worded_alike() {
        let mut rng = fastrand::Rng::with_seed(5);
        let mut text = simulate::bases(&mut rng, 6_000_000);
        (0..9000).for_each(|_| text[rng.usize(..6_000_000)] = rng.u8(..));
        let (stored, file) = (gzip(&text), tempfile::NamedTempFile::new().unwrap());
        std::fs::write(&file, &stored).unwrap();
        let outcome = |reader: &mut dyn Read| {
            let mut read = Vec::new();
            reader.read_to_end(&mut read).map(|_| read).map_err(|error| error.to_string())
        };
        let mut flipped = stored.clone();
        flipped[stored.len() - 6] ^= 1;
        let endings = [
            stored.clone(),
            [&stored[..], &[0; 9], &gzip(b"more")].concat(),
            [&stored[..], b"junk"].concat(),
            stored[..stored.len() - 3].into(),
            stored[..stored.len() - 30].into(),
            flipped,
        ];
        let expected = endings.each_ref().map(|all| outcome(&mut GzipReader::new(&all[..])));

        let opened = Arc::new(file.reopen().unwrap());
        let mut decoder = Decoder::new(&opened, stored.len() as u64, text.len(), Simd::best());
        let (mut place, mut done, mut bits) = (80, 0, HashSet::new());
        for round in 0.. {
            decoder.decode_from(place, place + 1).unwrap();
            (place, done) = (decoder.place(), done + decoder.symbols().len());
            if done == text.len() {
                break;
            }
            let (mut checksum, ending) = (Checksum::default(), round % endings.len());
            checksum.add(&text[..done]);
            let rest = Cursor::new(endings[ending][place as usize / 8..].to_vec());
            let window = &text[done.saturating_sub(WINDOW)..done];
            let mut reader = ResumedReader::new(rest, place as usize % 8, window, checksum, None);
            let expected = expected[ending].clone().map(|all| all[done..].to_vec());
            let found = outcome(&mut reader);
            assert!(found == expected, "{round}: {:?} {:?}", found.err(), expected.err());
            bits.insert(place % 8);
        }
        assert!(bits.len() >= 6, "{bits:?}");
    }
}
