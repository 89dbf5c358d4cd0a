use std::io::{Cursor, Write};
use std::num::NonZero;

use anyhow::Result;
use fastrand::Rng;
use tempfile::NamedTempFile;

use super::chunk::Mates;
use super::*;
use crate::engine::pipeline::{Backend, Engine};
use crate::engine::simd::Simd;
use crate::io::Input;
use crate::io::records::sequence::SequenceReader;
use crate::io::samples::paths;
use crate::simulate;

/// A read's name, letters, qualities and stored bytes, and whether its mate follows.
type Seen = ([Vec<u8>; 4], bool);

fn drain(sources: Vec<ReadSource>, bytes: usize) -> Result<Vec<Seen>> {
    let (mut reads, mut seen) = (Reads::default(), Vec::new());
    for mut source in sources {
        let mut more = true;
        while more {
            more = source.read(&mut reads, bytes)?.more;

            let parts = |r: Read| [r.name(), r.letters(), r.qualities(), r.stored()].map(Vec::from);
            seen.extend(reads.iter().map(|read| (parts(read), read.is_first_mate)));
        }
    }
    Ok(seen)
}

fn input(text: &[u8]) -> Input {
    Input::new("x", Cursor::new(text.to_vec())).unwrap()
}

fn file(text: impl AsRef<[u8]>) -> (NamedTempFile, Vec<paths::InputFile>) {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(text.as_ref()).unwrap();
    let found = paths::expand(&[file.path().into()]).unwrap();
    (file, found)
}

fn read_file(text: impl AsRef<[u8]>, pairing: Pairing, bytes: usize) -> Result<Vec<Seen>> {
    let (_file, found) = file(text);
    drain(ReadSource::of_files(&found, pairing, 700)?, bytes)
}

/// Names and letters, by the streaming parser.
fn streamed(text: &[u8]) -> Result<Vec<[Vec<u8>; 2]>> {
    let (mut reader, mut records) = (SequenceReader::new(input(text), Simd::best())?, Vec::new());
    while reader.next_record()? {
        let (mut letters, mut piece) = (Vec::new(), [0; 64]);
        while let count @ 1.. = reader.read_letters(&mut piece)? {
            letters.extend(&piece[..count]);
        }
        records.push([reader.name().into(), letters]);
    }
    Ok(records)
}

/// Records named `r0/MATE` and so on, some of them wrapped or empty.
fn records(rng: &mut Rng, count: usize, mate: u8, is_fastq: bool, line_end: &str) -> Vec<String> {
    let record = |number| {
        let (length, width) = (rng.usize(..90), if rng.u8(..20) == 0 { 7 } else { 99 });
        let mut lines = |symbols: &[u8]| {
            let symbols = Vec::from_iter((0..length).map(|_| symbols[rng.usize(..symbols.len())]));
            Vec::from_iter(symbols.chunks(width).map(String::from_utf8_lossy)).join(line_end)
                + line_end
        };
        let body = format!("r{number}/{mate} a>b{line_end}{}", lines(b"ACGTn"));
        match is_fastq {
            true => format!("@{body}+{line_end}{}", lines(b"@+I")),
            false => format!(">{body}"),
        }
    };
    (0..count).map(record).collect()
}

#[test]
fn records_are_those_of_the_streaming_parser_and_keep_their_bytes() {
    let mut rng = Rng::with_seed(40);
    for round in 0..120 {
        let is_fastq = round % 2 == 0;
        let stored = records(&mut rng, round, 1, is_fastq, ["\n", "\r\n", "\r"][round / 2 % 3]);
        let seen = read_file(stored.concat(), Pairing::Single, rng.usize(1..2000)).unwrap();
        let expected =
            streamed(stored.concat().replace("\r\n", "\n").replace('\r', "\n").as_bytes()).unwrap();
        assert_eq!(seen.len(), stored.len());
        for ((([name, letters, qualities, whole], _), expected), stored) in
            seen.into_iter().zip(expected).zip(stored)
        {
            assert_eq!(qualities.len(), if is_fastq { letters.len() } else { 0 });
            assert_eq!(([name, letters], whole), (expected, stored.into_bytes()));
        }
    }
}

/// needletail reads no wrapped FASTQ and no bare carriage returns, and lets more pass for a letter.
#[test]
fn records_are_those_of_needletail_and_what_it_refuses_is_refused() {
    let mut rng = Rng::with_seed(44);
    for round in 0..3000 {
        let (is_fastq, line_end) = (round % 2 == 0, ["\n", "\r\n"][round / 2 % 2]);
        let mut stored = records(&mut rng, 1 + round % 9, 1, is_fastq, line_end);
        stored.retain(|record| !is_fastq || record.lines().count() == 4);
        let mut text = stored.concat().into_bytes();
        let is_cut = is_fastq && round % 3 == 0;
        if is_cut {
            text.truncate(rng.usize(..=text.len()));
        }
        let Ok(mut oracle) = needletail::parse_fastx_reader(&text[..]) else { continue };
        let mut expected = Some(Vec::<[Vec<u8>; 3]>::new());
        while let Some(record) = oracle.next() {
            let Ok(record) = record else {
                expected = None;
                break;
            };
            let name = record.id().split(|&byte| byte == b' ').next().unwrap();
            let parts = [name, &record.seq(), record.qual().unwrap_or_default()].map(Vec::from);
            expected.as_mut().unwrap().push(parts);
        }
        let seen = drain(vec![ReadSource::of_input(input(&text))], rng.usize(1..500)).ok();
        let seen =
            seen.map(|seen| Vec::from_iter(seen.into_iter().map(|([a, b, c, _], _)| [a, b, c])));
        // A last read without letters needs no further line here, and does there.
        let ends_empty =
            seen.as_ref().and_then(|seen| seen.last()).is_some_and(|last| last[1].is_empty());
        if expected.is_some() || !ends_empty {
            assert_eq!(seen, expected, "{}", text.escape_ascii());
            let letters =
                expected.map(|all| Vec::from_iter(all.into_iter().map(|[a, b, _]| [a, b])));
            assert_eq!(streamed(&text).ok(), letters);
        }
    }
}

#[test]
fn interleaved_mates_are_found_among_orphans_however_the_file_is_cut() {
    let mut rng = Rng::with_seed(45);
    for round in 0..40 {
        let [first, second] = [1, 2].map(|mate| records(&mut rng, 60, mate, round % 4 > 0, "\n"));
        let (mut text, mut expected) = (String::new(), Vec::<bool>::new());
        for pair in first.iter().zip(&second) {
            let (kept, are_first): (_, &[bool]) = match rng.u8(..8) {
                0 => (pair.0.clone(), &[false]),
                1 => (pair.1.clone(), &[false]),
                _ => (format!("{}{}", pair.0, pair.1), &[true, false]),
            };
            text += &kept;
            expected.extend(are_first);
        }
        let seen = read_file(&text, Pairing::Flagged, rng.usize(1..2000)).unwrap();
        assert_eq!(Vec::from_iter(seen.iter().map(|seen| seen.1)), expected);
        assert!(seen.iter().flat_map(|([.., whole], _)| whole).eq(text.as_bytes()));
    }
}

#[test]
fn damaged_text_is_refused_in_the_words_of_the_streaming_parser() {
    let mut rng = Rng::with_seed(41);
    for round in 0..3000 {
        let mut text = records(&mut rng, 4, 1, round % 4 > 0, "\n").concat().into_bytes();
        let at = rng.usize(..text.len());
        match round % 3 {
            0 => text.truncate(at),
            1 => drop(text.remove(at)),
            _ => text[at] = b"\n@+>7A"[rng.usize(..6)],
        }
        let seen = drain(vec![ReadSource::of_input(input(&text))], rng.usize(1..500));
        let seen = seen.map(|seen| Vec::from_iter(seen.into_iter().map(|([a, b, ..], _)| [a, b])));
        // What an error quotes depends on how much has been read.
        let cause = |error: anyhow::Error| error.to_string().split('"').next().map(String::from);
        assert_eq!(seen.map_err(cause), streamed(&text).map_err(cause), "{}", text.escape_ascii());
    }
}

#[test]
fn mates_come_together_from_two_files_or_from_one() {
    let mut rng = Rng::with_seed(42);
    for count in [0, 1, 2, 50, 400] {
        let [first, second] = [1, 2].map(|mate| records(&mut rng, count, mate, true, "\n"));
        let both = String::from_iter(first.iter().zip(&second).map(|(a, b)| format!("{a}{b}")));
        let (_file, seconds) = file(second.concat());
        let seen = read_file(first.concat(), Pairing::Files(&seconds), 300).unwrap();
        assert_eq!(seen, read_file(&both, Pairing::Interleaved, 100).unwrap());
        assert!(seen.iter().map(|(_, is_first)| *is_first).eq([true, false].repeat(count)));
        assert!(seen.iter().flat_map(|([.., whole], _)| whole).eq(both.as_bytes()));
    }
}

#[test]
fn mates_out_of_step_are_refused_with_the_record_number() {
    let mut rng = Rng::with_seed(43);
    let [first, second] = [1, 2].map(|mate| records(&mut rng, 30, mate, true, "\n"));
    let apart = |first: &[String], second: &[String]| {
        let (_file, seconds) = file(second.concat());
        read_file(first.concat(), Pairing::Files(&seconds), 300).unwrap_err().to_string()
    };
    assert!(apart(&first[..20], &second).contains("out of step at record 21"));
    assert!(apart(&first, &second[..29]).contains("out of step at record 30"));
    assert!(apart(&[], &second).contains("out of step at record 1:"));
    assert!(apart(&first, &[&second[..9], &second[10..]].concat()).contains("at record 10"));

    let both = Vec::from_iter(first.iter().zip(&second).flat_map(|(a, b)| [a.as_str(), b]));
    let together = |records: &[&str]| {
        read_file(records.concat(), Pairing::Interleaved, 300).unwrap_err().to_string()
    };
    assert!(together(&both[..59]).ends_with("the last record, number 59, has no mate: r29/1 a>b"));
    let gap = together(&[&both[..41], &both[42..59]].concat());
    assert!(gap.ends_with("at record 41: r20/1 is followed by r21/1"), "{gap}");
}

/// An uncompressed BAM record of the five letters `ACCGN`, with qualities from 1 to 5.
fn bam_record(name: u8, flags: u16) -> Vec<u8> {
    let mut record = [&[46, 0, 0, 0], &[255; 8][..], &[2, 0, 0, 0, 0, 0]].concat();
    record.extend(flags.to_le_bytes().into_iter().chain([5, 0, 0, 0]).chain([255; 12]));
    record.extend([name, 0, 0x12, 0x24, 0xf0, 1, 2, 3, 4, 5, b'X', b'Y', b'C', 7]);
    record
}

#[test]
fn bam_gives_reads_as_they_were_sequenced_and_pairs_them_by_their_flags() {
    let header = b"BAM\x01\x02\0\0\0hi\x01\0\0\0\x02\0\0\0c\0\x09\0\0\0".to_vec();
    let records =
        [(b'a', 0x41), (b'a', 0x801), (b'a', 0x91), (b'b', 4)].map(|(n, f)| bam_record(n, f));
    let text = [header.clone(), records.concat()].concat();
    let read = |name: &str, letters: &str, qualities: &str, record: usize, is_first| {
        ([name.into(), letters.into(), qualities.into(), records[record].clone()], is_first)
    };
    let expected = [
        read("a", "ACCGN", "\"#$%&", 0, true),
        read("a", "NCGGT", "&%$#\"", 2, false),
        read("b", "ACCGN", "\"#$%&", 3, false),
    ];
    let letters = expected.clone().map(|([name, letters, ..], _)| [name, letters]);
    assert_eq!(streamed(&text).unwrap(), letters);
    for bytes in [1, 60, 1000] {
        assert_eq!(read_file(&text, Pairing::Flagged, bytes).unwrap(), expected);
    }
    for end in (4..text.len()).filter(|end| end.abs_diff(header.len()) % 50 != 0) {
        let error = read_file(&text[..end], Pairing::Single, 100).unwrap_err();
        assert!(format!("{error:#}").contains("cut short"), "{end}: {error:#}");
        assert!(format!("{:#}", streamed(&text[..end]).unwrap_err()).contains("cut short"));
    }

    let mut reads = Reads::default();
    ReadSource::of_input(input(&text)).read(&mut reads, 1000).unwrap();
    assert_eq!((reads.format(), reads.repeats()), (Some(&ReadFormat::Bam(header.into())), 1));
    let mut masked = records[2].clone();
    reads.get(1).mask(&mut masked, |index| index == 4);
    assert_eq!(masked[38..41], [0xf2, 0x24, 0xf0]);
}

/// BGZF from a pipe is the smallest input that is inflated in parallel.
#[test]
fn records_that_are_found_ahead_are_those_of_one_thread_and_faults_keep_their_lines() {
    let (mut rng, engine) =
        (Rng::with_seed(45), Engine::new(Backend::Cpu, NonZero::new(4).unwrap()));
    for round in 0..60 {
        let line_end = ["\n", "\r\n"][round % 2];
        let mates = [1, 2].map(|mate| records(&mut rng, 300, mate, true, line_end));
        let both = mates[0].iter().zip(&mates[1]).flat_map(|(own, other)| [&**own, other]);
        let mut text = String::from_iter(both).into_bytes();
        if round % 3 == 0 {
            let at = rng.usize(text.len() / 2..text.len());
            text.drain(at..text.len().min(at + 9));
        }
        let (stored, bytes) = (simulate::bgzf(&text), rng.usize(300..9000));
        let outcome = |threads| {
            let input = Input::piped("x", Cursor::new(stored.clone()), threads).unwrap();
            assert_eq!(input.is_inflated_in_parallel(), threads > 1);
            let source = ReadSource::of_input_with(input, Mates::Found);
            drain(vec![source], bytes).map_err(|error| error.to_string())
        };
        assert_eq!(engine.pool().unwrap().enter(|| outcome(4)), outcome(1), "{round}");
    }
}
