//! The choice of instruction set, made at run time.

use anyhow::{Context, Result};

/// Calls the `portable`, `avx2`, `avx512` or `neon` function of the calling module, as `simd` says.
macro_rules! dispatch {
    ($simd:expr, $function:ident($($argument:expr),* $(,)?)) => {
        match $simd.level() {
            $crate::engine::simd::Level::Portable => portable::$function($($argument),*),
            #[cfg(target_arch = "x86_64")]
            // SAFETY: a `Simd` exists only for features that the processor has.
            $crate::engine::simd::Level::Avx2 => unsafe { avx2::$function($($argument),*) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: as above.
            $crate::engine::simd::Level::Avx512 => unsafe { avx512::$function($($argument),*) },
            #[cfg(target_arch = "aarch64")]
            #[allow(unused_unsafe, reason = "`neon` may be another name for `portable`")]
            // SAFETY: as above.
            $crate::engine::simd::Level::Neon => unsafe { neon::$function($($argument),*) },
        }
    };
}
pub(crate) use dispatch;

/// An instruction set that this processor has.
///
/// Only detection makes one, so holding it is the proof that unsafe SIMD code needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Simd(Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    Portable,
    /// AVX2, BMI1, BMI2, LZCNT and POPCNT: Haswell, Zen and later.
    #[cfg(target_arch = "x86_64")]
    Avx2,
    /// The above, and AVX-512 F, BW, DQ, VBMI, VBMI2 and VPOPCNTDQ: Ice Lake, Zen 4 and later.
    #[cfg(target_arch = "x86_64")]
    Avx512,
    /// Every 64-bit Arm processor has it, so the compiler uses it for portable code too.
    #[cfg(target_arch = "aarch64")]
    Neon,
}

impl Simd {
    /// Every instruction set of this processor, slowest first.
    pub fn available() -> Vec<Self> {
        let levels = [
            Some(Level::Portable),
            #[cfg(target_arch = "x86_64")]
            has_avx2().then_some(Level::Avx2),
            #[cfg(target_arch = "x86_64")]
            has_avx512().then_some(Level::Avx512),
            #[cfg(target_arch = "aarch64")]
            std::arch::is_aarch64_feature_detected!("neon").then_some(Level::Neon),
        ];
        levels.into_iter().flatten().map(Self).collect()
    }

    /// The fastest instruction set of this processor.
    pub fn best() -> Self {
        Self::available().pop().unwrap_or(Self(Level::Portable))
    }

    /// The instruction set with this [`name`](Self::name), if the processor has it.
    pub fn named(name: &str) -> Result<Self> {
        let available = Self::available();
        let found = available.iter().find(|simd| simd.name() == name);
        found.copied().with_context(|| {
            let names: Vec<_> = available.iter().map(|simd| simd.name()).collect();
            format!("this processor runs {}, not {name:?}", names.join(", "))
        })
    }

    /// `portable`, `avx2`, `avx512` or `neon`.
    pub fn name(self) -> &'static str {
        match self.0 {
            Level::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => "avx2",
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => "avx512",
            #[cfg(target_arch = "aarch64")]
            Level::Neon => "neon",
        }
    }

    /// Calls `body`, compiled for this instruction set as far as it is `#[inline(always)]`.
    pub(crate) fn specialise<T>(self, body: impl FnOnce() -> T) -> T {
        dispatch!(self, call(body))
    }

    pub(crate) fn level(self) -> Level {
        self.0
    }
}

#[cfg(target_arch = "x86_64")]
fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt")
        && is_x86_feature_detected!("popcnt")
}

#[cfg(target_arch = "x86_64")]
fn has_avx512() -> bool {
    has_avx2()
        && is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512vbmi")
        && is_x86_feature_detected!("avx512vbmi2")
        && is_x86_feature_detected!("avx512vpopcntdq")
}

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, and it never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the same holds of 64-bit Arm. The instruction changes no memory and no register.
    unsafe {
        std::arch::asm!(
            "prfm pldl2keep, [{}]",
            in(reg) address.addr(),
            options(nomem, nostack, preserves_flags)
        );
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let _ = address;
}

/// Asks for the line one page after `item`. The hardware fetches nothing across the end of a page, as
/// in a mapped file, and nothing ahead of bursts as short as those that fill a batch.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[inline(always)]
pub(crate) fn prefetch_next_page<T>(item: &T) {
    prefetch(std::ptr::from_ref(item).wrapping_byte_add(4096));
}

/// The lowest bit of each byte, side by side: the portable way from flags to a mask.
pub(crate) fn gather_bits(bytes: u64) -> u64 {
    (bytes & 0x0101_0101_0101_0101).wrapping_mul(0x0102_0408_1020_4080) >> 56
}

/// The lowest two bits of each byte, side by side.
pub(crate) fn gather_pairs(bytes: u64) -> u64 {
    let x = bytes & 0x0303_0303_0303_0303;
    let x = (x | x >> 6) & 0x000f_000f_000f_000f;
    let x = (x | x >> 12) & 0x0000_00ff_0000_00ff;
    (x | x >> 24) & 0xffff
}

mod portable {
    pub fn call<T>(body: impl FnOnce() -> T) -> T {
        body()
    }
}

#[cfg(target_arch = "x86_64")]
pub(crate) mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    /// The set bits of each 32-bit lane, for which AVX2 has no instruction.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn count_ones(words: __m256i) -> __m256i {
        let table = cast([[0u8, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4]; 2]);
        let look_up =
            |nibbles| _mm256_shuffle_epi8(table, _mm256_and_si256(nibbles, _mm256_set1_epi8(15)));
        let bytes = _mm256_add_epi8(look_up(words), look_up(_mm256_srli_epi16::<4>(words)));
        _mm256_madd_epi16(_mm256_maddubs_epi16(bytes, _mm256_set1_epi8(1)), _mm256_set1_epi16(1))
    }

    #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
    pub fn call<T>(body: impl FnOnce() -> T) -> T {
        body()
    }
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    #[target_feature(enable = "avx512bw,avx512dq,avx512vpopcntdq,bmi1,bmi2,lzcnt,popcnt")]
    pub fn call<T>(body: impl FnOnce() -> T) -> T {
        body()
    }
}

#[cfg(target_arch = "aarch64")]
pub(crate) mod neon {
    use std::arch::aarch64::*;

    use bytemuck::cast;

    pub(super) use super::portable::call;

    /// A bit for each of 64 bytes that are all ones or all zeros, for which NEON has no instruction.
    #[inline]
    #[target_feature(enable = "neon")]
    pub fn mask([a, b, c, d]: [uint8x16_t; 4]) -> u64 {
        let weigh = |flags| vandq_u8(flags, cast([0x8040_2010_0804_0201u64; 2]));
        let fours = vpaddq_u8(vpaddq_u8(weigh(a), weigh(b)), vpaddq_u8(weigh(c), weigh(d)));
        cast(vget_low_u8(vpaddq_u8(fours, fours)))
    }

    /// The set bits of each 32-bit lane.
    #[inline]
    #[target_feature(enable = "neon")]
    pub fn count_ones(words: uint32x4_t) -> uint32x4_t {
        vpaddlq_u16(vpaddlq_u8(vcntq_u8(cast(words))))
    }
}
