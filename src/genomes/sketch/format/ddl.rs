//! The `.ddl` stream: segments of checksummed frames, as `docs/formats.md` lays out.

use std::io::{self, BufRead, Read, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use crc32fast::Hasher;

use super::carrying::Carrying;
use crate::genomes::sketch::{Census, Filter, Settings, Sketch};
use crate::io::Input;
use crate::io::samples::names::printable;
use crate::reads::blacklist::{Blacklist, Identity};
use crate::sequence::Composition;
use crate::sequence::assembly::{Assembly, Shape};

/// As in PNG, the line ends show a transfer in text mode.
const MAGIC: [u8; 8] = *b"\x89DDL\r\n\x1a\n";
/// Version 1 is the same without [`ASSEMBLY`] frames.
const VERSION: u16 = 2;
const HEADER: u8 = b'H';
const SKETCH: u8 = b'S';
/// A sketch that is followed by its sequence.
const ASSEMBLY: u8 = b'A';
const END: u8 = b'E';
/// Far above the largest frame, and small enough to allocate on a stranger's word.
const MAX_FRAME_BYTES: usize = 16 << 20;
/// Merging two sketches compares each tag of one with each of the other.
const MAX_TAGS: usize = 1000;
/// Of a longer blacklist only the identity is stored.
const MAX_STORED_KMERS: usize = 100_000;

const NO_FILTER: u8 = 0;
const LISTED_FILTER: u8 = 1;
const IDENTIFIED_FILTER: u8 = 2;
const NAMED_FILTER: u8 = 3;

pub fn recognises(head: &[u8]) -> bool {
    head.first() == MAGIC.first()
}

/// A segment that is being written.
pub struct Segment {
    /// Runs over the whole segment, so that a frame cannot be dropped or moved unnoticed.
    checksum: Hasher,
    sketches: u64,
    payload: Vec<u8>,
}

impl Segment {
    pub fn begin(output: &mut impl Write, settings: &Settings) -> Result<Self> {
        let start = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
        output.write_all(&start)?;
        let mut segment = Self { checksum: Hasher::new(), sketches: 0, payload: Vec::new() };
        segment.checksum.update(&start);
        encode_settings(&mut segment.payload, settings);
        segment.write_frame(output, HEADER)?;
        Ok(segment)
    }

    pub fn write(&mut self, output: &mut impl Write, sketch: &Sketch) -> Result<()> {
        check_tags(&sketch.tags)?;
        self.sketches += 1;
        let Some(assembly) = &sketch.assembly else {
            encode_sketch(&mut self.payload, sketch);
            return self.write_frame(output, SKETCH);
        };
        ensure!(
            sketch.extra_bits.len() == sketch.registers.len(),
            "{} carries its sequence, and needs extra bits for each register",
            sketch.name
        );
        let Shape { bases, stretches } = assembly.shape();
        self.payload.extend([bases, stretches].map(u64::to_le_bytes).as_flattened());
        self.payload.extend(sketch.extra_bits.iter().flat_map(|bits| bits.to_le_bytes()));
        encode_sketch(&mut self.payload, sketch);
        self.write_frame(output, ASSEMBLY)?;
        // The segment's checksum covers only the sequence's own, so that a reader can skip the rest.
        let checksum = assembly.write(output)?.to_le_bytes();
        self.checksum.update(&checksum);
        Ok(output.write_all(&checksum)?)
    }

    pub fn end(mut self, output: &mut impl Write) -> Result<()> {
        self.payload.extend(self.sketches.to_le_bytes());
        self.write_frame(output, END)
    }

    fn write_frame(&mut self, output: &mut impl Write, kind: u8) -> Result<()> {
        ensure!(
            self.payload.len() <= MAX_FRAME_BYTES,
            "a sketch's name and tags are too long to store"
        );
        for part in [&[kind][..], &(self.payload.len() as u32).to_le_bytes(), &self.payload] {
            self.checksum.update(part);
            output.write_all(part)?;
        }
        self.payload.clear();
        Ok(output.write_all(&self.checksum.clone().finalize().to_le_bytes())?)
    }
}

fn check_tags(tags: &[(String, String)]) -> Result<()> {
    ensure!(tags.len() <= MAX_TAGS, "a sketch is limited to {MAX_TAGS} tags");
    Ok(())
}

fn encode_settings(payload: &mut Vec<u8>, settings: &Settings) {
    payload.extend([settings.k, settings.exponent]);
    payload.extend((settings.buckets as u32).to_le_bytes());
    payload.extend(settings.seed.to_le_bytes());
    match (&settings.filter, settings.filter.identity()) {
        (Filter::List(list), _) if list.kmers().len() <= MAX_STORED_KMERS => {
            payload.push(LISTED_FILTER);
            payload.extend(list.kmers().iter().flat_map(|kmer| kmer.to_le_bytes()));
        }
        (_, Some(identity)) => {
            payload.push(IDENTIFIED_FILTER);
            payload.extend(identity.kmers.to_le_bytes());
            payload.extend(identity.digest.to_le_bytes());
        }
        (Filter::Named(name), _) => {
            payload.push(NAMED_FILTER);
            encode_text(payload, name);
        }
        _ => payload.push(NO_FILTER),
    }
}

fn encode_sketch(payload: &mut Vec<u8>, sketch: &Sketch) {
    let Census { bases, records, composition } = sketch.census;
    payload.extend(sketch.registers.iter().flat_map(|register| register.to_le_bytes()));
    payload.extend(
        [bases, records, composition.acgt, composition.gc].map(u64::to_le_bytes).as_flattened(),
    );
    encode_text(payload, &sketch.name);
    for (key, value) in &sketch.tags {
        encode_text(payload, key);
        encode_text(payload, value);
    }
}

fn encode_text(payload: &mut Vec<u8>, text: &str) {
    payload.extend((text.len() as u32).to_le_bytes());
    payload.extend(text.as_bytes());
}

pub struct Reader {
    input: Input,
    pub settings: Settings,
    /// Where the input can be opened again.
    pub path: Option<Arc<Path>>,
    pub carrying: Carrying,
    checksum: Hasher,
    payload: Vec<u8>,
    sketches_in_segment: u64,
    sketches: u64,
    has_ended: bool,
}

impl Reader {
    pub fn new(input: Input) -> Result<Self> {
        let mut reader = Self {
            input,
            settings: Settings::default(),
            path: None,
            carrying: Carrying::default(),
            checksum: Hasher::new(),
            payload: Vec::new(),
            sketches_in_segment: 0,
            sketches: 0,
            has_ended: false,
        };
        reader.begin_segment()?;
        Ok(reader)
    }

    pub fn next_sketch(&mut self) -> Result<Option<Sketch>> {
        self.read_sketch().with_context(|| format!("after {} sketches", self.sketches))
    }

    fn read_sketch(&mut self) -> Result<Option<Sketch>> {
        while !self.has_ended {
            match self.read_frame()? {
                kind @ (SKETCH | ASSEMBLY) => {
                    let sketch = match kind {
                        SKETCH => Fields(&self.payload).sketch(self.settings.buckets)?,
                        _ => self.read_assembly_sketch()?,
                    };
                    self.sketches_in_segment += 1;
                    self.sketches += 1;
                    return Ok(Some(sketch));
                }
                END if Fields(&self.payload).u64()? != self.sketches_in_segment => {
                    bail!(corrupt("the count is wrong"))
                }
                END if self.input.fill_buf()?.is_empty() => self.has_ended = true,
                END => self.begin_segment()?,
                _ => bail!(corrupt("a frame is of no known kind")),
            }
        }
        Ok(None)
    }

    /// Decodes the frame that was just read, and goes past its sequence.
    fn read_assembly_sketch(&mut self) -> Result<Sketch> {
        let mut fields = Fields(&self.payload);
        let shape = Shape { bases: fields.u64()?, stretches: fields.u64()? };
        ensure!(shape.is_possible(), corrupt("a sequence's length is impossible"));
        let extra_bits = fields.u16s(self.settings.buckets)?;
        let mut sketch = Sketch { extra_bits, ..fields.sketch(self.settings.buckets)? };

        let Carrying { keeps_sequence, is_lazy } = self.carrying;
        if let Some(path) = self.path.clone().filter(|_| is_lazy)
            && let Some(start) = self.input.skip(shape.stored_bytes())?
        {
            let checksum = u32::from_le_bytes(self.read_checked()?);
            sketch.assembly = Some(Assembly::in_file(path, start, shape, checksum));
        } else {
            let checksum;
            (sketch.assembly, checksum) =
                Assembly::read(&mut self.input, shape, keeps_sequence).map_err(explain)?;
            ensure!(self.read_checked()? == checksum.to_le_bytes(), corrupt("a checksum is wrong"));
        }
        if !keeps_sequence {
            sketch.strip();
        }
        Ok(sketch)
    }

    fn begin_segment(&mut self) -> Result<()> {
        (self.checksum, self.sketches_in_segment) = (Hasher::new(), 0);
        ensure!(self.read_checked()? == MAGIC, "the bytes here are not the start of a .ddl stream");
        let version = u16::from_le_bytes(self.read_checked()?);
        ensure!(
            (1..=VERSION).contains(&version),
            "the .ddl format is version {version}, and this release reads up to {VERSION}; upgrade seqsluice, or sketch again"
        );
        ensure!(self.read_frame()? == HEADER, corrupt("there is no header"));
        self.settings = Fields(&self.payload).settings()?;
        Ok(())
    }

    /// Returns the frame's kind, and leaves its contents in `payload`.
    fn read_frame(&mut self) -> Result<u8> {
        let [kind, length @ ..] = self.read_checked::<5>()?;
        let length = u32::from_le_bytes(length) as usize;
        ensure!(length <= MAX_FRAME_BYTES, corrupt("a frame's length is impossible"));
        self.payload.resize(length, 0);
        read_exact(&mut self.input, &mut self.payload)?;
        self.checksum.update(&self.payload);
        let mut stored = [0; 4];
        read_exact(&mut self.input, &mut stored)?;
        ensure!(
            u32::from_le_bytes(stored) == self.checksum.clone().finalize(),
            corrupt("a checksum is wrong")
        );
        Ok(kind)
    }

    fn read_checked<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        read_exact(&mut self.input, &mut bytes)?;
        self.checksum.update(&bytes);
        Ok(bytes)
    }
}

fn read_exact(input: &mut Input, bytes: &mut [u8]) -> Result<()> {
    input.read_exact(bytes).map_err(|error| explain(error.into()))
}

fn explain(error: Error) -> Error {
    match error.downcast_ref().map(io::Error::kind) {
        Some(io::ErrorKind::UnexpectedEof) => {
            anyhow!("the .ddl data is cut short; did the command that wrote it fail?")
        }
        _ => error,
    }
}

fn corrupt(sign: &str) -> String {
    format!("the .ddl data is corrupt: {sign}")
}

/// The unread part of a payload.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn settings(mut self) -> Result<Settings> {
        let [k, exponent] = self.array()?;
        let (buckets, seed) = (self.u32()? as usize, self.u64()?);
        let filter = match self.array()? {
            [NO_FILTER] => Filter::None,
            [LISTED_FILTER] => {
                let kmers = self.0.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes));
                Filter::List(Arc::new(Blacklist::new(k, kmers.collect())))
            }
            [IDENTIFIED_FILTER] => Filter::Identified(Identity {
                kmers: self.u64()?,
                digest: u128::from_le_bytes(self.array()?),
            }),
            [NAMED_FILTER] => Filter::Named(self.text()?),
            _ => bail!(corrupt("the blacklist is of no known kind")),
        };
        let settings = Settings { k, buckets, exponent, seed, filter };
        settings.validate().map(|()| settings)
    }

    fn sketch(mut self, buckets: usize) -> Result<Sketch> {
        let registers = self.u16s(buckets)?;
        let (bases, records) = (self.u64()?, self.u64()?);
        let composition = Composition { acgt: self.u64()?, gc: self.u64()? };
        let name = self.text()?;
        let mut tags = Vec::new();
        while !self.0.is_empty() {
            tags.push((self.text()?, self.text()?));
            check_tags(&tags)?;
        }
        Ok(Sketch {
            name,
            census: Census { bases, records, composition },
            tags,
            registers,
            ..Sketch::default()
        })
    }

    fn text(&mut self) -> Result<String> {
        let length = self.u32()?;
        Ok(printable(&String::from_utf8_lossy(self.bytes(length as usize)?)).into())
    }

    fn u16s(&mut self, count: usize) -> Result<Vec<u16>> {
        Ok(self
            .bytes(2 * count)?
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| u16::from_le_bytes(bytes))
            .collect())
    }

    fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.bytes(N)?.try_into()?)
    }

    fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).with_context(|| corrupt("a frame is too short"))
    }
}
