//! Holds both parsers to the plain one.

use fastrand::Rng;

use super::*;
use crate::engine::gpu::{Gpu, Memory};
use crate::engine::pipeline::Stage;
use crate::engine::simd::Simd;
use crate::simulate;

/// Some rows of `columns` depths of every length. Every second table has one byte changed.
fn random_cells(rng: &mut Rng, columns: usize) -> Vec<Vec<u8>> {
    let mut depth = |_| match rng.u8(..20) {
        0 => (rng.u32(..) >> rng.u32(..32)).to_string(),
        1..6 => rng.u32(..120).to_string(),
        _ => "0".into(),
    };
    let mut rows = Vec::from_iter(
        (0..3).map(|_| Vec::from_iter((0..columns).map(&mut depth)).join("\t").into_bytes()),
    );
    if rng.bool() {
        let row = &mut rows[rng.usize(..3)];
        let at = rng.usize(..row.len());
        let choices: [&[u8]; 15] = [
            b"",
            b"\t",
            b"\t\t",
            b"/",
            b":",
            b"-1",
            b"\xb1",
            b"4294967295",
            b"4294967296",
            b"0000000001",
            b"1e+05",
            b".0",
            b"0.5",
            b"E1",
            b"4.3e9",
        ];
        row.splice(at..=at, choices[rng.usize(..choices.len())].iter().copied());
    }
    rows
}

fn assert_parses_as_plain(parser: &mut dyn Stage<(Rows, Vec<u32>)>, rounds: usize) {
    let mut rng = Rng::with_seed(17);
    for columns in (1..=100).chain([1000]).cycle().take(rounds) {
        let cells = random_cells(&mut rng, columns);
        let parse_plainly = |cells: &Vec<u8>| {
            let mut depths = vec![0; columns];
            plain::parse(cells.trim_ascii_end(), &mut depths).ok().map(|()| depths)
        };
        let expected =
            cells.iter().map(parse_plainly).collect::<Option<Vec<_>>>().map(|rows| rows.concat());

        let lines = cells.iter().zip(["7\tA\t", "\r\n\n8\tAC1\t", "\n#note\n\t22\t"]);
        let body =
            Vec::from_iter(lines.flat_map(|(cells, start)| [start.as_bytes(), cells].concat()));
        let (_file, mut table) = simulate::table(columns, &body);
        let mut batch = (Rows::new(&table.header, Memory::Heap).unwrap(), Vec::new());
        let parsed =
            batch.0.read(&mut table.workload.sources[0]).and_then(|_| parser.process(&mut batch));
        assert!(
            parsed.as_ref().err().is_none_or(|error| error.to_string().contains(", column ")),
            "{parsed:?}"
        );
        assert_eq!(parsed.ok().map(|()| batch.1), expected, "{}", body.escape_ascii());
    }
}

#[test]
fn every_instruction_set_parses_and_refuses_as_the_plain_version() {
    for simd in Simd::available() {
        assert_parses_as_plain(&mut CpuParser::new(simd), 2000);
    }
}

#[test]
fn a_long_comment_is_refused_by_a_batch_of_any_size() {
    let comment = format!("#{}\n", "x".repeat(crate::io::lines::MAX_LINE_BYTES));
    for new in [Rows::new, Rows::large] {
        let (_file, mut table) = simulate::table(1, comment.as_bytes());
        let read = new(&table.header, Memory::Heap).unwrap().read(&mut table.workload.sources[0]);
        assert!(read.err().unwrap().to_string().contains("line 2: a line is limited"));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_parses_and_refuses_small_cases_as_the_plain_version() {
    assert_parses_as_plain(
        &mut CudaParser::for_streams(&Gpu::open(0).unwrap(), 1).unwrap()[0],
        606,
    );
}

#[test]
fn a_real_is_a_depth_only_if_it_is_exactly_a_whole_number() {
    for (cell, depth) in [
        ("1e+05", Some(100_000)),
        ("0.0", Some(0)),
        ("1.25E2", Some(125)),
        ("1200e-2", Some(12)),
        ("4.294967295e9", Some(u32::MAX)),
        ("4.294967296e9", None),
        ("1.25e1", None),
        ("1.00000000000000001", None),
        ("-1.0", None),
        (".", None),
        ("e5", None),
    ] {
        assert_eq!(plain::whole_real(cell.as_bytes()), depth, "{cell}");
    }
}
