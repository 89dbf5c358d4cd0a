use std::io::Cursor;
use std::sync::Arc;

use super::*;
use crate::genomes::sketch::{Census, Filter};
use crate::reads::blacklist::Blacklist;
use crate::sequence::Composition;

fn sketch(seed: u64, buckets: usize, registers: std::ops::RangeInclusive<u16>) -> Sketch {
    let mut rng = fastrand::Rng::with_seed(seed);
    Sketch {
        name: format!("sample {seed} é"),
        census: Census {
            bases: 20_000,
            records: 3,
            composition: Composition { acgt: 20_000, gc: 8_002 },
        },
        tags: vec![("tid".into(), "562".into())],
        registers: (0..buckets).map(|_| rng.u16(registers.clone())).collect(),
        ..Sketch::default()
    }
}

fn write(format: Format, settings: &Settings, sketches: &[Sketch]) -> Vec<u8> {
    let mut writer = SketchWriter::new(Vec::new(), format, settings);
    sketches.iter().for_each(|sketch| writer.write(sketch).unwrap());
    writer.finish().unwrap()
}

fn read(bytes: &[u8]) -> Result<(Settings, Vec<Sketch>)> {
    let mut reader = SketchReader::new(Input::new("x", Cursor::new(bytes.to_vec()))?)?;
    let sketches =
        std::iter::from_fn(|| reader.next_sketch().transpose()).collect::<Result<_>>()?;
    Ok((reader.settings().clone(), sketches))
}

#[test]
fn sketches_and_settings_come_back_also_from_joined_files() {
    let list = |count| Filter::List(Arc::new(Blacklist::new(19, (0..count).collect())));
    let sketches =
        [sketch(1, 64, 0..=65_535), sketch(2, 131_072, 9000..=9999), sketch(3, 64, 0..=1)];
    for format in [Format::Ddl, Format::A48] {
        for filter in
            [Filter::None, list(100_000), list(100_001), Filter::Named("refseq.fa.gz".into())]
        {
            let settings = Settings { k: 19, buckets: 64, exponent: 6, seed: u64::MAX, filter };
            let parts =
                [&sketches[..2], &[], &sketches[2..]].map(|part| write(format, &settings, part));
            let (found, found_sketches) = read(&parts.concat()).unwrap();
            assert!(found_sketches == sketches);
            assert_eq!((found.k, found.exponent, found.seed), (19, 6, u64::MAX));
            assert_eq!(found.filter.to_string(), settings.filter.to_string());
            let is_carried =
                settings.filter.identity().is_some_and(|identity| identity.kmers <= 100_000);
            assert_eq!(found.filter.list().is_some(), is_carried && format == Format::Ddl);
            assert!(read(&parts[1]).unwrap().1.is_empty());
        }
    }
}

#[test]
fn a48_keeps_a_register_that_equals_the_offset() {
    let sketches = [sketch(4, 64, 3 << 11..=(3 << 11) + 1)];
    assert_eq!(read(&write(Format::A48, &Settings::default(), &sketches)).unwrap().1, sketches);
}

#[test]
fn a48_reads_alike_with_windows_line_ends_and_blank_lines() {
    let sketches = [sketch(5, 64, 0..=9000), sketch(6, 64, 0..=9000)];
    let text = String::from_utf8(write(Format::A48, &Settings::default(), &sketches)).unwrap();
    let saved = format!("\u{feff}\r\n{}", text.replace('\n', "\r\n\r\n"));
    assert_eq!(read(saved.as_bytes()).unwrap().1, sketches);
}

#[test]
fn a48_cut_inside_a_record_is_an_error() {
    let text = write(Format::A48, &Settings::default(), &[sketch(7, 64, 0..=9000)]);
    let header = write(Format::A48, &Settings::default(), &[]);
    for end in (0..text.len()).filter(|&end| end != header.len()) {
        assert!(read(&text[..end]).is_err(), "{end}");
    }
    for end in header.len() + "#id\t".len()..text.len() {
        assert!(read(&[&text[..end], &text].concat()).is_err(), "cut at {end} and joined");
    }
}

#[test]
fn too_many_tags_are_not_written() {
    let sketch = Sketch { tags: vec![Default::default(); 1001], ..sketch(8, 64, 0..=1) };
    let error = SketchWriter::new(Vec::new(), Format::Ddl, &Settings::default()).write(&sketch);
    assert_eq!(error.unwrap_err().to_string(), "a sketch is limited to 1000 tags");
}
