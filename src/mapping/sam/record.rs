//! The fields of a record, and its read as that is written.

use anyhow::{Result, ensure};
use noodles_sam::alignment::record::Flags;

use crate::io::records::fastx::all;
use crate::io::records::reads::Read;
use crate::mapping::{Gap, Placement};

const MAX_NAME_BYTES: usize = 254;
const MAX_SCORE: u8 = b'~' - b'!';

/// A contig, and a position in it, counted from 0.
pub type Place = (usize, u32);

/// Its buffers serve one read after another.
#[derive(Default)]
pub struct Record {
    pub name: Vec<u8>,
    pub flags: Flags,
    pub place: Option<Place>,
    /// The bases of the genome that it covers.
    pub span: u32,
    pub quality: u8,
    pub cigar: Cigar,
    pub mate_place: Option<Place>,
    pub template_length: i32,
    /// Capitals: A, C, G, T or N, as they were aligned.
    pub letters: Vec<u8>,
    /// Phred scores, or none.
    pub scores: Vec<u8>,
}

/// Operations as BAM has them: a length, and four bits for its kind.
#[derive(Default)]
pub struct Cigar(pub Vec<u32>);

impl Record {
    /// Takes the letters and qualities of `read`, in which the letter `quality_offset` stands for 0.
    #[inline(always)]
    pub fn set_read(&mut self, read: &Read, quality_offset: u8) {
        let is_reverse = self.flags.is_reverse_complemented();
        let [a, c, g, t] = if is_reverse { *b"TGCA" } else { *b"ACGT" };
        let spell = |letter: u8| {
            let spellings = [(b'A', a), (b'C', c), (b'G', g), (b'T', t), (b'U', t)];
            let choose = |other, (own, spelt)| if letter & !0x20 == own { spelt } else { other };
            spellings.into_iter().fold(b'N', choose)
        };
        copy(read.letters(), is_reverse, spell, &mut self.letters);
        // Solexa's qualities reach 5 under their offset. Anything under `!` stays invalid.
        let score = |letter: u8| letter.wrapping_sub(b'!').saturating_sub(quality_offset - b'!');
        copy(read.qualities(), is_reverse, score, &mut self.scores);
    }

    #[inline(always)]
    pub fn check(&self) -> Result<()> {
        let is_allowed = |byte: u8| byte.is_ascii_graphic() & (byte != b'@');
        ensure!(
            self.name.len() <= MAX_NAME_BYTES && all(&self.name, is_allowed),
            "SAM allows only names of up to {MAX_NAME_BYTES} printable ASCII letters without @"
        );
        ensure!(
            all(&self.scores, |score| score <= MAX_SCORE),
            "SAM allows only qualities from ! to ~"
        );
        Ok(())
    }
}

impl Cigar {
    const KINDS: &[u8; 5] = b"MIDNS";

    /// That of a read of `len` bases.
    #[inline(always)]
    pub fn set(&mut self, placement: &Placement, gaps: impl Iterator<Item = Gap>, len: usize) {
        self.0.clear();
        if !placement.is_mapped() {
            return;
        }
        let [matching, inserted, deleted, clipped] = [0, 1, 2, 4];
        let mut add = |bases: usize, kind: u32| {
            if bases > 0 {
                self.0.push((bases as u32) << 4 | kind);
            }
        };
        let (mut done, end) =
            (usize::from(placement.trace.first_base), usize::from(placement.trace.last_base) + 1);
        add(done, clipped);
        for gap in gaps {
            add(gap.bases_before() - done, matching);
            add(gap.bases(), if gap.is_insertion() { inserted } else { deleted });
            done = gap.bases_before() + if gap.is_insertion() { gap.bases() } else { 0 };
        }
        add(end - done, matching);
        add(len - end, clipped);
    }

    #[inline(always)]
    pub fn append_text(&self, text: &mut Vec<u8>) {
        for operation in &self.0 {
            append_number(operation >> 4, text);
            text.push(Self::KINDS[*operation as usize % 16]);
        }
    }
}

#[inline(always)]
pub fn append_number(number: impl itoa::Integer, text: &mut Vec<u8>) {
    // So few digits are not worth a call to copy them.
    itoa::Buffer::new().format(number).bytes().for_each(|digit| text.push(digit));
}

/// In whole vectors, of which the last overlaps the one before, since reads are short.
#[inline(always)]
fn copy(source: &[u8], is_reverse: bool, convert: impl Fn(u8) -> u8, target: &mut Vec<u8>) {
    const VECTOR: usize = 32;
    target.resize(source.len(), 0);
    let Some(last) = source.len().checked_sub(VECTOR) else {
        target.iter_mut().zip(source).for_each(|(to, &from)| *to = convert(from));
        return if is_reverse {
            target.reverse()
        };
    };
    for start in (0..source.len()).step_by(VECTOR).map(|start| start.min(last)) {
        let mut vector: [u8; VECTOR] =
            std::array::from_fn(|place| convert(source[start..start + VECTOR][place]));
        if is_reverse {
            vector.reverse();
        }
        target[if is_reverse { last - start } else { start }..][..VECTOR].copy_from_slice(&vector);
    }
}
