use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;

use super::super::midstream::Stop;
use super::super::tests::{gzip, inflate};
use super::*;
use crate::engine::threads::Pool;
use crate::io::Input;
use crate::simulate::{ENCODERS, bases, bgzf, deflated, uneven_text, with_program};

fn pool(threads: usize) -> Pool {
    Pool::new(threads.try_into().unwrap()).unwrap()
}

fn file_of(stored: &[u8]) -> Arc<File> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(stored).unwrap();
    file.into()
}

/// With pieces that are far smaller than a block, or hold several.
fn reader(rng: &mut Rng, stored: &[u8], progress: &Arc<AtomicU64>) -> Option<ParallelReader> {
    let (file, header) = (file_of(stored), Header::of(stored)?);
    let plan = Plan {
        file_bytes: stored.len() as u64,
        threads: rng.usize(1..5),
        text_bytes: 4096 << rng.usize(..9),
        simd: rng.choice(Simd::available()).unwrap(),
    };
    Some(ParallelReader::new(&file, Dealer::start(&file, &header, plan, progress)))
}

fn outcome(reader: &mut impl Read) -> Result<Vec<u8>, String> {
    let mut text = Vec::new();
    reader.read_to_end(&mut text).map(|_| text).map_err(|error| error.to_string())
}

fn assert_threads_inflate(rng: &mut Rng, stored: &[u8], text: &[u8], case: &str) {
    let progress = Arc::default();
    // The reader is one of the threads, and may be the only one.
    let reader = pool(rng.usize(1..5)).install(|| {
        let mut reader = reader(rng, stored, &progress).unwrap();
        assert!(outcome(&mut reader).unwrap() == text, "{case}");
        reader
    });
    assert!(matches!(reader.inflater, Inflater::Parallel(_)), "{case} was left to one thread");
    assert_eq!(progress.load(Relaxed), stored.len() as u64, "{case}");
}

#[test]
fn threads_inflate_any_blocks_and_members() {
    let mut rng = Rng::with_seed(2);
    for round in 0..120 {
        let (mut stored, mut text) = (Vec::new(), Vec::new());
        for _ in 0..rng.usize(1..4) {
            let mut part = uneven_text(&mut rng, 600_000);
            if round % 6 == 1 {
                // Its blocks are stored as they are, where they pass for the file's own.
                part = gzip(&part);
            }
            stored.extend(if round % 6 == 0 { bgzf(&part) } else { deflated(&mut rng, &part) });
            if round % 6 == 2 {
                stored.extend(vec![0; rng.usize(..200_000) >> rng.usize(..18)]);
            }
            text.extend(part);
        }
        assert_threads_inflate(&mut rng, &stored, &text, &format!("round {round}"));
    }
}

#[test]
fn threads_inflate_fastq_that_lacks_the_end_marker() {
    let mut rng = Rng::with_seed(9);
    let text = [b"@", &bases(&mut rng, 500_000)[..]].concat();
    let stored = bgzf(&text);
    assert_threads_inflate(&mut rng, &stored[..stored.len() - 28], &text, "bcl2fastq");
}

#[test]
#[ignore = "needs gzip, pigz, bgzip, igzip and libdeflate-gzip"]
fn threads_inflate_what_other_programs_write() {
    let mut rng = Rng::with_seed(3);
    for encoder in ENCODERS.iter().cycle().take(3 * ENCODERS.len()) {
        let text = uneven_text(&mut rng, 2_000_000);
        assert_threads_inflate(&mut rng, &with_program(encoder, &text), &text, encoder);
    }
}

#[test]
fn a_guess_finds_the_next_block_and_marks_what_lies_before() {
    let text = bases(&mut Rng::with_seed(4), 2_000_000);
    let stored = gzip(&text);
    let (file, bits) = (file_of(&stored), 8 * stored.len() as u64);
    let mut decoder = Decoder::new(&file, bits / 8, text.len(), Simd::best());
    for goal in (1..6).map(|eighths| bits * eighths / 8) {
        assert!(decoder.decode_from(80, goal) == Some(Stop::Goal));
        let (start, (before, after)) = (decoder.place(), text.split_at(decoder.symbols().len()));
        assert!(decoder.guess(goal..bits) == Some((start, Stop::EndOfFile)));
        let byte = |&symbol: &u16| {
            u8::try_from(symbol)
                .unwrap_or_else(|_| before[before.len() + usize::from(symbol) - 2 * WINDOW])
        };
        assert!(decoder.symbols().iter().map(byte).eq(after.iter().copied()));
    }
}

/// Decoding from each of these blocks to the cut would be hundreds of millions of blocks' work.
#[test]
fn a_guess_does_not_meet_one_fault_again_from_every_block_before_it() {
    let stored = gzip(&bases(&mut Rng::with_seed(8), 400)).repeat(30_000);
    let (file, whole) = (file_of(&stored), stored.len() as u64);
    let guess = |bytes| Decoder::new(&file, bytes, 1 << 24, Simd::best()).guess(0..8 * bytes);
    assert!(guess(whole) == Some((80, Stop::EndOfFile)));
    assert!(guess(whole - 1).is_none());
}

#[test]
fn threads_change_neither_the_text_nor_the_error() {
    let mut rng = Rng::with_seed(5);
    for round in 0..1500 {
        let text = uneven_text(&mut rng, if round % 10 == 0 { 400_000 } else { 4000 });
        let (whole, blocks) = (deflated(&mut rng, &text), bgzf(&text));
        let mut stored = match rng.usize(..8) {
            0 => [whole, blocks].concat(),
            1 => [blocks, whole].concat(),
            2 | 3 => blocks,
            _ => whole,
        };
        let at = rng.usize(..stored.len().min([80, usize::MAX][round % 2]));
        match rng.usize(..8) {
            0 => stored.truncate(at),
            1 => stored.truncate(stored.len().saturating_sub([1, 8, 28][round % 3])),
            2 => stored.extend([&b"more"[..], &[0; 9], &[0x1f]][round % 3]),
            3 => stored[at..].iter_mut().take(40).for_each(|byte| *byte = rng.u8(..)),
            4 => {}
            _ => stored[at] ^= 1 << rng.u8(..8),
        }
        if let Some(mut reader) = reader(&mut rng, &stored, &Arc::default()) {
            assert!(outcome(&mut reader) == inflate(&stored, 999), "round {round}");
        }
        let mut piped = PipedReader::new(io::Cursor::new(stored.clone()), 2);
        assert!(outcome(&mut piped) == inflate(&stored, 999), "round {round}, from a pipe");
    }
}

#[test]
fn threads_inflate_a_pipe_of_bgzf_up_to_any_fault() {
    let mut rng = Rng::with_seed(10);
    let noise = Vec::from_iter((0..1_500_000).map(|_| rng.u8(..64)));
    // FASTQ from a writer other than ours may lack the end marker, and only its first block tells.
    for text in [[b"@r", &noise[..]].concat(), noise, vec![b'A'; 9_000_000]] {
        let whole = bgzf(&text);
        for round in 0..12 {
            let (mut stored, at) = (whole.clone(), rng.usize(..whole.len()));
            match round % 6 {
                0 => {}
                1 => stored.truncate(whole.len() - 28),
                2 => stored.truncate(at),
                3 => stored.extend([gzip(b"more"), whole.clone()].concat()),
                _ => stored[at] ^= 1 << rng.u8(..8),
            }
            let (expected, threads) = (inflate(&stored, 999), rng.usize(1..5));
            let reader = || PipedReader::new(io::Cursor::new(stored.clone()), threads);
            pool(threads).install(|| {
                assert!(outcome(&mut reader()) == expected, "round {round}");
                if round == 0 {
                    let mut reader = reader();
                    reader.read_exact(&mut vec![0; text.len()]).unwrap();
                    assert!(reader.rest.is_none(), "the text was left to one thread");
                }
            });
        }
    }
}

#[test]
fn one_thread_goes_on_only_from_text_that_it_finds_too() {
    let mut rng = Rng::with_seed(6);
    let [first, second] = [0; 2].map(|_| gzip(&bases(&mut rng, 3_000_000)));
    let mut reader =
        reader(&mut Rng::with_seed(1), &first[..first.len() - 1], &Arc::default()).unwrap();
    reader.read_exact(&mut [0; 100]).unwrap();
    reader.file.write_all_at(&[second, vec![0; first.len()]].concat(), 0).unwrap();
    assert_eq!(outcome(&mut reader).unwrap_err(), "the gzip data changed while it was read");
}

#[test]
fn a_file_is_divided_only_among_enough_threads_and_if_its_blocks_can_be_found() {
    let mut rng = Rng::with_seed(7);
    let text = Vec::from_iter((0..1 << 20).map(|_| rng.u8(..64)));
    let stored_as_it_is =
        sirocco::compress(sirocco::Format::Gzip, sirocco::deflate::Level::new(0), &text);
    for (member, min_threads) in [(gzip(&text), 5), (bgzf(&text), 3), (stored_as_it_is, 99)] {
        let mut named = tempfile::NamedTempFile::new().unwrap();
        named.write_all(&member.repeat(24)).unwrap();
        let file = named.reopen().unwrap().into();
        for (share, threads) in (2..8).flat_map(|count| [(count, 8), (8, count)]) {
            let open = || ParallelReader::worthwhile(&file, share, &Arc::default()).unwrap();
            assert_eq!(pool(threads).enter(open).is_some(), share.min(threads) >= min_threads);
        }
        let mut read = Vec::new();
        let read_all = || Input::open_with(named.path(), 0, 6).unwrap().read_to_end(&mut read);
        pool(6).install(read_all).unwrap();
        assert!(read == text.repeat(24));
    }
}
