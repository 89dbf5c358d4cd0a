//! K-mers and their hash, as BBTools defines them.
//!
//! A base is two bits: A=0, C=1, T=U=2, G=3, in either case. A k-mer has its first base highest,
//! and its canonical form is the larger of the two strands. Any other letter breaks the window.
//! `kernels/sequence/kmer.cuh` is the same on the GPU.

pub(crate) mod assembly;
pub(crate) mod cuda;
mod pack;
mod packed;
pub(crate) mod planes;
mod scan;
pub(crate) mod windows;
mod wrapped;

pub use pack::Composition;
pub use packed::PackedSequence;
pub(crate) use scan::Scanner;

/// The codes and the breaks of a [`PackedSequence`].
pub(crate) type PackedWords<'a> = (&'a [u64], &'a [u32]);

/// The longest k-mer.
pub const MAX_K: u8 = 31;

/// The two-bit code of a base.
pub(crate) const fn code(letter: u8) -> Option<u8> {
    match letter & !0x20 {
        b'A' | b'C' | b'G' | b'T' | b'U' => Some(letter >> 1 & 3),
        _ => None,
    }
}

/// Thomas Wang's 64-bit mix. It is a bijection, so equal hashes mean equal k-mers.
#[inline]
pub fn hash(kmer: u64, seed: u64) -> u64 {
    let mut x = kmer ^ seed;
    x = (!x).wrapping_add(x << 21);
    x = (x ^ x >> 24).wrapping_mul(265);
    x = (x ^ x >> 14).wrapping_mul(21);
    x ^= x >> 28;
    x.wrapping_add(x << 31)
}

/// The k-mer with this [`hash`].
pub(crate) fn unhash(hash: u64, seed: u64) -> u64 {
    // Each of Newton's steps doubles the bits of the inverse that are right, from three.
    let divide = |x: u64, odd: u64| {
        let improve = |y: u64, _| y.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(y)));
        x.wrapping_mul((0..5).fold(odd, improve))
    };
    let unshift = |x: u64, by| (0..64).step_by(by).fold(0, |sum, shift| sum ^ x >> shift);
    let x = unshift(divide(hash, (1 << 31) + 1), 28);
    let x = unshift(divide(x, 21), 14);
    let x = unshift(divide(x, 265), 24);
    divide(x.wrapping_add(1), (1 << 21) - 1) ^ seed
}

/// The canonical k-mers of `letters`, one for each unbroken window.
pub fn canonical_kmers(letters: &[u8], k: u8) -> impl Iterator<Item = u64> {
    let (mut forward, mut reverse, mut run) = (0u64, 0u64, 0);
    letters.iter().filter_map(move |&letter| {
        let Some(code) = code(letter).map(u64::from) else {
            run = 0;
            return None;
        };
        forward = (forward << 2 | code) & ((1 << (2 * k)) - 1);
        reverse = reverse >> 2 | (code ^ 2) << (2 * k - 2);
        run = k.min(run + 1);
        (run == k).then_some(forward.max(reverse))
    })
}

/// The letters of a k-mer.
pub fn spell(kmer: u64, k: u8) -> impl Iterator<Item = u8> {
    (0..k).rev().map(move |place| b"ACTG"[(kmer >> (2 * place)) as usize & 3])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_strands_give_bbtools_kmer_and_hash() {
        for letters in [b"ACGTACGTTGCAAGGCTTAACCGGT", b"accggUUaagccUUgcaacgUacgU"] {
            assert_eq!(Vec::from_iter(canonical_kmers(letters, 25)), [0x787a_d0f6_817e]);
        }
        assert_eq!(hash(0x787a_d0f6_817e, 12345), 0x1bca_1666_57ad_8fe7);
    }

    #[test]
    fn a_hash_gives_its_kmer_back() {
        let mut rng = fastrand::Rng::with_seed(3);
        for (kmer, seed) in (0..1000).map(|_| (rng.u64(..) >> rng.u32(..64), rng.u64(..))) {
            assert_eq!(unhash(hash(kmer, seed), seed), kmer);
        }
    }

    #[test]
    fn other_letters_break_windows() {
        assert_eq!(canonical_kmers(b"ACGNACRACGT-AC", 3).count(), 3);
    }
}
