//! Copies the letters out of sequence lines, leaving line ends and other blanks behind.

use std::ops::Range;

use crate::engine::simd::{Simd, dispatch};

/// How far [`copy`] got.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Copied {
    pub consumed: usize,
    pub letters: usize,
    pub newlines: usize,
}

pub fn is_blank(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r' | b' ' | b'\t')
}

/// The bytes from `start` up to the first that fails.
#[inline(always)]
pub fn run(text: &[u8], start: usize, holds: impl Fn(u8) -> bool) -> Range<usize> {
    let (mut end, (vectors, rest)) = (start, text[start..].as_chunks::<16>());
    for vector in vectors {
        // With no early exit inside it, the compiler tests it as one vector.
        let fails = vector.map(|byte| if holds(byte) { 0 } else { u8::MAX });
        if fails.iter().fold(0, |any, fails| any | fails) != 0 {
            return start..end + u128::from_le_bytes(fails).trailing_zeros() as usize / 8;
        }
        end += 16;
    }
    start..end + rest.iter().take_while(|&&byte| holds(byte)).count()
}

/// [`Iterator::all`] in whole vectors, the last of which overlaps the one before.
#[inline(always)]
pub fn all(bytes: &[u8], holds: impl Fn(u8) -> bool) -> bool {
    let vector_holds = |vector: &[u8; 32]| vector.iter().fold(true, |all, &byte| all & holds(byte));
    match bytes.last_chunk() {
        Some(last) => {
            bytes.as_chunks().0.iter().fold(vector_holds(last), |all, one| all & vector_holds(one))
        }
        None => bytes.iter().all(|&byte| holds(byte)),
    }
}

/// Copies letters from `text` to `target`, up to the first byte that is neither letter nor blank.
/// No more of `text` is looked at than `target` could hold, and the rest of `target` is scratch.
pub fn copy(simd: Simd, text: &[u8], target: &mut [u8]) -> Copied {
    let length = text.len().min(target.len());
    dispatch!(simd, copy(&text[..length], &mut target[..length], Copied::default()))
}

impl Copied {
    /// Passes over the byte after a run of letters, if it is a blank.
    fn skip_blank(&mut self, text: &[u8]) -> bool {
        let blank = text.get(self.consumed).filter(|&&byte| is_blank(byte));
        self.consumed += usize::from(blank.is_some());
        self.newlines += usize::from(blank == Some(&b'\n'));
        blank.is_some()
    }

    fn add_letters(&mut self, count: usize) {
        self.consumed += count;
        self.letters += count;
    }
}

mod portable {
    use super::{Copied, run};

    pub fn copy(text: &[u8], target: &mut [u8], mut done: Copied) -> Copied {
        loop {
            let letters = &text[run(text, done.consumed, |byte| byte.is_ascii_alphabetic())];
            target[done.letters..][..letters.len()].copy_from_slice(letters);
            done.add_letters(letters.len());
            if !done.skip_blank(text) {
                return done;
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{Copied, portable};
    use crate::engine::simd::prefetch_next_page;

    #[target_feature(enable = "avx2")]
    pub fn copy(text: &[u8], target: &mut [u8], mut done: Copied) -> Copied {
        while let Some(chunk) = text[done.consumed..].first_chunk::<32>() {
            prefetch_next_page(chunk);
            target[done.letters..][..32].copy_from_slice(chunk);
            let lower = _mm256_or_si256(cast(*chunk), _mm256_set1_epi8(0x20));
            // Moves `a` to the least signed byte, since there is no unsigned comparison.
            let rank = _mm256_add_epi8(lower, _mm256_set1_epi8((128 - b'a') as i8));
            let letters =
                _mm256_movemask_epi8(_mm256_cmpgt_epi8(_mm256_set1_epi8(i8::MIN + 26), rank));
            if letters == -1 {
                done.add_letters(32);
                continue;
            }
            done.add_letters(letters.trailing_ones() as usize);
            if !done.skip_blank(text) {
                return done;
            }
        }
        portable::copy(text, target, done)
    }
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{Copied, avx2};
    use crate::engine::simd::prefetch_next_page;

    #[target_feature(enable = "avx512bw,avx512vbmi2,popcnt")]
    pub fn copy(text: &[u8], target: &mut [u8], done: Copied) -> Copied {
        let Copied { mut consumed, letters: mut written, newlines: mut lines } = done;
        for chunk in text[consumed..].as_chunks::<64>().0 {
            prefetch_next_page(chunk);
            let bytes: __m512i = cast(*chunk);
            let find = |byte: u8| _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(byte as i8));
            let lower = _mm512_or_si512(bytes, _mm512_set1_epi8(0x20));
            let rank = _mm512_sub_epi8(lower, _mm512_set1_epi8(b'a' as i8));
            let letters = _mm512_cmplt_epu8_mask(rank, _mm512_set1_epi8(26));
            let newlines = find(b'\n');
            let kept: [u8; 64] = cast(_mm512_maskz_compress_epi8(letters, bytes));
            target[written..written + 64].copy_from_slice(&kept);

            let mut taken = u64::MAX;
            if letters | newlines != u64::MAX {
                let others = !(letters | newlines | find(b'\r') | find(b' ') | find(b'\t'));
                taken = others.wrapping_sub(1) & !others;
            }
            written += (letters & taken).count_ones() as usize;
            lines += (newlines & taken).count_ones() as usize;
            if taken != u64::MAX {
                consumed += taken.count_ones() as usize;
                return Copied { consumed, letters: written, newlines: lines };
            }
            consumed += 64;
        }
        avx2::copy(text, target, Copied { consumed, letters: written, newlines: lines })
    }
}

// The compiler makes vectors of `run`, and NEON's are no wider than those.
#[cfg(target_arch = "aarch64")]
use portable as neon;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_copies_what_a_plain_filter_does() {
        let mut rng = fastrand::Rng::with_seed(2);
        for stray in (0..=255).cycle().take(2000) {
            let mut text: Vec<u8> = (0..rng.usize(1..400))
                .map(|_| match rng.u8(..30) {
                    0 => b"\n\n\r \t"[rng.usize(..5)],
                    _ => rng.alphabetic() as u8,
                })
                .collect();
            let at = rng.usize(..text.len());
            text[at] = stray;
            let room = rng.usize(1..500);
            let is_taken = |&&byte: &&u8| is_blank(byte) || byte.is_ascii_alphabetic();
            let taken: Vec<u8> = text.iter().take(room).take_while(is_taken).copied().collect();
            let letters: Vec<u8> = taken.iter().copied().filter(u8::is_ascii_alphabetic).collect();
            for simd in Simd::available() {
                let mut target = vec![0; room];
                let copied = copy(simd, &text, &mut target);
                assert_eq!(&target[..copied.letters], letters, "{simd:?}");
                assert_eq!(copied.consumed, taken.len());
                assert_eq!(copied.newlines, memchr::memchr_iter(b'\n', &taken).count());
            }
        }
    }
}
