//! Seeded random input for the unit tests.

use std::io::Write;
use std::process::Command;

use fastrand::Rng;
use libdeflater::{CompressionLvl, Compressor};
use sirocco::Format;
use sirocco::deflate::Level;
use tempfile::NamedTempFile;

use crate::engine::gpu::Memory;
use crate::engine::simd::Simd;
use crate::radseq::markers::{Header, Table};
use crate::sequence::PackedSequence;
use crate::sequence::assembly::{Assembly, PieceBuilder};

/// The programs that users' gzip comes from, at their fastest, usual and slowest.
pub const ENCODERS: [&str; 18] = [
    "gzip -1",
    "gzip -6",
    "gzip -9",
    "gzip --rsyncable",
    "pigz -0",
    "pigz -1",
    "pigz -6",
    "pigz -9 --independent",
    "pigz --huffman",
    "bgzip -l 0",
    "bgzip -l 1",
    "bgzip -l 6",
    "bgzip -l 9",
    "igzip -1",
    "igzip -3",
    "libdeflate-gzip -1",
    "libdeflate-gzip -6",
    "libdeflate-gzip -12",
];

/// Uniformly random bases.
pub fn bases(rng: &mut Rng, length: usize) -> Vec<u8> {
    (0..length).map(|_| b"ACGT"[rng.usize(..4)]).collect()
}

/// Bases with some in lower case, some U, and a few letters that break windows.
pub fn messy_letters(rng: &mut Rng, length: usize) -> Vec<u8> {
    let mut letters = bases(rng, length);
    for _ in 0..length / 40 {
        letters[rng.usize(..length)] = b"acgtuUNR-"[rng.usize(..9)];
    }
    letters
}

/// Short reads with a NovaSeq's names and qualities, cut off after so many `bytes`.
pub fn fastq(rng: &mut Rng, bytes: usize) -> Vec<u8> {
    let mut text = Vec::new();
    while text.len() < bytes {
        text.extend(format!("@A00123:45:H33MFALXX:4:1101:{} 1:N:0:ACAACC\n", rng.u16(..)).bytes());
        text.extend(bases(rng, 150).iter().chain(b"\n+\n"));
        text.extend((0..150).map(|_| b"FFFFFFFFFFFFFF:,"[rng.usize(..16)]).chain(*b"\n"));
    }
    text.truncate(bytes);
    text
}

/// The assembly of `letters`, which can continue one that it is joined to.
pub fn assembly(letters: &[u8]) -> Assembly {
    let mut packed = PackedSequence::new(letters.len(), Memory::Heap, Simd::best()).unwrap();
    packed.append(letters);
    packed.end_piece();
    let mut builder = PieceBuilder::default();
    builder.extend(packed.words(), 0..letters.len());
    Assembly::build(builder, true).unwrap()
}

/// Bases, noise that deflate stores as it is, runs, and bytes so uneven that their codes are long.
pub fn uneven_text(rng: &mut Rng, longest: usize) -> Vec<u8> {
    // So that it is taken for neither a byte-order mark nor a compressed file.
    let mut text = b">".to_vec();
    for _ in 0..rng.usize(..6) {
        let length = rng.usize(..longest) >> rng.usize(..8);
        match rng.usize(..4) {
            0 => text.extend(bases(rng, length)),
            1 => text.extend((0..length).map(|_| rng.u8(..))),
            2 => text.extend(bases(rng, 1 + length % 40).iter().cycle().take(length)),
            _ => text.extend((0..length).map(|_| rng.u32(..).leading_zeros() as u8 * 7)),
        }
    }
    text
}

/// One gzip member, from either of two libraries at any level.
pub fn deflated(rng: &mut Rng, text: &[u8]) -> Vec<u8> {
    if rng.bool() {
        return sirocco::compress(Format::Gzip, Level::new(rng.u8(..=9)), text);
    }
    let mut compressor = Compressor::new(CompressionLvl::new(rng.i32(0..=9)).unwrap());
    let mut member = vec![0; compressor.gzip_compress_bound(text.len())];
    let length = compressor.gzip_compress(text, &mut member).unwrap();
    member[..length].into()
}

/// BGZF from noodles, with its end marker.
pub fn bgzf(text: &[u8]) -> Vec<u8> {
    let mut writer = noodles_bgzf::io::Writer::new(Vec::new());
    writer.write_all(text).unwrap();
    writer.finish().unwrap()
}

/// What one of the [`ENCODERS`] makes of a file with this text.
pub fn with_program(encoder: &str, text: &[u8]) -> Vec<u8> {
    let (file, mut words) = (NamedTempFile::new().unwrap(), encoder.split(' '));
    std::fs::write(&file, text).unwrap();
    let output =
        Command::new(words.next().unwrap()).args(words).arg("-c").arg(file.path()).output();
    let output = output.unwrap_or_else(|error| panic!("{encoder}: {error}"));
    assert!(output.status.success(), "{encoder}: {}", output.stderr.escape_ascii());
    output.stdout
}

/// A marker table with these rows, and the file that holds it.
pub fn table(columns: usize, rows: &[u8]) -> (NamedTempFile, Table) {
    let individuals: Vec<_> = (0..columns).map(|column| format!("i{column}")).collect();
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, [Header::column_line(&individuals).as_bytes(), b"\n", rows].concat())
        .unwrap();
    let table = Table::open(file.path()).unwrap();
    (file, table)
}

/// A marker table with these depths, and the file that holds it.
pub fn table_of(depths: &[Vec<u32>]) -> (NamedTempFile, Table) {
    let line = |row: &Vec<u32>| {
        format!("0\tACGT\t{}\n", Vec::from_iter(row.iter().map(u32::to_string)).join("\t"))
    };
    table(depths[0].len(), String::from_iter(depths.iter().map(line)).as_bytes())
}
