use std::io::{Cursor, Read};

use super::*;

/// Gives a byte at a time, so that every state meets the end of a buffer.
struct Trickle(Cursor<Vec<u8>>);

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.read(&mut buffer[..1])
    }
}

/// Appends the records as ` name:letters`.
fn drain(mut reader: SequenceReader, room: usize, records: &mut Vec<u8>) -> Result<()> {
    let mut letters = vec![0; room];
    loop {
        while let count @ 1.. = reader.read_letters(&mut letters)? {
            records.extend(&letters[..count]);
        }
        if !reader.next_record()? {
            return Ok(());
        }
        records.extend([b" ", reader.name(), b":"].concat());
    }
}

fn parse(text: impl AsRef<[u8]>) -> String {
    let read = |input: Result<Input>, room| {
        let mut records = Vec::new();
        match input
            .and_then(|input| drain(SequenceReader::new(input, Simd::best())?, room, &mut records))
        {
            Ok(()) => String::from_utf8(records).unwrap().trim().to_owned(),
            Err(error) => format!("{error:#}"),
        }
    };
    let stored = || Cursor::new(text.as_ref().to_vec());
    let whole = read(Input::new("x", stored()), 1000);
    let trickled = read(Ok(Input::verbatim("x", Trickle(stored()))), 3);
    assert!(whole == trickled || whole.starts_with("x: "), "{whole} / {trickled}");
    whole
}

#[test]
fn fasta_reads_alike_however_it_was_saved() {
    for text in [
        ">a one\nACGT\nNac\n>b\n>c\nG-T\n",
        "\n\n>a\tone\r\nACGT\r\nNac\r\n\r\n>b\r\n>c\r\nG-T",
        "> a >1\nACGT \nN ac\t\n>b \n\n>c\nG-\nT\n\n",
        ">a\rACGT\rNac\r>b\r>c\rG-T\r",
    ] {
        assert_eq!(parse(text), "a:ACGTNac b: c:G-T", "{text:?}");
    }
    assert_eq!(parse(""), "");
}

#[test]
fn fastq_reads_alike_however_it_was_saved() {
    for text in [
        "@a one\nACGT\n+\n@+@+\n@b\n\n+\n\n@c\nGT\n+c\n+@\n",
        "@a\r\nACGT\r\n+\r\nIIII \r\n\r\n@b\r\n\r\n+\r\n\r\n@c\r\nGT\r\n+\r\nII",
        "@a\nAC\nGT\n+\n@I\n@I\n@b\n+\n@c\nG\nT\n+\n+\n@\n",
        "@a\rAC\rGT\r+\r@I\r@I\r@b\r+\r@c\rG\rT\r+\r+\r@\r",
    ] {
        assert_eq!(parse(text), "a:ACGT b: c:GT", "{text:?}");
    }
}

#[test]
fn fastq_reads_alike_whole_and_a_byte_at_a_time_even_if_damaged() {
    let mut rng = fastrand::Rng::with_seed(5);
    for round in 0..3000 {
        let record = |number| {
            let length = rng.usize(..70);
            let (letters, qualities) = ("c".repeat(length), "@".repeat(length));
            let plus = ["+", "+again"][rng.usize(..2)];
            [&format!("@r{number} words"), &letters, plus, &qualities, ""]
                .join(["\n", "\r\n"][round % 2])
        };
        let mut text = String::from_iter((0..5).map(record)).into_bytes();
        let at = rng.usize(..text.len());
        text[at] = b"\n\r \t@+-7A"[rng.usize(..9)];
        let read = |input, room| {
            let mut records = Vec::new();
            let drained =
                drain(SequenceReader::new(input, Simd::best()).unwrap(), room, &mut records);
            // What an error quotes depends on how much has been read.
            drained
                .map(|()| records)
                .map_err(|error| error.to_string().split('"').next().map(String::from))
        };
        let whole = read(Input::verbatim("x", Cursor::new(text.clone())), rng.usize(1..100));
        let trickled = read(Input::verbatim("x", Trickle(Cursor::new(text.clone()))), 3);
        assert_eq!(whole, trickled, "{}", text.escape_ascii());
    }
}

#[test]
fn errors_give_the_line_and_the_cause() {
    for (text, expected) in [
        ("name\tpath\n", "line 1: this is not FASTA, FASTQ, SAM or BAM: found \"name\\tpath\""),
        (">a\nAC\nGT>b\nAC\n", "line 3: `>` inside a line"),
        (">a\nAC\0\0\n", "line 2: a sequence holds something other than letters"),
        (">a\nAC\n@b\nAC\n+\nII\n", "line 3: a sequence holds something other"),
        (">a\nAC\n>b", "line 3: the input is cut short inside a header"),
        ("@a\nACGT\n+\nIII\n@b\nA\n+\nI\n", "line 4: the record has 4 bases but 3 qualities"),
        ("@a\nACGT\n+\nIIIII\n", "line 4: the record has 4 bases but 5 qualities"),
        ("@a\nACGT\n@b\nA\n+\nI\n", "line 3: the record before has no `+` line"),
        ("@a\nA\n+\nI\n>b\nA\n", "line 5: expected the `@` of a FASTQ record"),
        ("BZh91AY&SY", "bzip2 is not read"),
    ] {
        let error = parse(text);
        assert!(error.starts_with(&format!("x: {expected}")), "{error}");
    }
    assert!(parse(b"\xff\xfe>\0a\0").ends_with("it is UTF-16; save it as UTF-8"));
    assert!(parse(format!(">{}\nA\n", "n".repeat(5000))).ends_with("limited to 4095 bytes"));
    assert_eq!(parse(format!(">a {}\nA\n", "n".repeat(5000))), "a:A");
}

#[test]
fn a_name_or_qualities_without_end_are_refused() {
    for (start, cause) in [("> ", "limited to 4095 bytes"), ("@a\nA\n+\n", "far more qualities")] {
        let input = Input::new("x", start.as_bytes().chain(std::io::repeat(b'I'))).unwrap();
        let reader = SequenceReader::new(input, Simd::best()).unwrap();
        assert!(drain(reader, 9, &mut Vec::new()).unwrap_err().to_string().ends_with(cause));
    }
}

#[test]
fn a_fastq_record_cut_at_any_byte_is_an_error() {
    let record = "@name\nACGT\n+\nIIII";
    for end in 1..record.len() {
        assert!(parse(&record[..end]).contains("cut short"), "{end}");
    }
}

fn parse_in_sections(text: &[u8], step: u64) -> (usize, Result<Vec<u8>>) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let sections = sections(file.path(), text.len() as u64, step).unwrap().unwrap();
    let mut records = Vec::new();
    let result = sections.iter().try_for_each(|section| {
        assert!(section.lead_in.is_none_or(|lead_in| records.ends_with(&lead_in)));
        drain(SequenceReader::section(file.path(), section, Simd::best())?, 100, &mut records)
    });
    (sections.len(), result.map(|()| records))
}

#[test]
fn sections_hold_the_same_records_as_the_whole() {
    let mut rng = fastrand::Rng::with_seed(3);
    for round in 0..60 {
        let (is_fastq, line_end) = (round % 2 == 0, ["\n", "\r\n"][round / 2 % 2]);
        let mut text = String::new();
        for record in 0..60 {
            let length = rng.usize(..if is_fastq { 60 } else { 1500 });
            let width =
                if is_fastq && record % 20 > 0 { 99 } else { [7, 60, 9999][rng.usize(..3)] };
            let mut lines = |symbols: &[u8]| {
                let symbols: Vec<u8> =
                    (0..length).map(|_| symbols[rng.usize(..symbols.len())]).collect();
                let lines: Vec<_> = symbols.chunks(width).map(String::from_utf8_lossy).collect();
                lines.join(line_end) + line_end
            };
            text += &match is_fastq {
                true => {
                    format!("@r{record}{line_end}{}+{line_end}{}", lines(b"ACGT"), lines(b"@+I"))
                }
                false => format!(">r{record} some words{line_end}{}", lines(b"ACGTn")),
            };
        }
        let (count, records) = parse_in_sections(text.as_bytes(), rng.u64(700..900));
        assert!(count > 2);
        assert_eq!(String::from_utf8(records.unwrap()).unwrap().trim(), parse(&text));
    }
}

#[test]
fn an_error_in_a_section_counts_lines_from_the_start_of_the_file() {
    let text = format!(">a\n{}AC7T\n", "ACGTACGTAC\n".repeat(500));
    let (count, records) = parse_in_sections(text.as_bytes(), 400);
    assert!(count > 10);
    assert!(records.unwrap_err().to_string().contains(": line 502: "));
}
