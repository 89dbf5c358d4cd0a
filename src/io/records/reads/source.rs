//! Where batches of reads come from: a stream, a section of a plain file, or two mate files.

use std::mem;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::batch::{Reads, Run};
use super::chunk::Mates;
use super::cuda::{DeviceReads, Opened};
use super::feed::Feed;
use super::pairing::Pairing;
use super::splitter::Splitter;
use crate::io::input::{Input, InputFile};
use crate::io::records::begun::Begun;
use crate::io::records::collate;
use crate::io::records::format::ReadFormat;
use crate::io::records::sections::{Section, cut_file};

/// Reads that have to be taken in order. Nothing is opened before it is read.
pub struct ReadSource(State);

/// What is large is boxed, since a large file has thousands of sections.
enum State {
    File(InputFile, Mates),
    Collating(InputFile),
    /// One input, or two of mates.
    Begun(Vec<Begun>, Mates),
    Section(PathBuf, Section),
    Open(Box<Splitter>),
    MateFiles(Box<[InputFile; 2]>),
    OpenMateFiles([Feed; 2]),
}

/// What [`ReadSource::read`] did.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// The bytes that were taken from the files.
    pub stored_bytes: u64,
    /// Whether the source has to be read again.
    pub more: bool,
}

impl ReadSource {
    /// The sources of `files`, in order. Plain files are cut every `section_bytes`
    /// or so, to be read side by side.
    pub fn of_files(
        files: &[InputFile],
        pairing: Pairing,
        section_bytes: u64,
    ) -> Result<Vec<Self>> {
        if let Pairing::Files(seconds) = pairing {
            assert_eq!(files.len(), seconds.len());
            let halved = |file: &InputFile| InputFile { threads: file.threads / 2, ..file.clone() };
            let pairs = files.iter().zip(seconds).map(|(a, b)| [a, b].map(halved).into());
            return Ok(pairs.map(State::MateFiles).map(Self).collect());
        }
        let mates = pairing.mates();
        let mut sources = Vec::new();
        for file @ InputFile { path, size, .. } in files {
            let size = size.filter(|&size| size > 2 * section_bytes && mates != Mates::Alternate);
            let cut = size.map(|size| cut_file(path, size, section_bytes, mates == Mates::Found));
            let Some(cut) = cut.transpose()?.flatten() else {
                sources.push(State::File(file.clone(), mates));
                continue;
            };
            // A section with a lead-in starts inside a record.
            for parts in cut.chunk_by(|_, next| next.lead_in.is_some()) {
                let bytes = parts[0].bytes.start..parts[parts.len() - 1].bytes.end;
                sources.push(State::Section(path.clone(), Section { bytes, ..parts[0].clone() }));
            }
        }
        Ok(sources.into_iter().map(Self).collect())
    }

    /// The single reads of an input that is open already.
    pub fn of_input(input: Input) -> Self {
        Self::of_input_with(input, Mates::None)
    }

    pub(super) fn of_input_with(input: Input, mates: Mates) -> Self {
        Self(State::Begun(vec![input.into()], mates))
    }

    /// Takes its reads to the GPU, if they can go there and none has been read. It then has none until
    /// it [takes the rest back](Self::take_back). The host would [read](Self::read) so many `bytes`.
    pub(crate) fn move_to_device(&mut self, bytes: usize) -> Result<Option<Box<DeviceReads>>> {
        let (inputs, mates) = match &mut self.0 {
            State::File(file, mates) if file.is_offered() && *mates != Mates::Alternate => {
                (vec![file.open()?], *mates)
            }
            State::MateFiles(files) if files.iter().all(InputFile::is_offered) => {
                let [first, second] = files.each_ref().map(|file| Feed::opener(file, bytes));
                let openers = [first?, second?];
                (openers.into_iter().map(|open| open()).collect::<Result<_>>()?, Mates::None)
            }
            State::Begun(begun, mates)
                if begun.iter().all(|own| own.input.may_move_to_device()) =>
            {
                (begun.drain(..).map(|own| own.input).collect(), *mates)
            }
            _ => return Ok(None),
        };
        let (reads, left) = match DeviceReads::of(inputs, mates == Mates::Found)? {
            Opened::Device(reads) => (Some(reads), Vec::new()),
            Opened::Host(left) => (None, left),
        };
        self.0 = State::Begun(left, mates);
        Ok(reads)
    }

    /// Goes on where the GPU has stopped. Returns false if that was the end.
    pub(crate) fn take_back(&mut self, reads: DeviceReads) -> Result<bool> {
        let (State::Begun(left, _), Some(rest)) = (&mut self.0, reads.into_rest()?) else {
            return Ok(false);
        };
        *left = rest;
        Ok(true)
    }

    /// Where mates go by their flags, also finds them in a file that is sorted by position. Its reads
    /// then come in another order, and without their secondary records.
    pub(crate) fn collating(self) -> Self {
        match self.0 {
            State::File(file, Mates::Found) => Self(State::Collating(file)),
            other => Self(other),
        }
    }

    /// Replaces `reads` with those in about the next `bytes` of each file. Mates have to be named
    /// alike.
    pub fn read(&mut self, reads: &mut Reads, bytes: usize) -> Result<Progress> {
        let progress = self.read_unchecked(reads, bytes)?;
        reads.check_names().and(Ok(progress))
    }

    /// The same, but it leaves the [check](Reads::check_mates) to whoever has no hold on the source.
    pub(crate) fn read_unchecked(&mut self, reads: &mut Reads, bytes: usize) -> Result<Progress> {
        self.0 = match &mut self.0 {
            State::Open(splitter) => {
                let mut chunk = Arc::into_inner(mem::take(reads).first.chunk).unwrap_or_default();
                splitter.fill(&mut chunk, bytes)?;
                let progress = Progress { stored_bytes: chunk.stored_bytes, more: !chunk.is_last };
                reads.first = Run::whole(chunk.into());
                // Other mates were found by their names.
                reads.has_mates_on_trust = splitter.takes_mates_on_trust();
                return Ok(progress);
            }
            State::OpenMateFiles(feeds) => return read_mates(feeds, reads),
            State::File(file, mates) => {
                State::Open(Splitter::new(file.open()?, *mates, bytes)?.into())
            }
            State::Collating(file) => {
                let input = collate::if_sorted(file.open()?)?;
                State::Open(Splitter::new(input, Mates::Found, bytes)?.into())
            }
            State::Begun(inputs, mates) => {
                let (mut inputs, mates) = (inputs.drain(..), *mates);
                let split = move |begun| Splitter::going_on(begun, mates, bytes);
                match (inputs.next().context("the input has failed already")?, inputs.next()) {
                    (single, None) => State::Open(split(single)?.into()),
                    (first, Some(second)) => State::OpenMateFiles([first, second].map(|own| {
                        let is_pipe = !own.input.is_file();
                        Feed::of(move || split(own), is_pipe, bytes)
                    })),
                }
            }
            State::Section(path, section) => State::Open(Splitter::section(path, section)?.into()),
            State::MateFiles(files) => {
                let [first, second] = files.each_ref().map(|file| {
                    Feed::start(file, move |input| Splitter::new(input, Mates::None, bytes), bytes)
                });
                State::OpenMateFiles([first?, second?])
            }
        };
        self.read_unchecked(reads, bytes)
    }
}

fn read_mates([first, second]: &mut [Feed; 2], reads: &mut Reads) -> Result<Progress> {
    let stored_bytes = first.refill()? + second.refill()?;
    let formats = [&first, &second].map(|feed| feed.unread.chunk.format.as_ref());
    if let [Some(own), Some(other)] = formats.map(|format| format.map(ReadFormat::name)) {
        let labels = [&first, &second].map(|feed| &feed.unread.chunk.label);
        ensure!(own == other, "{} is {own}, but its mates in {} are {other}", labels[0], labels[1]);
    }
    for (ended, other) in [(&*first, &*second), (second, first)] {
        if ended.has_ended() && !other.unread.records.is_empty() {
            bail!(
                "the mates are out of step at record {}: {} has ended, but {} has not",
                ended.unread.records_before() + 1,
                ended.unread.chunk.label,
                other.unread.chunk.label
            );
        }
    }
    let count = first.unread.records.len().min(second.unread.records.len());
    *reads = Reads {
        first: first.take(count),
        second: Some(second.take(count)),
        has_mates_on_trust: true,
    };
    Ok(Progress { stored_bytes, more: !(first.has_ended() && second.has_ended()) })
}
