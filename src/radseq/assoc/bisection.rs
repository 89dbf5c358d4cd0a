//! Where a condition stops holding.

use std::ops::Range;

/// Narrows `range` to a `width` around the point up to which `holds` is true.
pub fn bisect(mut range: Range<f64>, width: f64, holds: impl Fn(f64) -> bool) -> Range<f64> {
    while range.end - range.start > width {
        let middle = range.start.midpoint(range.end);
        *(if holds(middle) { &mut range.start } else { &mut range.end }) = middle;
    }
    range
}
