use std::io::{self, Cursor, Read};
use std::ops::Range;

use fastrand::Rng;

use super::FileInflater;
use super::rounds::{Rounds, Size};
use crate::engine::gpu::{Gpu, Stream};
use crate::io::Input;
use crate::io::compression::gzip::{GzipReader, Header};
use crate::simulate::{ENCODERS, bgzf, deflated, fastq, uneven_text, with_program};

fn compress(rng: &mut Rng, text: &[u8]) -> Vec<u8> {
    if rng.usize(..4) > 0 { deflated(rng, text) } else { bgzf(text) }
}

fn on_host(file: &[u8]) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    Input::new("", Cursor::new(file.to_vec())).ok()?.read_to_end(&mut text).ok().map(|_| text)
}

fn on_device(files: &[Vec<u8>]) -> Vec<Option<Vec<u8>>> {
    let gpu = Gpu::open(0).unwrap();
    let mut stream = Stream::new(&gpu).unwrap();
    let mut inflater = FileInflater::new(&gpu, &stream, 1 << 26).unwrap();
    for file in files {
        let copy = |target: &mut [u8]| (&file[..]).read_exact(target).is_ok();
        inflater.add(file.len(), copy);
    }
    let places = inflater.inflate(&mut stream).unwrap();
    let mut download = |place: Range<usize>| {
        let mut text = vec![0; place.len()];
        stream.download(&inflater.texts, place.start, &mut text).unwrap();
        text
    };
    places.into_iter().map(|place| place.map(&mut download)).collect()
}

fn inflates_whole_files(count: usize, longest: usize) {
    let mut rng = Rng::with_seed(70);
    let texts = Vec::from_iter((0..count).map(|_| uneven_text(&mut rng, longest)));
    let files = Vec::from_iter(texts.iter().map(|text| compress(&mut rng, text)));
    let kind = |file: &Vec<u8>| file[Header::of(file).unwrap().bytes] >> 1 & 3;
    assert!(
        (0..3).all(|block| files.iter().any(|file| kind(file) == block)),
        "stored, fixed and dynamic"
    );
    for (index, (inflated, text)) in on_device(&files).into_iter().zip(texts).enumerate() {
        assert!(inflated == Some(text), "{index}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_inflates_small_cases() {
    inflates_whole_files(40, 3000);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_inflates_large_cases() {
    inflates_whole_files(200, 1_000_000);
}

#[test]
#[ignore = "needs a GPU, and gzip, pigz, bgzip, igzip and libdeflate-gzip"]
fn gpu_inflates_what_other_programs_write() {
    let mut rng = Rng::with_seed(72);
    let texts =
        [100, 3000, 100_000, 100_000, 1_000_000, 1_000_000].map(|most| uneven_text(&mut rng, most));
    for encoder in ENCODERS {
        let files = texts.each_ref().map(|text| with_program(encoder, text));
        assert!(on_device(&files) == texts.clone().map(Some), "{encoder}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_takes_no_damaged_small_cases_that_the_host_refuses() {
    let mut rng = Rng::with_seed(71);
    let damaged = |round: usize| {
        let text = uneven_text(&mut rng, 2000);
        let mut file = compress(&mut rng, &text);
        let at = rng.usize(2..file.len().min(if round % 8 < 4 { 70 } else { usize::MAX }));
        match round % 4 {
            0 => file.truncate(at),
            1 => file[at..].iter_mut().rev().skip(8).for_each(|byte| *byte = rng.u8(..)),
            2 if round % 8 == 2 => file.extend(file.clone()),
            _ => file[at] ^= 1 << rng.u8(..8),
        }
        file
    };
    let files = Vec::from_iter((0..400).map(damaged));
    let inflated = on_device(&files);
    // Those that stand twice are whole.
    assert!((50..150).contains(&inflated.iter().flatten().count()));
    for (file, inflated) in files.iter().zip(inflated) {
        assert!(inflated.is_none() || inflated == on_host(file));
    }
}

/// What is read of a stream in rounds of so many `stored_bytes`, and how much of it on the device.
fn in_rounds(gpu: &Gpu, file: &[u8], stored_bytes: usize) -> (Result<Vec<u8>, String>, usize) {
    let rounds = Rounds::new(gpu, Size::of(stored_bytes)).unwrap();
    let (mut rounds, mut text) = (rounds.reading(Box::new(Cursor::new(file.to_vec()))), Vec::new());
    while let Some(own) = rounds.next_text().unwrap() {
        own.append_to(&mut text).unwrap();
    }
    let (on_device, rest) = (text.len(), rounds.into_rest().unwrap());
    (outcome(Cursor::new(text).chain(rest.unwrap_or_else(|| Box::new(io::empty())))), on_device)
}

fn outcome(mut reader: impl Read) -> Result<Vec<u8>, String> {
    let mut text = Vec::new();
    reader.read_to_end(&mut text).map(|_| text).map_err(|error| error.to_string())
}

#[test]
#[ignore = "needs a GPU, and gzip, pigz, bgzip, igzip and libdeflate-gzip"]
fn gpu_inflates_all_of_a_stream_of_reads_whatever_wrote_it() {
    let (mut rng, gpu) = (Rng::with_seed(73), Gpu::open(0).unwrap());
    // More than a group of stretches in a round, and more than a round.
    let text = fastq(&mut rng, 12_000_000);
    for encoder in ENCODERS.into_iter().filter(|encoder| !encoder.ends_with("-12")) {
        let (read, on_device) = in_rounds(&gpu, &with_program(encoder, &text), 2 << 20);
        assert!(read.as_ref() == Ok(&text), "{encoder}");
        assert_eq!(on_device, text.len(), "{encoder}");
    }
}

fn streams_end_as_on_the_host(rounds: usize, longest: usize, stored_bytes: usize) {
    let (mut rng, gpu) = (Rng::with_seed(74), Gpu::open(0).unwrap());
    let (mut shared, mut refused) = (0, 0);
    for round in 0..rounds {
        let mut file = Vec::new();
        for _ in 0..rng.usize(1..4) {
            let bytes = rng.usize(..longest);
            let text = [fastq(&mut rng, bytes), uneven_text(&mut rng, longest / 4)].concat();
            file.extend(compress(&mut rng, &text));
        }
        let at = rng.usize(file.len() / 2..file.len());
        match round % 8 {
            0 => file.truncate(at),
            1 => file[at] ^= 1 << rng.u8(..8),
            2 => file.extend(b"\0\0\0"),
            3 => file.extend(b"junk"),
            // BGZF then lacks its end marker.
            4 => file.truncate(file.len().saturating_sub(28)),
            _ => {}
        }
        let (read, on_device) = in_rounds(&gpu, &file, rng.usize(stored_bytes / 4..stored_bytes));
        let expected = outcome(GzipReader::new(&file[..]));
        assert!(read == expected, "{round}: {:?}, not {:?}", read.err(), expected.err());
        shared += usize::from(read.as_ref().is_ok_and(|all| (1..all.len()).contains(&on_device)));
        refused += usize::from(read.is_err() && on_device > 0);
    }
    assert!(shared > 0 && refused > 0, "{shared} {refused}");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_streams_end_as_on_the_host_in_small_cases() {
    streams_end_as_on_the_host(24, 20_000, 12_000);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_streams_end_as_on_the_host_in_large_cases() {
    streams_end_as_on_the_host(64, 2_000_000, 400_000);
}
