//! BBTools' text format: `#tag<TAB>value` lines, then a line of registers in base 64.

use std::io::{self, BufRead, Read, Write};
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};

use crate::genomes::sketch::{Census, Filter, Settings, Sketch, lowest, min_count};
use crate::io::Input;
use crate::io::samples::names::printable;
use crate::sequence::Composition;

/// A digit is written as this character plus its value.
const ZERO: u8 = b'0';
/// Twice the longest line that there can be: the winning k-mers of the largest sketch.
const MAX_LINE_BYTES: u64 = 4 << 20;
/// The tags that are kept without being understood, in the order in which they are written.
const KEPT_TAGS: [&str; 4] = ["tid", "file", "origin", "lineage"];
/// `#gc` has four decimals.
const GC_SCALE: u64 = 10_000;

pub fn recognises(head: &[u8]) -> bool {
    head.trim_ascii_start().starts_with(b"#")
}

pub fn write_header(output: &mut impl Write, settings: &Settings) -> io::Result<()> {
    writeln!(output, "#k\t{}", settings.k)?;
    if settings.seed != 0 {
        // BBTools reads a signed number.
        writeln!(output, "#seed\t{}", settings.seed as i64)?;
    }
    writeln!(output, "#exponent\t{}", settings.exponent)?;
    match &settings.filter {
        Filter::None => Ok(()),
        filter => writeln!(output, "#blacklist\t{filter}"),
    }
}

pub fn write(
    output: &mut impl Write,
    settings: &Settings,
    id: u64,
    sketch: &Sketch,
) -> io::Result<()> {
    let Sketch { name, census, registers, .. } = sketch;
    let kept = |key| sketch.tag(key).map(String::from);
    let positive = |count: u64| (count > 0).then(|| count.to_string());
    // A register of exactly the offset would be written as 0, and read as empty.
    let m = settings.scoring().mantissa_bits();
    let offset = lowest(registers).saturating_sub(1) >> m;
    let [min_count, dropped, unsettled] = min_count::TAGS.map(|key| (key, kept(key)));
    for (tag, value) in [
        ("id", Some(id.to_string())),
        ("tid", kept("tid")),
        ("name", Some(name.clone())),
        ("file", kept("file")),
        ("bases", positive(census.bases)),
        ("contigs", positive(census.records)),
        ("gc", census.gc().map(gc_text)),
        ("origin", kept("origin")),
        ("lineage", kept("lineage")),
        min_count,
        dropped,
        unsettled,
        ("len", Some(registers.len().to_string())),
        ("offset", Some(offset.to_string())),
    ] {
        value.map_or(Ok(()), |value| writeln!(output, "#{tag}\t{value}"))?;
    }
    let mut line = Vec::with_capacity(4 * registers.len());
    for register in registers {
        let value = register - (offset << m);
        let digits = [value >> 12, value >> 6, value].map(|digit| ZERO + (digit & 63) as u8);
        line.extend(&digits[usize::from(value < 1 << 12) + usize::from(value < 1 << 6)..]);
        line.push(b'\t');
    }
    line.pop();
    line.push(b'\n');
    output.write_all(&line)
}

/// BBTools rounds an f32, half up.
fn gc_text(gc: f64) -> String {
    let rounded = (f64::from(gc as f32) * GC_SCALE as f64).round() / GC_SCALE as f64;
    if gc.fract() == 0.0 { gc.to_string() } else { format!("{rounded:.4}") }
}

pub struct Reader {
    input: Input,
    line: Vec<u8>,
    line_number: u64,
    header: Header,
    pub settings: Settings,
    /// Read ahead, since only a record shows the number of buckets.
    first: Option<Sketch>,
}

/// The file's tags. They start anew at each `#k`, so that files can be joined.
#[derive(Default)]
struct Header {
    k: Option<u8>,
    exponent: Option<u8>,
    seed: u64,
    blacklist: Option<Filter>,
}

#[derive(Default)]
struct Record {
    sketch: Sketch,
    id: Option<String>,
    gc: Option<f64>,
    len: Option<usize>,
    offset: u16,
    has_kmers: bool,
}

impl Reader {
    pub fn new(input: Input) -> Result<Self> {
        let settings = Settings::default();
        let mut reader = Self {
            input,
            line: Vec::new(),
            line_number: 0,
            header: Header::default(),
            settings,
            first: None,
        };
        reader.first = reader.next_sketch()?;
        if reader.first.is_none() {
            reader.settings = reader.header.settings(reader.settings.buckets)?;
        }
        Ok(reader)
    }

    pub fn next_sketch(&mut self) -> Result<Option<Sketch>> {
        match self.first.take() {
            Some(first) => Ok(Some(first)),
            None => self.read_record().with_context(|| format!("line {}", self.line_number)),
        }
    }

    fn read_record(&mut self) -> Result<Option<Sketch>> {
        let mut record = None;
        loop {
            if !self.read_line()? {
                ensure!(record.is_none(), "the A48 data is cut short before a record's registers");
                return Ok(None);
            }
            let Some(tag_line) = self.line.trim_ascii().strip_prefix(b"#") else { break };
            let tag_line = String::from_utf8_lossy(tag_line);
            let (tag, value) = tag_line.split_once(['\t', ' ']).unwrap_or((&tag_line, ""));
            read_tag(tag, value.trim(), &mut self.header, &mut record)
                .with_context(|| format!("#{tag}"))?;
        }
        let record = record.unwrap_or_default();
        let fields = || self.line.trim_ascii().split(|&byte| byte == b'\t');
        let buckets = fields().count();
        ensure!(
            record.len.is_none_or(|len| len == buckets),
            "there are {buckets} registers, which is not the record's #len"
        );
        self.settings = self.header.settings(buckets)?;
        let base = u32::from(record.offset) << self.settings.scoring().mantissa_bits();
        let registers = fields().map(|field| register(field, base)).collect::<Result<_>>()?;
        if record.has_kmers {
            let has_kmers = self.read_line()? && !self.line.starts_with(b"#");
            ensure!(has_kmers, "the A48 data is cut short before a record's k-mers");
        }
        Ok(Some(record.into_sketch(registers)))
    }

    /// Reads the next line that is not blank. False at the end.
    fn read_line(&mut self) -> Result<bool> {
        loop {
            self.line.clear();
            self.line_number += 1;
            let length =
                self.input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut self.line)?;
            ensure!(
                (length as u64) < MAX_LINE_BYTES,
                "a line of A48 is limited to {MAX_LINE_BYTES} bytes"
            );
            if length == 0 {
                return Ok(false);
            }
            if !self.line.trim_ascii().is_empty() {
                // The last number could have lost a digit.
                ensure!(
                    self.line.ends_with(b"\n"),
                    "the A48 data is cut short: the line has no end"
                );
                return Ok(true);
            }
        }
    }
}

fn read_tag(
    tag: &str,
    value: &str,
    header: &mut Header,
    record: &mut Option<Record>,
) -> Result<()> {
    match tag {
        "k" => *header = Header { k: Some(number(value)?), ..Header::default() },
        "exponent" => header.exponent = Some(number(value)?),
        "seed" => header.seed = number(value).or_else(|_| number(value).map(i64::cast_unsigned))?,
        "blacklist" => {
            let file_name = printable(value.rsplit('/').next().unwrap_or(value));
            header.blacklist =
                Some(value.parse().map_or(Filter::Named(file_name.into()), Filter::Identified));
        }
        "id" => {
            // Or the rest of a record that was cut would be taken for this one's.
            let earlier = record.get_or_insert_default().id.replace(value.into());
            ensure!(earlier.is_none(), "the record before is cut short: it has no registers");
        }
        "name" => record.get_or_insert_default().sketch.name = value.into(),
        "bases" => record.get_or_insert_default().sketch.census.bases = number(value)?,
        "contigs" => record.get_or_insert_default().sketch.census.records = number(value)?,
        "gc" => record.get_or_insert_default().gc = Some(number(value)?),
        "len" => record.get_or_insert_default().len = Some(number(value)?),
        "offset" => record.get_or_insert_default().offset = number(value)?,
        "haskmers" => record.get_or_insert_default().has_kmers = value == "1",
        _ if KEPT_TAGS.contains(&tag) || min_count::TAGS.contains(&tag) => {
            let tags = &mut record.get_or_insert_default().sketch.tags;
            tags.retain(|(earlier, _)| earlier != tag);
            tags.push((tag.into(), printable(value).into()));
        }
        _ => {}
    }
    Ok(())
}

fn number<T: FromStr>(value: &str) -> Result<T> {
    value.parse().ok().with_context(|| format!("{value:?} is not a number that it can have"))
}

fn register(field: &[u8], base: u32) -> Result<u16> {
    let add_digit = |value: u32, &byte: &u8| {
        (byte.wrapping_sub(ZERO) < 64).then(|| 64 * value + u32::from(byte - ZERO))
    };
    let value =
        (1..=3).contains(&field.len()).then(|| field.iter().try_fold(0, add_digit)).flatten();
    let register = value.and_then(|value| {
        u16::try_from(if value == 0 { 0 } else { u64::from(value) + u64::from(base) }).ok()
    });
    register.with_context(|| {
        format!("\"{}\" is not a register", field[..field.len().min(20)].escape_ascii())
    })
}

impl Header {
    fn settings(&self, buckets: usize) -> Result<Settings> {
        let (Some(k), Some(exponent)) = (self.k, self.exponent) else {
            bail!(
                "this is neither sequences nor sketches: it starts with `#`, but lacks A48's #k and #exponent"
            );
        };
        let filter = self.blacklist.clone().unwrap_or(Filter::None);
        let settings = Settings { k, buckets, exponent, seed: self.seed, filter };
        settings.validate().map(|()| settings)
    }
}

impl Record {
    fn into_sketch(self, registers: Vec<u16>) -> Sketch {
        let Sketch { name, census, tags, .. } = self.sketch;
        // Only the ratio is known. These counts give it back, and weigh a merge by length.
        let acgt = census.bases.max(GC_SCALE);
        let composition = self
            .gc
            .map(|gc| Composition { acgt, gc: (gc.clamp(0.0, 1.0) * acgt as f64).round() as u64 });
        Sketch {
            name: printable(&self.id.filter(|_| name.is_empty()).unwrap_or(name)).into(),
            census: Census { composition: composition.unwrap_or_default(), ..census },
            tags,
            registers,
            ..Sketch::default()
        }
    }
}
