//! The Gram matrix on the CPU.
//!
//! Floating-point products and sums of whole numbers are exact as long as they stay small enough,
//! so faer's matrix product does the work: in `f32` for rows of shallow depths, which is nearly all
//! of them, and in `f64` for the others.

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::traits::ComplexField;
use faer::{Accum, MatMut, MatRef, Par};

use super::gram::{BAND, DEEP, row_start};
use super::{Gram, Values, corrected};
use crate::engine::simd::Simd;

/// The rows that are multiplied together: enough that adding up their products costs little.
const PANEL_ROWS: usize = 1024;
/// `PANEL_ROWS` products of depths below this add up to less than 2^24.
const SHALLOW: u32 = 128;

/// Adds rows to a [`Gram`] on one thread.
pub struct CpuAccumulator<'a> {
    gram: &'a Gram,
    simd: Simd,
    shallow: Panel<f32>,
    others: Panel<f64>,
}

impl<'a> CpuAccumulator<'a> {
    /// An accumulator that holds no rows.
    pub fn new(gram: &'a Gram, simd: Simd) -> Self {
        Self { gram, simd, shallow: Panel::default(), others: Panel::default() }
    }

    /// Adds a marker's depths. They may not reach the totals until [`flush`](Self::flush).
    #[inline(always)]
    pub fn add(&mut self, depths: &[u32]) {
        let Self { gram, simd, .. } = *self;
        assert_eq!(depths.len(), gram.individuals);
        match (gram.values, depths.iter().fold(0, |deepest, &depth| deepest.max(depth))) {
            (_, deepest) if deepest < gram.min_depth => {}
            (Values::Corrected, _) => {
                if let Some(values) = corrected::values(depths, gram.min_depth) {
                    self.shallow.add(gram, simd, values);
                }
            }
            (Values::Presence, _) => self.shallow.add(
                gram,
                simd,
                depths.iter().map(|&depth| f32::from(depth >= gram.min_depth)),
            ),
            (Values::Depth, ..SHALLOW) => {
                self.shallow.add(gram, simd, depths.iter().map(|&depth| depth as i32 as f32))
            }
            (Values::Depth, ..DEEP) => {
                self.others.add(gram, simd, depths.iter().map(|&depth| f64::from(depth as i32)))
            }
            (Values::Depth, _) => gram.add_deep_row(depths),
        }
    }

    /// Brings the totals up to date.
    pub fn flush(&mut self) {
        self.shallow.flush(self.gram, self.simd);
        self.others.flush(self.gram, self.simd);
    }
}

/// A float that holds a whole number.
trait Whole: ComplexField + Copy + From<u8> {
    /// The rows of a panel. Wide tables need the memory that fewer save.
    const ROWS: usize;

    fn to_integer(self) -> u64;
}

impl Whole for f32 {
    const ROWS: usize = PANEL_ROWS;

    #[inline(always)]
    fn to_integer(self) -> u64 {
        f64::from(self).to_integer()
    }
}

impl Whole for f64 {
    const ROWS: usize = PANEL_ROWS / 4;

    /// Above 2^52 the mantissa counts in ones. A cast would check its range, and not vectorise.
    #[inline(always)]
    fn to_integer(self) -> u64 {
        const OFFSET: f64 = (1u64 << 52) as f64;
        (self + OFFSET).to_bits() - OFFSET.to_bits()
    }
}

#[derive(Default)]
struct Panel<T> {
    rows: Vec<T>,
    products: Vec<T>,
}

impl<T: Whole> Panel<T> {
    #[inline(always)]
    fn add(&mut self, gram: &Gram, simd: Simd, values: impl Iterator<Item = T>) {
        self.rows.extend(values);
        self.rows.push(1.into());
        if self.rows.len() == T::ROWS * gram.size() {
            self.flush(gram, simd);
        }
    }

    fn flush(&mut self, gram: &Gram, simd: Simd) {
        use BlockStructure::{Rectangular, TriangularUpper};
        if self.rows.is_empty() {
            return;
        }
        let columns =
            MatRef::from_column_major_slice(&self.rows, gram.size(), self.rows.len() / gram.size());
        self.products.resize(BAND * gram.size(), 0.into());
        for rows in gram.band_rows() {
            // Column `i` of this is row `rows.start + i` of the triangle.
            let products = MatMut::from_column_major_slice_mut(
                &mut self.products[..rows.end * rows.len()],
                rows.end,
                rows.len(),
            );
            let (left, diagonal) = products.split_at_row_mut(rows.start);
            let (earlier, own) =
                (columns.subrows(0, rows.start), columns.subrows(rows.start, rows.len()));
            matmul(left, Accum::Replace, earlier, own.transpose(), T::from(1), Par::Seq);
            triangular::matmul(
                diagonal,
                TriangularUpper,
                Accum::Replace,
                own,
                Rectangular,
                own.transpose(),
                Rectangular,
                T::from(1),
                Par::Seq,
            );
            gram.add_to_band(rows.start, |totals| {
                for (row, products) in rows.clone().zip(self.products.chunks(rows.end)) {
                    let totals = &mut totals[row_start(row) - row_start(rows.start)..][..=row];
                    simd.specialise(
                        #[inline(always)]
                        || {
                            totals
                                .iter_mut()
                                .zip(products)
                                .for_each(|(total, product)| *total += product.to_integer())
                        },
                    );
                }
            });
        }
        self.rows.clear();
    }
}
