//! Parses depths on the CPU.
//!
//! Nearly every depth has one or two digits. So a vector works out, at every byte, the number that
//! would end there, and keeps those just before a tab. Longer numbers are then parsed one by one.

use anyhow::Result;

use super::{Rows, plain};
use crate::engine::simd::{Simd, dispatch};

/// The bytes looked at together.
const CHUNK: usize = 64;

/// Parses rows on one thread.
pub struct CpuParser {
    simd: Simd,
    /// A row, and room for a chunk's cells past its end.
    depths: Vec<u32>,
    padded: Vec<u8>,
}

/// What a chunk of text holds, as a bit for each byte.
struct Chunk {
    tabs: u64,
    digits: u64,
}

impl CpuParser {
    /// A parser for any table.
    pub fn new(simd: Simd) -> Self {
        Self { simd, depths: Vec::new(), padded: Vec::new() }
    }

    /// Calls `visit` with each row's index and depths. It is compiled for the instruction set too,
    /// if it is marked `#[inline(always)]`.
    #[inline(always)]
    pub fn parse(&mut self, rows: &Rows, mut visit: impl FnMut(usize, &[u32])) -> Result<()> {
        let columns = rows.columns();
        self.depths.resize(columns + CHUNK, 0);
        self.simd.specialise(
            #[inline(always)]
            || {
                for row in 0..rows.len() {
                    if !self.parse_row(rows, row) {
                        return Err(rows.explain_fault());
                    }
                    visit(row, &self.depths[..columns]);
                }
                Ok(())
            },
        )
    }

    fn parse_row(&mut self, rows: &Rows, row: usize) -> bool {
        let cells = rows.cell_range(row);
        // From the two tabs or letters before the cells, to the end of the last chunk.
        let text = rows.text().get(cells.start - 2..cells.end + CHUNK).unwrap_or_else(|| {
            self.padded.clear();
            self.padded.extend(&rows.text()[cells.start - 2..cells.end]);
            self.padded.extend([0; CHUNK]);
            &self.padded
        });
        dispatch!(self.simd, parse(text, &mut self.depths))
    }
}

/// `classify` looks at a chunk. `extract` gets it with the two bytes before it, and stores the last
/// two digits before each of the `ends`. Returns whether the row is valid.
#[inline(always)]
fn parse(
    text: &[u8],
    depths: &mut [u32],
    classify: impl Fn(&[u8; CHUNK]) -> Chunk,
    extract: impl Fn(&[u8; CHUNK + 2], u64, &mut [u32; CHUNK / 2]),
) -> bool {
    let (length, columns) = (text.len() - 2 - CHUNK, depths.len() - CHUNK);
    let (mut count, mut earlier_digits) = (0, 0);
    for offset in (0..=length).step_by(CHUNK) {
        let window: &[u8; CHUNK + 2] = text[offset..].first_chunk().expect("the text is padded");
        let Chunk { tabs, digits } = classify(window.last_chunk().expect("it is longer"));
        // The end of the row ends a cell too, and nothing after it counts.
        let row_end = if length - offset < CHUNK { 1 << (length - offset) } else { 0 };
        let inside = u64::wrapping_sub(row_end, 1);
        let ends = tabs & inside | row_end;
        let digits_back = |places: u32| digits << places | earlier_digits >> (64 - places);
        if inside & !(tabs | digits) != 0 || ends & !digits_back(1) != 0 || count > columns {
            return false;
        }
        extract(
            window,
            ends,
            depths[count..].first_chunk_mut().expect("there is room for a chunk"),
        );

        let mut long = ends & digits_back(2) & digits_back(3);
        while long != 0 {
            let before = (long & long.wrapping_neg()) - 1;
            let cell = text[..2 + offset + before.count_ones() as usize]
                .rsplit(|&byte| byte == b'\t')
                .next();
            let Some(depth) = cell.and_then(plain::depth) else { return false };
            depths[count + (ends & before).count_ones() as usize] = depth;
            long &= long - 1;
        }
        (count, earlier_digits) = (count + ends.count_ones() as usize, digits);
    }
    count == columns
}

/// Works for every byte at once, which the compiler turns into vectors, then picks the cells.
#[inline(always)]
fn extract_one_by_one(window: &[u8; CHUNK + 2], mut ends: u64, depths: &mut [u32; CHUNK / 2]) {
    let mut values = [0; CHUNK];
    for (place, value) in values.iter_mut().enumerate() {
        // A tab is below `0`, and so counts for nothing.
        let [tens, units] =
            [window[place], window[place + 1]].map(|byte| byte.saturating_sub(b'0'));
        *value = tens.wrapping_mul(10).wrapping_add(units);
    }
    // A fixed number of steps is faster than a loop whose end cannot be predicted.
    for depth in depths {
        *depth = values[ends.trailing_zeros() as usize % CHUNK].into();
        ends &= ends.wrapping_sub(1);
    }
}

mod portable {
    use super::{CHUNK, Chunk, extract_one_by_one};
    use crate::engine::simd::gather_bits;

    pub fn parse(text: &[u8], depths: &mut [u32]) -> bool {
        let bits = |flags: [u8; CHUNK]| {
            let words = flags.as_chunks().0.iter();
            words.rfold(0, |bits, &word| bits << 8 | gather_bits(u64::from_le_bytes(word)))
        };
        let classify = |chunk: &[u8; CHUNK]| Chunk {
            tabs: bits(chunk.map(|byte| (byte == b'\t').into())),
            digits: bits(chunk.map(|byte| byte.is_ascii_digit().into())),
        };
        super::parse(text, depths, classify, extract_one_by_one)
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{CHUNK, Chunk, extract_one_by_one};

    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
    pub fn parse(text: &[u8], depths: &mut [u32]) -> bool {
        let splat = |byte: u8| _mm256_set1_epi8(byte as i8);
        let classify = |chunk: &[u8; CHUNK]| {
            let [low, high]: [__m256i; 2] = cast(*chunk);
            let join = |low, high| {
                u64::from(_mm256_movemask_epi8(low) as u32)
                    | (_mm256_movemask_epi8(high) as u64) << 32
            };
            let is_tab = |bytes| _mm256_cmpeq_epi8(bytes, splat(b'\t'));
            let is_digit = |bytes| {
                _mm256_cmpgt_epi8(splat(128 + 10), _mm256_add_epi8(bytes, splat(128 - b'0')))
            };
            Chunk {
                tabs: join(is_tab(low), is_tab(high)),
                digits: join(is_digit(low), is_digit(high)),
            }
        };
        super::parse(text, depths, classify, extract_one_by_one)
    }
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::*;

    use bytemuck::{cast, pod_read_unaligned};

    use super::{CHUNK, Chunk};

    #[target_feature(enable = "avx512bw,avx512vbmi2,bmi1,bmi2,popcnt")]
    pub fn parse(text: &[u8], depths: &mut [u32]) -> bool {
        let splat = |byte: u8| _mm512_set1_epi8(byte as i8);
        let classify = |chunk: &[u8; CHUNK]| Chunk {
            tabs: _mm512_cmpeq_epi8_mask(cast(*chunk), splat(b'\t')),
            digits: _mm512_cmplt_epu8_mask(_mm512_sub_epi8(cast(*chunk), splat(b'0')), splat(10)),
        };
        let extract = |window: &[u8; CHUNK + 2], ends, depths: &mut [u32; CHUNK / 2]| {
            let digit = |place: usize| {
                _mm512_subs_epu8(pod_read_unaligned(&window[place..place + CHUNK]), splat(b'0'))
            };
            let times_ten = cast([[0u8, 10, 20, 30, 40, 50, 60, 70, 80, 90, 0, 0, 0, 0, 0, 0]; 4]);
            let values = _mm512_add_epi8(_mm512_shuffle_epi8(times_ten, digit(0)), digit(1));
            let [low, high, ..]: [__m128i; 4] = cast(_mm512_maskz_compress_epi8(ends, values));
            *depths = cast([_mm512_cvtepu8_epi32(low), _mm512_cvtepu8_epi32(high)]);
        };
        super::parse(text, depths, classify, extract)
    }
}

#[cfg(target_arch = "aarch64")]
mod neon {
    use std::arch::aarch64::*;

    use bytemuck::cast;

    use super::{CHUNK, Chunk, extract_one_by_one};
    use crate::engine::simd::neon::mask;

    #[target_feature(enable = "neon")]
    pub fn parse(text: &[u8], depths: &mut [u32]) -> bool {
        let classify = |chunk: &[u8; CHUNK]| {
            let vectors: [uint8x16_t; 4] = cast(*chunk);
            let is_tab = |bytes| vceqq_u8(bytes, vdupq_n_u8(b'\t'));
            let is_digit = |bytes| vcltq_u8(vsubq_u8(bytes, vdupq_n_u8(b'0')), vdupq_n_u8(10));
            Chunk { tabs: mask(vectors.map(is_tab)), digits: mask(vectors.map(is_digit)) }
        };
        super::parse(text, depths, classify, extract_one_by_one)
    }
}
