//! A binary file that is cut, or has a bit flipped, is an error. It is given to whatever tells
//! formats apart, so that it cannot pass for another.

use std::io::Read;

use anyhow::Result;
use seqsluice::align::Index;
use seqsluice::blacklist::KmerSet;
use seqsluice::simd::Simd;
use seqsluice::sketch::{Basis, Grouping, Inputs, Options};

use crate::targets::{cpu_engines, file, input};

/// Past this, a mapped file has nothing but sections under its one checksum.
const FRAME_BYTES: usize = 100;

/// Tries every bit of the ends of `whole`, and of every `step`-th byte between them.
fn assert_refuses_damage(whole: &[u8], step: usize, open: impl Fn(&[u8]) -> Result<()>) {
    open(whole).unwrap();
    let is_tried = |&at: &usize| at.min(whole.len() - at) < FRAME_BYTES || at.is_multiple_of(step);
    for at in (0..whole.len()).filter(is_tried) {
        // Zero bytes are a set of no reads, and each segment of a `.ddl` file is a file.
        if at > 0 && !whole[at..].starts_with(&whole[..8]) {
            assert!(open(&whole[..at]).is_err(), "cut at {at}");
            assert!(open(&[&whole[..at], whole].concat()).is_err(), "cut at {at}, and joined");
        }
        for bit in 0..8 {
            let mut flipped = whole.to_vec();
            flipped[at] ^= 1 << bit;
            assert!(open(&flipped).is_err(), "bit {bit} of byte {at}");
        }
    }
}

#[test]
fn of_sketches() {
    let engine = &cpu_engines()[0];
    let open = |bytes: &[u8]| {
        let (_file, files) = file(bytes);
        let mut inputs = Inputs::new(files, Grouping::default())?;
        let basis = Basis::new(&Options::default(), inputs.stored_settings()?)?;
        inputs.sketch(engine, &basis, |_| Ok(())).map(drop)
    };
    assert_refuses_damage(include_bytes!("../stored/v1.ddl"), 1, open);
    assert_refuses_damage(include_bytes!("../stored/v2.ddl"), 1, open);
}

#[test]
fn of_a_list() {
    let mut list = Vec::new();
    input(include_bytes!("../stored/v1-k31.kbl.gz")).unwrap().read_to_end(&mut list).unwrap();
    assert_refuses_damage(&list, 1001, |bytes| {
        KmerSet::read(input(bytes)?, None, Simd::best()).map(drop)
    });
}

#[test]
fn of_an_index() {
    let index = include_bytes!("../stored/v1.fmi");
    assert_refuses_damage(index, 7, |bytes| Index::open(file(bytes).0.path()).map(drop));
}
