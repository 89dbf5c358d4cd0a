//! The text of a gzip stream, which a thread keeps ready on the device.
//!
//! It can be used there or read on the host, and either can go on where the other has stopped.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, bounded};

use super::rounds::Rounds;
use crate::engine::gpu::{DeviceText, Downloader, Gpu, Stream};
use crate::engine::threads;
use crate::error::{NO_THREAD, THREAD_PANICKED};

/// The host's reader of what follows the device's text, if anything does.
type Rest = Option<Box<dyn Read + Send>>;

enum Piece {
    Text(DeviceText),
    Last(Rest),
}

pub struct DeviceReader {
    gpu: Gpu,
    pieces: Receiver<Result<Piece>>,
    lead_in: usize,
    unread: DeviceText,
    /// Known after the last text.
    rest: Option<Rest>,
    downloader: Option<Downloader>,
    /// Where the downloader has the start of what is unread.
    fetched: Range<usize>,
}

impl DeviceReader {
    pub fn start(gpu: &Gpu, mut rounds: Rounds) -> Result<Self> {
        let ((sender, pieces), lead_in) = (bounded(1), rounds.size().lead_in());
        let inflate = move || {
            let last = loop {
                match rounds.next_text() {
                    Ok(Some(text)) => sender.send(Ok(Piece::Text(text))).ok()?,
                    Ok(None) => break rounds.into_rest(),
                    Err(error) => break Err(error),
                }
            };
            sender.send(last.map(Piece::Last)).ok()
        };
        thread::Builder::new().name("inflate".into()).spawn(inflate).context(NO_THREAD)?;
        let unread = DeviceText { buffer: Arc::new(Stream::new(gpu)?.allocate(0)?), range: 0..0 };
        let (gpu, fetched) = (gpu.clone(), 0..0);
        Ok(Self { gpu, pieces, lead_in, unread, rest: None, downloader: None, fetched })
    }

    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// What the device has, and nothing has taken.
    pub fn unread(&self) -> &DeviceText {
        &self.unread
    }

    /// Whether all of the stream has been taken, and [`extend`](Self::extend) has found that out.
    pub fn has_ended(&self) -> bool {
        self.unread.is_empty() && matches!(self.rest, Some(None))
    }

    /// Takes the first `bytes` of what is unread.
    pub fn consume(&mut self, bytes: usize) {
        self.unread.take(bytes);
        self.fetched.start = self.fetched.end.min(self.fetched.start + bytes);
    }

    /// Adds the next text to what is unread. Returns false if the device has no more, or if too much
    /// is unread for that.
    pub fn extend(&mut self) -> Result<bool> {
        if self.rest.is_some() || self.unread.len() > self.lead_in {
            return Ok(false);
        }
        match threads::wait(&self.pieces).context(THREAD_PANICKED)?? {
            Piece::Text(mut text) => {
                text.range.start -= self.unread.len();
                self.unread = text;
            }
            Piece::Last(rest) => self.rest = Some(rest),
        }
        Ok(self.rest.is_none())
    }

    /// Passes over so many `bytes`, which the stream has to have.
    pub fn skip(&mut self, mut bytes: u64) -> Result<()> {
        while bytes > 0 && (!self.unread.is_empty() || self.extend()?) {
            let count = bytes.min(self.unread.len() as u64);
            self.consume(count as usize);
            bytes -= count;
        }
        let skipped = io::copy(&mut self.take(bytes), &mut io::sink())?;
        anyhow::ensure!(skipped == bytes, "the gzip data changed while it was read");
        Ok(())
    }

    /// The start of what is unread, on the host. It is empty once the device has no more.
    fn fetch(&mut self) -> Result<&[u8]> {
        if self.unread.is_empty() && !self.extend()? {
            return Ok(&[]);
        }
        let downloader = match &mut self.downloader {
            Some(downloader) => downloader,
            none => none.insert(Downloader::new(&self.gpu)?),
        };
        if self.fetched.is_empty() {
            self.fetched = 0..downloader.fetch(&self.unread)?.len();
        }
        Ok(&downloader.fetched()[self.fetched.clone()])
    }
}

impl Read for DeviceReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() {
            return Ok(0);
        }
        let count = self.fetch().map_err(io::Error::other)?.read(buffer)?;
        self.consume(count);
        match &mut self.rest {
            Some(Some(rest)) if count == 0 => rest.read(buffer),
            _ => Ok(count),
        }
    }
}
