use std::fs;
use std::io::Read;

use fastrand::Rng;
use noodles_sam::Header;
use noodles_sam::alignment::{RecordBuf, io::Write as _};

use super::matches::Layout;
use super::quick::QuickDeflater;
use super::*;
use crate::engine::gpu::Stream;
use crate::engine::simd::Simd;
use crate::simulate::fastq;

/// The reads of [`fastq`], unaligned.
fn bam(rng: &mut Rng, bytes: usize) -> Vec<u8> {
    let (text, header) = (fastq(rng, 2 * bytes + 1000), Header::default());
    let mut writer = noodles_bam::io::Writer::from(Vec::new());
    writer.write_header(&header).unwrap();
    for [name, letters, _, qualities] in
        Vec::from_iter(text.split(|&byte| byte == b'\n')).as_chunks().0.split_last().unwrap().1
    {
        let record = RecordBuf::builder()
            .set_name(name[1..].split(|&byte| byte == b' ').next().unwrap())
            .set_sequence(letters.to_vec().into())
            .set_quality_scores(qualities.iter().map(|letter| letter - b'!').collect());
        writer.write_alignment_record(&header, &record.build()).unwrap();
    }
    writer.into_inner()[..bytes].into()
}

/// Bytes of any skew, with repeats of any length and distance.
fn repetitive(rng: &mut Rng, bytes: usize) -> Vec<u8> {
    let (mut text, letters, rarity) = (Vec::new(), rng.u8(..), rng.u32(1..300));
    while text.len() < bytes {
        text.push(rng.u8(..=letters) >> rng.u32(..8));
        if rng.u32(..rarity) == 0 {
            let distance = (rng.usize(..40_000) >> rng.u32(..16)).clamp(1, text.len());
            (0..rng.usize(..600) >> rng.u32(..6))
                .for_each(|_| text.push(text[text.len() - distance]));
        }
    }
    text.truncate(bytes);
    text
}

#[test]
fn two_libraries_inflate_any_block_whatever_the_code_was_fitted_to() {
    let mut rng = Rng::with_seed(1);
    for len in (0..150).chain([blocks::TEXT_BYTES; 60]) {
        let [sample, block] = [rng.usize(..=blocks::TEXT_BYTES), len]
            .map(|len| [fastq, bam, repetitive, repetitive][rng.usize(..4)](&mut rng, len));
        let layout = rng.choice([Layout::Lines, Layout::Bam]).unwrap();
        let streams = Vec::from_iter(Simd::available().into_iter().map(|simd| {
            let mut target = Box::new([0; _]);
            let len = QuickDeflater::fitted_to(&sample, layout, simd).deflate(&block, &mut target);
            target[..len].to_vec()
        }));
        assert!(streams.iter().all(|stream| *stream == streams[0]));
        let mut inflated = vec![0; len];
        let outcome =
            libdeflater::Decompressor::new().deflate_decompress(&streams[0], &mut inflated);
        assert!(outcome == Ok(len) && inflated == block);
        assert!(sirocco::decompress(sirocco::Format::Deflate, &streams[0], len).unwrap() == block);
    }
}

fn written(text: &[u8], threads: usize, piece: usize) -> Vec<u8> {
    written_by(threads, |writer| text.chunks(piece).for_each(|own| writer.write_all(own).unwrap()))
}

fn written_by(threads: usize, write: impl FnOnce(&mut BgzfWriter)) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let sink = Sink::direct(file.reopen().unwrap());
    let mut writer = BgzfWriter::new(sink, NonZero::new(threads).unwrap()).unwrap();
    write(&mut writer);
    writer.finish().unwrap().finish().unwrap();
    fs::read(&file).unwrap()
}

#[test]
fn the_bytes_are_bgzf_and_depend_on_nothing_but_the_text() {
    let mut rng = Rng::with_seed(2);
    let mut text = fastq(&mut rng, 4 * CHUNK_BYTES + 1);
    // Noise that no code fits: after a chunk's first block, and then in one.
    rng.fill(&mut text[CHUNK_BYTES + 200_000..][..300_000]);
    rng.fill(&mut text[2 * CHUNK_BYTES..][..300_000]);
    for len in [0, 1, blocks::TEXT_BYTES, CHUNK_BYTES, text.len()] {
        let (stored, mut read) = (written(&text[..len], 1, usize::MAX), Vec::new());
        assert!(stored == written(&text[..len], 3, 1000) && stored.ends_with(&END_MARKER));
        noodles_bgzf::io::Reader::new(&stored[..]).read_to_end(&mut read).unwrap();
        assert!(read == text[..len]);
    }
}

#[test]
fn reads_are_deflated_quickly_and_text_that_would_grow_is_not() {
    let mut rng = Rng::with_seed(3);
    let by_library = |text: &[u8]| {
        let alone = text.chunks(blocks::TEXT_BYTES).map(|block| written(block, 1, usize::MAX));
        alone.map(|stored| stored.len() - END_MARKER.len()).sum::<usize>() + END_MARKER.len()
    };
    for reads in [fastq, bam].map(|make| make(&mut rng, 500_000)) {
        let growth = written(&reads, 1, 1000).len() as f64 / by_library(&reads) as f64;
        assert!(growth != 1.0 && growth < 1.1, "{growth}");
    }

    let words = Vec::from_iter((0..300).map(|_| rng.u32(..).to_string()[..5].to_owned()));
    let prose = String::from_iter((0..100_000).map(|_| &*words[rng.usize(..300)])).into_bytes();
    assert_eq!(written(&prose, 1, 1000).len(), by_library(&prose));
}

/// Each text has so many whole `chunks` for the device.
fn gpu_deflates_every_block_as_the_host_does(chunks: usize) {
    let (mut rng, gpu) = (Rng::with_seed(4), Gpu::open(0).unwrap());
    let mut deflater = CudaDeflater::new(&gpu).unwrap();
    let short_lines =
        |rng: &mut Rng, bytes| Vec::from_iter((0..bytes).map(|_| b"\nAAAAAAAAAC"[rng.usize(..11)]));
    type Maker = fn(&mut Rng, usize) -> Vec<u8>;
    let kinds: [(Maker, _); 5] = [
        (fastq, &b"@"[..]),
        (bam, b"BAM\x01"),
        (repetitive, b""),
        (repetitive, b"BAM\x01"),
        (short_lines, b""),
    ];
    for (kind, (make, start)) in kinds.into_iter().enumerate() {
        let range = kind * 3..kind * 3 + chunks * CHUNK_BYTES;
        let (text, content) = (make(&mut rng, range.end + DeviceText::PADDING), Content::of(start));
        let buffer = Arc::new(deflater.stream().upload_new(&text).unwrap());
        let deflated =
            deflater.deflate(&DeviceText { buffer, range: range.clone() }, content).unwrap();
        for (chunk, (place, _)) in text[range].chunks(CHUNK_BYTES).zip(deflated.chunks) {
            let (mut members, mut target) = (Vec::new(), Box::new([0; _]));
            let buffer = Arc::clone(&deflated.members);
            DeviceText { buffer, range: place }.append_to(&mut members).unwrap();
            let (sample, mut members) = (&chunk[..blocks::TEXT_BYTES], &members[..]);
            let mut quick = QuickDeflater::fitted_to(sample, content.layout, Simd::best());
            for (number, block) in chunk.chunks(blocks::TEXT_BYTES).enumerate() {
                let len = quick.deflate(block, &mut target);
                let member = members.split_off(..len + blocks::FRAME_BYTES).unwrap();
                let fits = member.len() <= 64 << 10;
                assert!(!fits || member[18..][..len] == target[..len], "{kind}, {number}");
            }
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_deflates_small_cases() {
    gpu_deflates_every_block_as_the_host_does(1);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_deflates_large_cases() {
    gpu_deflates_every_block_as_the_host_does(8);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_writes_the_bytes_of_the_host_in_large_cases_wherever_the_text_is() {
    let (mut rng, gpu) = (Rng::with_seed(5), Gpu::open(0).unwrap());
    for make in [fastq, bam] {
        let mut text = make(&mut rng, (UPLOADED_CHUNKS + 6) * CHUNK_BYTES + 77);
        // Noise in a trial, and between trials.
        rng.fill(&mut text[4 * CHUNK_BYTES..][..100_000]);
        rng.fill(&mut text[11 * CHUNK_BYTES + 200_000..][..100_000]);
        let padded = [&text[..], &[0; DeviceText::PADDING]].concat();
        let buffer = Arc::new(Stream::new(&gpu).unwrap().upload_new(&padded).unwrap());
        let expected = written(&text, 2, usize::MAX);
        for share_on_device in [0.0, 0.5, 1.0] {
            let mut rest = DeviceText { buffer: Arc::clone(&buffer), range: 0..text.len() };
            let kernel_seconds = gpu.usage().kernel_seconds;
            let stored = written_by(2, |writer| {
                writer.use_gpu(&gpu);
                while !rest.is_empty() {
                    let piece = rest.take(rng.usize(..9 * CHUNK_BYTES) >> rng.u32(..3).pow(3));
                    match rng.f64() < share_on_device {
                        true => writer.write_from(&gpu, piece).unwrap(),
                        false => writer.write_all(&text[piece.range]).unwrap(),
                    }
                }
            });
            assert!(stored == expected && gpu.usage().kernel_seconds > kernel_seconds);
        }
    }
}
