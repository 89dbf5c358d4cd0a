//! The windows of packed sequence, a few dozen words at a time, in loops that vectorise.

use super::scan::{COMPLEMENT, reverse_codes};

/// The words of a step: few enough that its columns stay in the first-level cache.
pub const STEP_WORDS: usize = 64;

/// A value for each word of a step.
pub type Column<T = u64> = [T; STEP_WORDS];

/// Some consecutive words, each with the next, on both strands.
pub struct Step {
    /// The letters as they are packed, the first lowest, complemented.
    complement: [Column; 2],
    /// The letters with the first highest.
    forward: [Column; 2],
}

impl Step {
    /// The step that starts at word `first` of `codes`. Words past their end are arbitrary.
    #[inline(always)]
    pub fn at(codes: &[u64], first: usize) -> Self {
        let mut words = [0; STEP_WORDS + 1];
        let count = words.len().min(codes.len() - first);
        words[..count].copy_from_slice(&codes[first..first + count]);
        let mut step = Self { complement: [[0; _]; 2], forward: [[0; _]; 2] };
        for half in 0..2 {
            for word in 0..STEP_WORDS {
                step.complement[half][word] = words[word + half] ^ COMPLEMENT;
                step.forward[half][word] = reverse_codes(words[word + half]);
            }
        }
        step
    }

    /// `map` of the canonical form of the `length` letters from `place` in each word.
    #[inline(always)]
    pub fn column(&self, place: u32, length: u8, map: impl Fn(u64) -> u64) -> Column {
        let (mut column, [c0, c1], [f0, f1]) = ([0; _], &self.complement, &self.forward);
        for word in 0..STEP_WORDS {
            column[word] =
                map(canonical([c0[word], c1[word]], [f0[word], f1[word]], place, length));
        }
        column
    }
}

/// The canonical k-mer that starts at this letter of `codes`.
#[inline(always)]
pub fn kmer_at(codes: &[u64], letter: usize, k: u8) -> u64 {
    let words = [codes[letter / 32], codes[letter / 32 + 1]];
    canonical(words.map(|word| word ^ COMPLEMENT), words.map(reverse_codes), letter as u32 % 32, k)
}

#[inline(always)]
fn canonical(complement: [u64; 2], forward: [u64; 2], place: u32, length: u8) -> u64 {
    let (shift, spare_bits) = (2 * place, 64 - 2 * u32::from(length));
    let forward = forward[0] << shift | forward[1] >> 1 >> (63 - shift);
    let reverse = complement[0] >> shift | complement[1] << 1 << (63 - shift);
    // Both are under 2^63, and AVX2 compares only with a sign.
    ((forward >> spare_bits) as i64).max((reverse & u64::MAX >> spare_bits) as i64) as u64
}

/// For each word of `breaks` but the last, a bit for each window that starts in it and has no break.
#[inline(always)]
pub fn find_unbroken(breaks: &[u32], k: u8, unbroken: &mut Vec<u32>) {
    let mut covered = 1;
    // Doubles the reach of each break, up to k.
    let reaches = [(); 5].map(|()| {
        let reach = covered.min(k - covered);
        covered += reach;
        reach
    });
    unbroken.resize(breaks.len() - 1, 0);
    for ((unbroken, &own), &next) in unbroken.iter_mut().zip(breaks).zip(&breaks[1..]) {
        let broken = u64::from(own) | u64::from(next) << 32;
        *unbroken = !reaches.iter().fold(broken, |broken, &reach| broken | broken >> reach) as u32;
    }
}
