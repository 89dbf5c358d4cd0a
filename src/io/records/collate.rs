//! Brings together the mates of SAM or BAM that is sorted by position.
//!
//! A read waits in memory for its mate, which is seldom far. Once too many wait, they are dealt into
//! temporary files by a hash of their names, and each of those is collated in the same way at the end.

use std::io::{self, BufRead, Cursor, Read};
use std::mem;

use anyhow::{Context, Result};
use hashbrown::HashMap;

use super::alignment::Encoding;
use super::format;
use super::mates::fragment_hash;
use crate::engine::spill::Spill;
use crate::io::Input;

const MAX_WAITING_BYTES: usize = 64 << 20;
/// Each dealing goes by this many further bits of the hash.
const PILE_BITS: u32 = 4;

/// `input` with each pair where its later mate was, and without secondary records. Reads whose mates are far
/// away or missing come last. Any input but a sorted one stays as it is.
pub fn if_sorted(input: Input) -> Result<Input> {
    let Some(encoding) = format::encoding(input.head()) else { return Ok(input) };
    match encoding.is_sorted(input.head()) {
        true => input.rewritten(|input| Collator::new(input, encoding, MAX_WAITING_BYTES)),
        false => Ok(input),
    }
}

struct Collator {
    encoding: Encoding,
    max_waiting_bytes: usize,
    /// The input and then its piles, the current one last, each with how often its reads have been dealt.
    sources: Vec<(Box<dyn BufRead + Send>, u32)>,
    /// By the hashes of their names, each with its number.
    waiting: HashMap<u64, (u64, Vec<u8>)>,
    waiting_bytes: usize,
    /// Those of the current source, if any reads of it have been dealt.
    piles: Vec<Spill>,
    records: u64,
    ready: Cursor<Vec<u8>>,
}

impl Collator {
    fn new(mut input: Input, encoding: Encoding, max_waiting_bytes: usize) -> Result<Self> {
        Ok(Self {
            encoding,
            max_waiting_bytes,
            ready: Cursor::new(encoding.read_header(&mut input)?),
            sources: vec![(Box::new(input), 0)],
            waiting: HashMap::new(),
            waiting_bytes: 0,
            piles: Vec::new(),
            records: 0,
        })
    }

    /// Takes a record of the current source, and appends to `ready` what need wait no longer.
    fn step(&mut self, ready: &mut Vec<u8>) -> Result<()> {
        let (source, dealings) = self.sources.last_mut().expect("there is a source");
        let (mut record, dealings) = (Vec::new(), *dealings);
        self.encoding.read_record(source, &mut record)?;
        if record.is_empty() {
            return self.end_source(dealings, ready);
        }
        if self.encoding == Encoding::Sam && !record.ends_with(b"\n") {
            record.push(b'\n');
        }
        self.records += 1;
        let parsed =
            self.encoding.parse(&record).with_context(|| format!("record {}", self.records))?;
        let Some(parsed) = parsed.filter(|parsed| !parsed.is_secondary()) else { return Ok(()) };
        if parsed.is_paired() {
            let hash = fragment_hash(&record[parsed.name()]);
            let Some((_, mate)) = self.waiting.remove(&hash) else {
                self.waiting_bytes += record.len();
                self.waiting.insert(hash, (self.records, record));
                let is_full = self.waiting_bytes > self.max_waiting_bytes && self.waiting.len() > 1;
                return if is_full { self.deal(dealings) } else { Ok(()) };
            };
            self.waiting_bytes -= mate.len();
            ready.extend(mate);
        }
        ready.extend(record);
        Ok(())
    }

    fn end_source(&mut self, dealings: u32, ready: &mut Vec<u8>) -> Result<()> {
        self.sources.pop();
        if self.piles.is_empty() {
            self.take_waiting().for_each(|(_, record)| ready.extend(record));
            return Ok(());
        }
        self.deal(dealings)?;
        let source = |pile| (Box::new(Spill::reader(pile, 0)) as _, dealings + 1);
        self.sources.extend(self.piles.drain(..).map(source));
        Ok(())
    }

    fn deal(&mut self, dealings: u32) -> Result<()> {
        self.piles.resize_with(1 << PILE_BITS, Spill::default);
        self.take_waiting().try_for_each(|(hash, record)| {
            let pile = hash.rotate_right(dealings * PILE_BITS) % (1 << PILE_BITS);
            self.piles[pile as usize].push(&record)
        })
    }

    /// In the order in which they came.
    fn take_waiting(&mut self) -> impl Iterator<Item = (u64, Vec<u8>)> + use<> {
        let mut all = Vec::from_iter(self.waiting.drain());
        all.sort_unstable_by_key(|(_, (number, _))| *number);
        self.waiting_bytes = 0;
        all.into_iter().map(|(hash, (_, record))| (hash, record))
    }
}

impl Read for Collator {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ready.fill_buf()?.is_empty() {
            let mut ready = mem::take(&mut self.ready).into_inner();
            ready.clear();
            while ready.len() < buffer.len() && !self.sources.is_empty() {
                self.step(&mut ready).map_err(|error| io::Error::other(format!("{error:#}")))?;
            }
            self.ready = Cursor::new(ready);
        }
        self.ready.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mates_meet_and_no_read_is_lost_however_little_may_wait() {
        let mut rng = fastrand::Rng::with_seed(1);
        let kinds: [&[u16]; 4] = [&[65, 129], &[129, 65, 2113], &[0], &[65]];
        let records = |name: usize| kinds[name % 4].iter().map(move |&flags| (name, flags));
        let mut records = Vec::from_iter((0..400).flat_map(records));
        rng.shuffle(&mut records);
        let line =
            |(name, flags): &(usize, u16)| format!("r{name}\t{flags}\t*\t0\t0\t*\t*\t0\t0\tA\t*");
        let text = Vec::from_iter(records.iter().map(line)).join("\n");
        records.retain(|(_, flags)| *flags < 256);
        let mut expected = Vec::from_iter(records.iter().map(line));
        expected.sort();

        for max_waiting_bytes in [0, 300, 3000, usize::MAX] {
            let input = Input::new("sorted", Cursor::new(text.clone())).unwrap();
            let collated =
                io::read_to_string(Collator::new(input, Encoding::Sam, max_waiting_bytes).unwrap())
                    .unwrap();
            let mut lines = Vec::from_iter(collated.lines());
            let name = |line: &str| line.split('\t').next().unwrap().to_owned();
            assert_eq!(lines.chunk_by(|a, b| name(a) == name(b)).count(), 400);
            lines.sort();
            assert_eq!(lines, expected);
        }
    }
}
