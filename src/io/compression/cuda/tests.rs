use std::io::{Cursor, Read};

use fastrand::Rng;
use sirocco::Format;
use sirocco::deflate::Level;

use super::*;
use crate::io::Input;
use crate::simulate::{ENCODERS, bgzf, deflated, uneven_text, with_program};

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
    let mut inflater = Inflater::new(&gpu, &stream, 1 << 28).unwrap();
    inflater.start(&stream, files.iter().map(Vec::len).sum()).unwrap();
    for file in files {
        let copy = |target: &mut [u8]| (&file[..]).read_exact(target).is_ok();
        inflater.add(&mut stream, file.len(), copy).unwrap();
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
    let kind = |file: &Vec<u8>| file[members(file).unwrap()[0].first_byte as usize] >> 1 & 3;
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
#[ignore = "needs a GPU, and gzip, pigz, bgzip and libdeflate-gzip"]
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
    assert!(inflated.iter().flatten().count() < 100);
    for (file, inflated) in files.iter().zip(inflated) {
        assert!(inflated.is_none() || inflated == on_host(file));
    }
}

#[test]
fn members_are_found_past_any_header_and_bgzf_needs_its_end() {
    let plain = sirocco::compress(Format::Gzip, Level::DEFAULT, b"ACGT");
    let named =
        [&[0x1f, 0x8b, 8, 28], &plain[4..10], b"\x02\0XYname\0note\0", &plain[10..]].concat();
    let found = |file: &[u8]| {
        Some(Vec::from_iter(members(file)?.iter().map(|m| (m.first_byte, m.text_len))))
    };
    assert_eq!([found(&plain), found(&named)], [Some(vec![(10, 4)]), Some(vec![(24, 4)])]);

    let blocks = bgzf(&[b'A'; 70_000]);
    assert_eq!(found(&blocks).unwrap().iter().map(|(_, len)| len).sum::<u32>(), 70_000);
    assert!((0..blocks.len()).all(|end| found(&blocks[..end]).is_none()));
}
