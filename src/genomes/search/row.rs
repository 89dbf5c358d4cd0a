//! The cells of a table, as text.

/// Ratios are printed in millionths: six decimals, or four of a percentage.
const MILLION: f64 = 1e6;
/// Smaller E-values are printed as 0, since some readers of tables take them for text.
const MIN_LOG10_EVALUE: f64 = -300.0;

/// Rounds half up, as BBTools does.
pub fn millionths(ratio: f32) -> u64 {
    (f64::from(ratio) * MILLION + 0.5) as u64
}

/// Two decimals of a percentage.
pub fn ten_thousandths(ratio: f64) -> u64 {
    (ratio * 1e4 + 0.5) as u64
}

/// Appends cells. `format!` would take most of the time of a search with many hits.
pub struct Row<'a>(pub &'a mut Vec<u8>);

impl Row<'_> {
    pub fn text(&mut self, text: &str) {
        self.0.extend(text.as_bytes());
        self.0.push(b'\t');
    }

    pub fn integer(&mut self, value: u64) {
        self.text(itoa::Buffer::new().format(value));
    }

    /// `value` divided by 10 to the power of `DECIMALS`.
    pub fn decimal<const DECIMALS: usize>(&mut self, mut value: u64) {
        let mut decimals = [0; DECIMALS];
        for digit in decimals.iter_mut().rev() {
            (*digit, value) = (b'0' + (value % 10) as u8, value / 10);
        }
        self.0.extend(itoa::Buffer::new().format(value).as_bytes());
        self.0.push(b'.');
        self.0.extend(decimals);
        self.0.push(b'\t');
    }

    /// Three significant digits, as in `1.23e-45`.
    pub fn evalue(&mut self, log10: f64) {
        if log10 < MIN_LOG10_EVALUE {
            return self.text("0");
        }
        let exponent = log10.floor();
        let (digits, exponent) = match (100.0 * libm::exp10(log10 - exponent)).round() as u64 {
            1000 => (100, exponent + 1.0),
            digits => (digits, exponent),
        };
        self.decimal::<2>(digits);
        self.replace_tab(b'e');
        self.text(itoa::Buffer::new().format(exponent as i32));
    }

    pub fn end(mut self) {
        self.replace_tab(b'\n');
    }

    fn replace_tab(&mut self, byte: u8) {
        self.0.pop();
        self.0.push(byte);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_print_as_the_standard_library_prints_them() {
        let mut rng = fastrand::Rng::with_seed(13);
        let random = (0..1000).map(|_| (rng.f32(), 310.0 * rng.f64() - 300.0));
        for (ratio, log10) in random.chain([(0.0, 0.0), (1.0, -1e-9), (0.999_999_9, 3.0)]) {
            let mut text = Vec::new();
            let mut row = Row(&mut text);
            row.decimal::<6>(millionths(ratio));
            row.evalue(log10);
            row.evalue(-300.1);
            row.end();
            assert_eq!(
                String::from_utf8(text).unwrap(),
                format!("{ratio:.6}\t{:.2e}\t0\n", 10f64.powf(log10))
            );
        }
    }
}
