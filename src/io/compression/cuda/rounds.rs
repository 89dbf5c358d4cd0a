//! One gzip stream of any length, inflated some tens of megabytes at a time.

use std::io::{self, BufReader, Cursor, Read};
use std::sync::Arc;

use anyhow::Result;

use super::chain::{Chain, Place, Stop};
use super::inflater::{Inflater, MAX_RUN_BYTES};
use crate::engine::gpu::{DeviceText, Gpu, Memory, Staging, Stream, unless_out_of_memory};
use crate::io::compression::gzip::deflate::WINDOW;
use crate::io::compression::gzip::ending::Ending;
use crate::io::compression::gzip::{Checksum, GzipReader, ResumedReader};

/// The stored bytes of a gzip stream.
pub trait Stored: Read + Send {
    /// Whether a read would have to wait long, so that what has come had better be passed on.
    fn is_silent(&mut self) -> bool {
        false
    }
}

impl<T: AsRef<[u8]> + Send> Stored for Cursor<T> {}

/// The limits of a round.
#[derive(Clone, Copy)]
pub struct Size {
    pub stored_bytes: usize,
    pub text_bytes: usize,
}

impl Size {
    /// Has about a thousand of gzip's blocks, each of which keeps a warp busy.
    pub const USUAL: Self = Self::of(32 << 20);
    /// Fills a large card better, but takes longer to set up.
    pub const LARGE: Self = Self::of(64 << 20);

    /// With room for the text of reads, which is up to five times as long.
    pub const fn of(stored_bytes: usize) -> Self {
        Self { stored_bytes, text_bytes: 6 * stored_bytes }
    }

    /// How much of the text before a round's own stands before that in its buffer.
    pub fn lead_in(self) -> usize {
        (self.text_bytes / 16).next_multiple_of(WINDOW)
    }

    /// What a stream takes of the device: three texts, and the symbols of one.
    pub fn device_bytes(self) -> usize {
        6 * self.text_bytes
    }
}

pub struct Rounds {
    source: Box<dyn Stored>,
    is_all_read: bool,
    size: Size,
    stream: Stream,
    inflater: Inflater,
    stored: Staging<u8>,
    filled: usize,
    place: Place,
    /// The sum of the text since the last trailer.
    unchecked: Checksum,
    /// Known once the start has been read.
    ending: Option<Ending>,
    last_text: Option<DeviceText>,
    /// Set once the device can do no more.
    stop: Option<Stop>,
}

impl Rounds {
    pub fn new(gpu: &Gpu, size: Size) -> Result<Self> {
        let stream = Stream::new(gpu)?;
        Ok(Self {
            source: Box::new(Cursor::new([])),
            is_all_read: false,
            size,
            inflater: Inflater::new(gpu, &stream)?,
            stream,
            stored: Memory::Pinned(gpu).allocate(size.stored_bytes)?,
            filled: 0,
            place: Place::default(),
            unchecked: Checksum::default(),
            ending: None,
            last_text: None,
            stop: None,
        })
    }

    /// Gives it its input. This is a step of its own, since that is lost to any other reader.
    pub fn reading(self, source: Box<dyn Stored>) -> Self {
        Self { source, ..self }
    }

    pub fn size(&self) -> Size {
        self.size
    }

    /// The next text, unless the stream has ended or the host has to read [the rest](Self::into_rest).
    pub fn next_text(&mut self) -> Result<Option<DeviceText>> {
        while self.stop.is_none() {
            self.fill()?;
            match unless_out_of_memory(self.inflate())? {
                Some(Some(text)) if !text.is_empty() => return Ok(Some(text)),
                Some(_) => {}
                None => self.stop = Some(Stop::Full),
            }
        }
        Ok(None)
    }

    /// Drops the bytes that have been inflated, and reads more.
    fn fill(&mut self) -> io::Result<()> {
        let done = self.place.bit as usize / 8;
        self.stored.copy_within(done..self.filled, 0);
        (self.filled, self.place.bit) = (self.filled - done, self.place.bit % 8);
        while self.filled < self.stored.len() && !self.is_all_read {
            let count = self.source.read(&mut self.stored[self.filled..])?;
            (self.filled, self.is_all_read) = (self.filled + count, count == 0);
            if self.source.is_silent() {
                break;
            }
        }
        Ok(())
    }

    /// Changes nothing but `stop` unless some runs are sound.
    fn inflate(&mut self) -> Result<Option<DeviceText>> {
        let (stored, mut place) = (&self.stored[..self.filled], self.place);
        let known = place.history.and(Some(place.bit));
        let measured = self.inflater.measure(&mut self.stream, stored, known)?;
        let mut chain = Chain::new(self.size.text_bytes);
        let stop = chain.follow(measured, stored, self.is_all_read, &mut place);
        let is_stuck_for_good = match chain.runs.is_empty() {
            true => self.is_all_read || self.filled == self.stored.len() || stop == Stop::Full,
            false => stop == Stop::Stuck && self.filled - place.bit as usize / 8 > MAX_RUN_BYTES,
        };
        self.stop = (stop == Stop::EndOfFile || is_stuck_for_good).then_some(stop);
        if chain.runs.is_empty() {
            return Ok(None);
        }

        let (start, text_len) = (self.size.lead_in(), chain.text_len());
        let mut buffer = self.stream.allocate(start + Inflater::room_for(text_len))?;
        if let Some(DeviceText { buffer: last, range }) = &self.last_text {
            self.stream.copy(last, range.end - start..range.end, &mut buffer)?;
        }
        let checks = self.inflater.inflate(&mut self.stream, &chain.runs, &mut buffer, start)?;
        let Some(unchecked) = chain.check(0..checks.len(), checks, self.unchecked.clone()) else {
            self.stop = Some(Stop::Stuck);
            return Ok(None);
        };
        self.ending.get_or_insert_with(|| Ending::of(stored));
        (self.place, self.unchecked) = (place, unchecked);
        self.last_text =
            Some(DeviceText { buffer: Arc::new(buffer), range: start..start + text_len });
        Ok(self.last_text.clone())
    }

    /// The host's reader of what comes after the last text, unless the stream ends there.
    pub fn into_rest(mut self) -> Result<Option<Box<dyn Read + Send>>> {
        if self.stop == Some(Stop::EndOfFile) {
            return Ok(None);
        }
        let unread = self.stored[self.place.bit as usize / 8..self.filled].to_vec();
        let stored = BufReader::with_capacity(1 << 20, Cursor::new(unread).chain(self.source));
        let Some((history, last)) = self.place.history.zip(self.last_text) else {
            return Ok(Some(Box::new(GzipReader::resuming(stored, self.ending))));
        };
        let mut window = vec![0; history as usize];
        self.stream.download(&last.buffer, last.range.end - window.len(), &mut window)?;
        let bit = self.place.bit as usize % 8;
        Ok(Some(Box::new(ResumedReader::new(stored, bit, &window, self.unchecked, self.ending))))
    }
}
