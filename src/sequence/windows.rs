//! The windows of packed sequence.

pub use super::scan::{COMPLEMENT, reverse_codes};

/// The canonical k-mer that starts at this letter of `codes`.
#[inline(always)]
pub fn kmer_at(codes: &[u64], letter: usize, k: u8) -> u64 {
    let [forward, reverse] = strands_at(codes, letter, k.into());
    forward.max(reverse)
}

/// The first letter of each window that has a bit in `marks`, in order.
#[inline(always)]
pub fn marked_letters(marks: &[u32]) -> Vec<usize> {
    // Few words have more marks than this. Writing as many for all spares a branch that cannot be predicted.
    const USUAL: usize = 3;
    let count = marks.iter().map(|bits| bits.count_ones() as usize).sum();
    let (mut letters, mut done) = (vec![0; count + USUAL], 0);
    for (word, mut bits) in marks.iter().copied().enumerate() {
        let (own, mut place) = (bits.count_ones() as usize, done);
        loop {
            for letter in &mut letters[place..place + USUAL] {
                *letter = 32 * word + bits.trailing_zeros() as usize;
                bits &= bits.wrapping_sub(1);
            }
            place += USUAL;
            if bits == 0 {
                break;
            }
        }
        done += own;
    }
    letters.truncate(count);
    letters
}

/// The k-mer that starts at this letter of `codes`, and its reverse complement.
#[inline(always)]
pub fn strands_at(codes: &[u64], letter: usize, k: u32) -> [u64; 2] {
    let words = u128::from(codes[letter / 32]) | u128::from(codes[letter / 32 + 1]) << 64;
    let letters = (words >> (2 * (letter % 32))) as u64;
    [reverse_codes(letters) >> (64 - 2 * k), (letters ^ COMPLEMENT) & ((1 << (2 * k)) - 1)]
}

/// That of a k-mer of `len` letters, which may be none.
#[inline(always)]
pub fn reverse_complement(kmer: u64, len: u32) -> u64 {
    reverse_codes(kmer ^ COMPLEMENT) >> 1 >> (63 - 2 * len)
}

/// For each word of `breaks` but the last, a bit for each window that starts in it and has no break.
#[inline(always)]
pub fn find_unbroken(breaks: &[u32], k: u8, unbroken: &mut Vec<u32>) {
    unbroken.resize(breaks.len() - 1, 0);
    for ((unbroken, &own), &next) in unbroken.iter_mut().zip(breaks).zip(&breaks[1..]) {
        let broken = u64::from(own) | u64::from(next) << 32;
        *unbroken = !spread(broken, k, |bits, reach| bits >> reach) as u32;
    }
}

/// Makes each of `bits` a run of `k`, in the direction of `shift`, by doubling.
#[inline(always)]
pub fn spread(mut bits: u64, k: u8, shift: impl Fn(u64, u8) -> u64) -> u64 {
    let mut covered = 1;
    for _ in 0..5 {
        let reach = covered.min(k - covered);
        (bits, covered) = (bits | shift(bits, reach), covered + reach);
    }
    bits
}
