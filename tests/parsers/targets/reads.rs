//! FASTA, FASTQ, SAM and BAM: the stream against batches, any batch size or byte ranges against the
//! whole, and FASTA and FASTQ against needletail.

use std::io::{self, Cursor};
use std::path::Path;

use anyhow::Result;
use seqsluice::io::Input;
use seqsluice::io::reads::{Pairing, ReadFormat, ReadSource, Reads};
use seqsluice::io::sequence::{SequenceReader, sections};
use seqsluice::pipeline::Engine;
use seqsluice::simd::Simd;

use super::memory::bounded;
use super::{chooser, file, input, outcome};

const WHOLE: usize = 1 << 16;

pub fn fastx_seeds() -> Vec<Vec<u8>> {
    let long = "ACGTTGCAAGGCTTAACCGGTacgtnGATTACAGATTACA";
    let qualities = "@+".repeat(long.len() / 2);
    let seeds = [
        ">a one\nACGT\nNac\n>b\n>c\nG-T\n".into(),
        format!(">a\n{}>b >\n{}\n", format!("{long}\n").repeat(9), long.repeat(5)),
        "@a one\nACGT\n+\n@+@+\n@b\n\n+\n\n@c\nGT\n+c\n+@\n".into(),
        "@a\nAC\nGT\n+\n@I\n@I\n@b\n+\n@c\nG\nT\n+\n+\n@\n".into(),
        format!("@r/1\n{long}\n+\n{qualities}\n@r/2\nACGT\n+\nIIII\n").repeat(6),
    ];
    let saved = |seed: &String| ["\n", "\r\n", "\r"].map(|end| seed.replace('\n', end).into());
    // A name at the limit, and a record that is longer than the room kept for one before a batch.
    let (name, letters) = ("n".repeat(4095), "A".repeat(7000));
    let large = format!("@{name} x\n{letters}\n+\n{letters}\n@b\nAC\n+\nII\n");
    seeds.iter().flat_map(saved).chain([large.into()]).collect()
}

/// BAM is read alike with and without its compression.
pub fn bam_seeds() -> Vec<Vec<u8>> {
    let record = |&(name, flags): &(u8, u16)| {
        let mut record = [&[50, 0, 0, 0], &[255; 8][..], &[2, 0, 0, 0, 1, 0]].concat();
        record.extend(flags.to_le_bytes().into_iter().chain([5, 0, 0, 0]).chain([255; 12]));
        record
            .extend([name, 0, 0x50, 0, 0, 0, 0x12, 0x24, 0xf0, 1, 2, 3, 4, 5, b'X', b'Y', b'C', 7]);
        record
    };
    let records = [(b'a', 0x41), (b'a', 0x801), (b'a', 0x91), (b'b', 4)].iter().flat_map(record);
    let headers =
        [&b"BAM\x01\0\0\0\0\0\0\0\0"[..], b"BAM\x01\x02\0\0\0hi\x01\0\0\0\x02\0\0\0c\0\x09\0\0\0"];
    headers.map(|header| header.iter().copied().chain(records.clone()).collect()).into()
}

pub fn sam_seeds() -> Vec<Vec<u8>> {
    let records = [
        "a\t65\tc\t1\t60\t5M\t*\t0\t0\tACCGN\t12345\tNM:i:0\tXY:Z:x",
        "a\t2049\tc\t3\t0\t2H3M\t*\t0\t0\tCGN\t*",
        "a\t145\tc\t1\t60\t5M\t*\t0\t0\tACCGN\t12345",
        "b\t69\t*\t0\t0\t*\t*\t0\t0\t*\t*",
        "c\t4\t*\t0\t0\t*\t*\t0\t0\tacgt\tIIII\n",
    ];
    let seeds = ["", "@HD\tVN:1.6\n@SQ\tSN:c\tLN:9\n"]
        .map(|header| format!("{header}{}", records.join("\n")));
    seeds.iter().flat_map(|seed| ["\n", "\r\n"].map(|end| seed.replace('\n', end).into())).collect()
}

pub fn check(text: &[u8], engines: &[Engine]) -> bool {
    let mut rng = chooser(text);
    let (_file, files) = file(text);
    let from_file = |pairing, step: usize, bytes| {
        outcome(
            ReadSource::of_files(&files, pairing, step as u64)
                .and_then(|sources| batched(sources, bytes)),
        )
    };
    let whole = bounded(text, || from_file(Pairing::Single, WHOLE, WHOLE)).ok();
    let expected = whole.as_ref().map(|whole| whole.spelled());
    for engine in engines {
        let trickle = Trickle(Cursor::new(text.to_vec()), 1 << rng.usize(..10));
        let read = || {
            let reader = SequenceReader::new(Input::new("input", trickle)?, engine.simd())?;
            streamed(reader, 1 << rng.usize(..10), Vec::new())
        };
        assert_eq!(outcome(bounded(text, read)).ok(), expected);
    }
    let bytes = rng.usize(1..200) + text.len() / 50;
    assert_eq!(from_file(Pairing::Single, WHOLE, bytes).ok(), whole);
    let pairing = [Pairing::Flagged, Pairing::Interleaved][rng.usize(..2)];
    assert_eq!(from_file(pairing, WHOLE, bytes).ok(), from_file(pairing, WHOLE, WHOLE).ok());
    let as_mates =
        from_file(Pairing::Files(&files), WHOLE, bytes).ok().map(|mates| mates.spelled());
    let twice = |reads: &Spelled| reads.iter().flat_map(|read| [read, read]).cloned().collect();
    assert_eq!(as_mates, expected.as_ref().map(twice));

    let step = rng.usize(64..400);
    let may_mislead = whole.as_ref().is_some_and(|whole| whole.may_mislead());
    let in_ranges = from_file(Pairing::Single, step, bytes).ok();
    assert!(in_ranges == whole || (in_ranges.is_none() && may_mislead), "{step}: {in_ranges:?}");
    if let Some(in_ranges) = streamed_in_ranges(&files[0].path, text.len(), step) {
        assert!(
            in_ranges == expected || (in_ranges.is_none() && may_mislead),
            "{step}: {in_ranges:?}"
        );
    }

    // It takes only line feeds for line ends, and blanks within a line for letters.
    let is_plain = !text.iter().any(|byte| b"\r\t ".contains(byte));
    if let Some((own, oracle)) = expected.filter(|_| is_plain).zip(by_needletail(text)) {
        assert_eq!(own, oracle);
    }
    whole.inspect(Batched::check_passed_on).is_some()
}

fn by_needletail(text: &[u8]) -> Option<Spelled> {
    let (mut reader, mut records) = (needletail::parse_fastx_reader(text).ok()?, Vec::new());
    while let Some(record) = reader.next() {
        let record = record.ok()?;
        records.push([record.id().into(), record.seq().into()]);
    }
    Some(records)
}

/// Gives only so many bytes at a time, so that every state meets the end of a buffer.
struct Trickle(Cursor<Vec<u8>>, usize);

impl io::Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = buffer.len().min(self.1);
        self.0.read(&mut buffer[..count])
    }
}

/// The name and the letters of each record.
type Spelled = Vec<[Vec<u8>; 2]>;

/// Adds to `records`, the last of which `reader` may go on with.
fn streamed(mut reader: SequenceReader, room: usize, mut records: Spelled) -> Result<Spelled> {
    let mut piece = vec![0; room];
    loop {
        while let count @ 1.. = reader.read_letters(&mut piece)? {
            records.last_mut().unwrap()[1].extend(&piece[..count]);
        }
        if !reader.next_record()? {
            return Ok(records);
        }
        records.push([reader.name().into(), Vec::new()]);
    }
}

/// Nothing if the file is not cut, and nothing within if a range is refused.
fn streamed_in_ranges(path: &Path, size: usize, step: usize) -> Option<Option<Spelled>> {
    let sections = outcome(sections(path, size as u64, step as u64)).ok()??;
    let records = sections.iter().try_fold(Vec::new(), |records, section| {
        streamed(SequenceReader::section(path, section, Simd::best())?, 100, records)
    });
    Some(outcome(records).ok())
}

#[derive(Debug, Default, PartialEq)]
struct Batched {
    header: Vec<u8>,
    is_sam: bool,
    reads: Vec<Read>,
}

#[derive(Debug, PartialEq)]
struct Read {
    name: Vec<u8>,
    letters: Vec<u8>,
    qualities: Vec<u8>,
    stored: Vec<u8>,
    /// With N for every third letter.
    masked: Vec<u8>,
    is_first_mate: bool,
}

fn batched(sources: Vec<ReadSource>, bytes: usize) -> Result<Batched> {
    let (mut batch, mut all) = (Reads::default(), Batched::default());
    for mut source in sources {
        let mut more = true;
        while more {
            more = source.read(&mut batch, bytes)?.more;
            if let Some(ReadFormat::Bam(header) | ReadFormat::Sam(header)) = batch.format() {
                all.header = header.to_vec();
                all.is_sam = matches!(batch.format(), Some(ReadFormat::Sam(_)));
            }
            for read in batch.iter() {
                let [name, letters, qualities, stored, mut masked] =
                    [read.name(), read.letters(), read.qualities(), read.stored(), read.stored()]
                        .map(Vec::from);
                assert!([0, letters.len()].contains(&qualities.len()));
                read.mask(&mut masked, |letter| letter % 3 == 0);
                let is_first_mate = read.is_first_mate;
                all.reads.push(Read { name, letters, qualities, stored, masked, is_first_mate });
            }
        }
    }
    Ok(all)
}

impl Batched {
    fn spelled(&self) -> Spelled {
        self.reads.iter().map(|read| [read.name.clone(), read.letters.clone()]).collect()
    }

    /// Cuts are made from a window of the file. In so small a one a long header can pass for
    /// sequence, and wrapped qualities for records. Such a cut has to be an error.
    fn may_mislead(&self) -> bool {
        self.reads.iter().any(|read| {
            let lines = Vec::from_iter(read.stored.split_inclusive(|&byte| byte == b'\n'));
            let has_bare_return = lines.iter().any(|line| line.trim_ascii_end().contains(&b'\r'));
            match read.stored[0] {
                b'@' => lines.len() > 4 || has_bare_return,
                _ => lines[0].len() > 30,
            }
        })
    }

    /// What a filter writes has to read back as the same reads, wherever each one stands.
    fn check_passed_on(&self) {
        let records = self.reads.iter().rev().flat_map(|read| &read.masked);
        // Without a header, SAM is known only by its first record.
        let header: &[u8] = if self.is_sam { b"@CO\tSAM\n" } else { &self.header };
        let text = Vec::from_iter(header.iter().chain(records).copied());
        let source = ReadSource::of_input(input(&text).unwrap());
        let mut expected = self.spelled();
        expected.reverse();
        for [_, letters] in &mut expected {
            letters.iter_mut().step_by(3).for_each(|letter| *letter = b'N');
        }
        match batched(vec![source], WHOLE) {
            Ok(again) => assert_eq!(again.spelled(), expected),
            // That is judged by the first records, which are now others.
            Err(error) => assert!(format!("{error:#}").contains("protein"), "{error:#}"),
        }
    }
}
