//! `.ddl` and A48: what is read can be written again, merged, searched and screened for.

use anyhow::Result;
use fastrand::Rng;
use seqsluice::io::paths::InputFile;
use seqsluice::pipeline::Engine;
use seqsluice::screen;
use seqsluice::search::{self, Clustering, Criteria, Database, Strategy};
use seqsluice::sketch::format::{Format, SketchReader, SketchWriter};
use seqsluice::sketch::{Basis, Filter, Grouping, Inputs, Options, Per, Settings, Sketch};

use super::memory::bounded;
use super::{alike, chooser, cpu_engines, file, genome, input, outcome};

/// Searching with more takes too long for what it adds.
const MAX_SEARCHED_BUCKETS: usize = 256;

pub fn ddl_seeds() -> Vec<Vec<u8>> {
    [&seeds(Format::Ddl)[..], &[include_bytes!("../../stored/v1.ddl").into()]].concat()
}

pub fn a48_seeds() -> Vec<Vec<u8>> {
    let line = format!("{}1\n", "1o\t".repeat(63));
    let of_bbtools = format!(
        "#k\t25\n#exponent\t5\n#blacklist\ta/b.fa\n#date\t2025-01-01\n#id\t0\n#haskmers\t1\n{line}{line}"
    );
    [&seeds(Format::A48)[..], &[of_bbtools.into()]].concat()
}

/// The genome's contigs, with each kind of blacklist.
fn seeds(format: Format) -> Vec<Vec<u8>> {
    let fasta = genome();
    let ((_genome, files), (list, _)) = (file(fasta.as_bytes()), file(&fasta.as_bytes()[..40]));
    let options =
        Options { buckets: Some(64), blacklist: Some(list.path().into()), ..Options::default() };
    let (basis, mut sketches) = (Basis::new(&options, None).unwrap(), Vec::new());
    let inputs = Inputs::new(files, Grouping { per: Per::Record, ..Grouping::default() }).unwrap();
    let keep = |sketch| {
        sketches.push(Sketch { tags: vec![("min_count".into(), "3".into())], ..sketch });
        Ok(())
    };
    inputs.sketch(&cpu_engines()[0], &basis, keep).unwrap();
    let listed = basis.settings().filter.clone();
    let identified = Filter::Identified(listed.identity().unwrap());
    let seed = |filter| write(format, &Settings { filter, ..basis.settings().clone() }, &sketches);
    [Filter::None, listed, identified, Filter::Named("list.fa".into())].map(seed).into()
}

/// Puts the checksums right first, as far as the frames can be followed.
pub fn check_ddl(bytes: &[u8], engines: &[Engine]) -> bool {
    const START_BYTES: usize = 10;
    let mut sealed = bytes.to_vec();
    let (mut checksum, mut checked, mut frame) = (crc32fast::Hasher::new(), 0, START_BYTES);
    while let Some(&[kind, length @ ..]) = bytes.get(frame..).and_then(<[u8]>::first_chunk::<5>)
        && let end = frame + 5 + u32::from_le_bytes(length) as usize
        && let Some(stored) = sealed.get_mut(end..end + 4)
    {
        checksum.update(&bytes[checked..end]);
        stored.copy_from_slice(&checksum.clone().finalize().to_le_bytes());
        let start = frame;
        (checked, frame) = (end + 4, end + 4);
        if kind == b'A'
            && let Some(sequence_end) = stored_sequence_bytes(&bytes[start + 5..end])
                .and_then(|count| frame.checked_add(count))
            && let Some(stored) =
                sealed.get_mut(sequence_end..).and_then(<[u8]>::first_chunk_mut::<4>)
        {
            *stored = crc32fast::hash(&bytes[frame..sequence_end]).to_le_bytes();
            checksum.update(stored);
            (checked, frame) = (sequence_end + 4, sequence_end + 4);
        }
        if kind == b'E' {
            checksum.reset();
            frame += START_BYTES;
        }
    }
    check(&sealed, engines)
}

fn stored_sequence_bytes(payload: &[u8]) -> Option<usize> {
    let [bases, stretches] = payload.as_chunks().0.first_chunk()?.map(usize::from_le_bytes);
    stretches.checked_mul(4)?.checked_add(8 * bases.div_ceil(32))
}

pub fn check(bytes: &[u8], engines: &[Engine]) -> bool {
    let Ok((settings, sketches)) = outcome(bounded(bytes, || read(bytes))) else { return false };
    let rewritten = |format| read(&write(format, &settings, &sketches)).unwrap().1;
    assert_eq!(rewritten(Format::Ddl), sketches);
    for assembly in sketches.iter().flat_map(|sketch| &sketch.assembly) {
        let bases = outcome(assembly.stretches()).map(|stretches| stretches.concat().len() as u64);
        assert!(bases.is_err() || bases == Ok(assembly.bases()));
    }
    let registers = |sketches: &[Sketch]| {
        Vec::from_iter(sketches.iter().map(|sketch| sketch.registers.clone()))
    };
    assert_eq!(registers(&rewritten(Format::A48)), registers(&sketches));
    let info = String::from_utf8(write(Format::Info, &settings, &sketches)).unwrap();
    let widths = Vec::from_iter(info.lines().map(|row| row.matches('\t').count()));
    assert_eq!(widths, vec![widths[0]; 1 + sketches.len()]);

    if settings.buckets <= MAX_SEARCHED_BUCKETS {
        let ((_stored, stored), (_genome, genome)) = (file(bytes), file(genome().as_bytes()));
        let mut strategies =
            [Strategy::Scan, Strategy::Dense, Strategy::Sparse].into_iter().cycle();
        let _ = alike(engines, |engine| {
            search(engine, &stored, &genome, strategies.next().unwrap(), chooser(bytes))
        });
    }
    true
}

fn read(bytes: &[u8]) -> Result<(Settings, Vec<Sketch>)> {
    let mut reader = SketchReader::new(input(bytes)?)?;
    let sketches =
        std::iter::from_fn(|| reader.next_sketch().transpose()).collect::<Result<_>>()?;
    Ok((reader.settings().clone(), sketches))
}

fn write(format: Format, settings: &Settings, sketches: &[Sketch]) -> Vec<u8> {
    let mut writer = SketchWriter::new(Vec::new(), format, settings);
    sketches.iter().for_each(|sketch| writer.write(sketch).unwrap());
    writer.finish().unwrap()
}

/// One of the things that `ddl-search` does with `stored` references.
fn search(
    engine: &Engine,
    stored: &[InputFile],
    genome: &[InputFile],
    strategy: Strategy,
    mut rng: Rng,
) -> Result<String> {
    let per = if rng.usize(..4) == 0 { Per::All } else { Per::File };
    let mut references = Inputs::new(stored.into(), Grouping { per, ..Grouping::default() })?;
    let basis = Basis::new(&Options::default(), references.stored_settings()?)?;
    let mut database = Database::new(basis.settings());
    database.strategy = strategy;
    references.sketch(engine, &basis, |sketch| database.push(sketch))?;

    let queries = Inputs::new(genome.into(), Grouping::default())?;
    let criteria =
        &Criteria { unfiltered: rng.bool(), no_align: rng.usize(..3) == 0, ..Criteria::default() };
    let mut output = Vec::new();
    match rng.usize(..6) {
        0 => _ = search::all_pairs(engine, database, criteria, &mut output)?,
        1 => _ = search::matrix(engine, database, criteria, &mut output)?,
        2 => _ = search::clusters(engine, database, criteria, &Clustering::default(), &mut output)?,
        3 => _ = screen::samples(engine, database, queries, criteria, &mut output)?,
        4 => _ = search::tree(engine, database, criteria, &mut output)?,
        _ => _ = search::samples(engine, database, queries, basis, criteria, &mut output)?,
    }
    Ok(String::from_utf8(output).unwrap())
}
