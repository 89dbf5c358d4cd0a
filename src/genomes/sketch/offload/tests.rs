use std::num::NonZero;

use fastrand::Rng;
use sirocco::Format;
use sirocco::deflate::Level;

use crate::engine::pipeline::{Backend, Engine};
use crate::genomes::sketch::{Basis, Grouping, Inputs, Options, Per, Sketch};
use crate::io::samples::paths;
use crate::simulate;

fn gzip(text: impl AsRef<[u8]>) -> Vec<u8> {
    sirocco::compress(Format::Gzip, Level::FASTEST, text.as_ref())
}

/// Records whose headers, line ends and blanks fall anywhere, on the edges of tiles too.
fn fasta(rng: &mut Rng, longest: usize) -> Vec<u8> {
    let (line_end, width) =
        (["\n", "\r\n", "\r", " \n\n"][rng.usize(..4)], [1, 31, 80, 1 << 30][rng.usize(..4)]);
    let mut text = Vec::new();
    while text.len() < longest / 2 {
        let header = (0..rng.usize(..1900) >> rng.usize(..9)).map(|_| b"ACGT >7\t"[rng.usize(..8)]);
        text.extend(b">".iter().copied().chain(header).chain(line_end.bytes()));
        let length = rng.usize(..longest) >> rng.usize(..12);
        for line in simulate::messy_letters(rng, length).chunks(width) {
            text.extend(line.iter().chain(line_end.as_bytes()));
        }
    }
    text.extend(if rng.bool() { &b"ACGT"[..] } else { b"" });
    text
}

/// What the CPU makes of the files, which the GPU has to match, and how many the GPU inflated.
fn on_both(files: &[Vec<u8>], per: Per) -> (Result<Vec<Sketch>, String>, u64) {
    let folder = tempfile::tempdir().unwrap();
    for (index, file) in files.iter().enumerate() {
        std::fs::write(folder.path().join(format!("{index}.fa.gz")), file).unwrap();
    }
    // With so many buckets, nearly any window that is lost or made up changes a register.
    let basis =
        Basis::new(&Options { k: Some(31), buckets: Some(1 << 17), ..Options::default() }, None)
            .unwrap();
    let [(expected, _), (sketches, inflated)] = [Backend::Cpu, Backend::Cuda].map(|backend| {
        let files = paths::expand(&[folder.path().into()]).unwrap();
        let inputs = Inputs::new(files, Grouping { per, ..Grouping::default() }).unwrap();
        let inputs =
            inputs.with_batch_letters(if backend == Backend::Cuda { 1000 } else { 1 << 20 });
        let (engine, mut sketches) = (Engine::new(backend, NonZero::new(2).unwrap()), Vec::new());
        let report = inputs.sketch(&engine, &basis, |sketch| {
            sketches.push(sketch);
            Ok(())
        });
        let inflated = report.as_ref().map_or(0, |report| report.inflated_on_gpu);
        (report.map(|_| sketches).map_err(|error| format!("{error:#}")), inflated)
    });
    assert!(sketches == expected);
    (expected, inflated)
}

fn sketches_ordinary_files(count: usize, longest: usize, per: Per) {
    let mut rng = Rng::with_seed(80);
    let files = Vec::from_iter((0..count).map(|_| gzip(fasta(&mut rng, longest))));
    let (sketches, inflated) = on_both(&files, per);
    assert!(sketches.is_ok() && inflated == count as u64, "{inflated}");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_inflates_and_parses_small_cases_as_the_cpu_does() {
    sketches_ordinary_files(4, 80_000, Per::All);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_inflates_and_parses_large_cases_as_the_cpu_does() {
    sketches_ordinary_files(30, 400_000, Per::File);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_takes_no_mutated_fasta_that_the_host_refuses() {
    const TILE_BYTES: usize = 32 << 10;
    let mut rng = Rng::with_seed(82);
    // Enough for lanes to be started.
    let ordinary = gzip([b">a\n", &simulate::bases(&mut rng, 60_000)[..]].concat());
    let (mut taken, mut refused) = (0, 0);
    for round in 0..120 {
        let mut text = fasta(&mut rng, if round % 2 == 0 { 200 } else { 3 * TILE_BYTES });
        // Near the edge of a tile, or where a line ends.
        let near = if round % 4 == 1 { TILE_BYTES - 40 + rng.usize(..80) } else { rng.usize(..) }
            % text.len();
        let line_end = memchr::memchr2(b'\n', b'\r', &text[near..]).filter(|_| round % 3 == 0);
        let at = (near + line_end.map_or(0, |end| end + rng.usize(..2))).min(text.len() - 1);
        match rng.choice(*b">>>\n\r \t-@[`{\x0c\xc1!").unwrap() {
            b'!' => text.truncate(at),
            byte => text[at] = byte,
        }
        let (sketches, inflated) = on_both(&[ordinary.clone(), gzip(text)], Per::File);
        (taken, refused) =
            (taken + u32::from(inflated == 2), refused + u32::from(sketches.is_err()));
    }
    assert!(taken > 20 && refused > 20, "{taken}, {refused}");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_leaves_odd_files_and_all_errors_to_the_host() {
    let letters = String::from_utf8(simulate::bases(&mut Rng::with_seed(81), 60_000)).unwrap();
    let (ordinary, start) = (gzip(format!(">a\n{letters}\n")), &letters[..99]);
    let odd = [
        ordinary.clone(),
        gzip(""),
        gzip(format!("\u{feff}>a\n{start}")),
        gzip(format!("\n>a\n{start}")),
        gzip(format!(">a {letters}\n{start}")),
        gzip(format!("@a\n{start}\n+\n{start}\n")),
        [gzip(">a\nAC"), gzip(start)].concat(),
        [gzip(">a\nAC"), vec![0; 99]].concat(),
        format!(">a\n{start}").into(),
    ];
    let (sketches, inflated) = on_both(&odd, Per::File);
    // The ordinary file, and the one of two members.
    assert!(sketches.is_ok() && inflated == 2);

    let texts = [">a\nAC>b\nAC", ">a\nAC\n >b\nAC", ">a\nA7", ">a\nAC\n>b", "AC\n>a\nAC"].map(gzip);
    let others =
        [gzip(format!(">a\n{letters}\0")), gzip(format!(">{letters}\nAC")), ordinary[..999].into()];
    for bad in texts.into_iter().chain(others) {
        assert!(on_both(&[ordinary.clone(), bad], Per::File).0.unwrap_err().contains("1.fa.gz"));
    }
}
