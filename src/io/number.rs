//! Numbers as text: sizes and shares as people type them, and reals as C's `%g` writes them, also
//! where they are too large or small for an `f64`.

use std::f64::consts::LN_10;
use std::fmt;
use std::num::{IntErrorKind, ParseIntError};
use std::str::FromStr;

use crate::UsageError;

/// Six significant digits without trailing zeros, and an exponent below 1e-4 or from 1e6.
#[derive(Clone, Copy, Debug)]
pub struct General(pub f64);

/// e to this power, written as [`General`].
#[derive(Clone, Copy, Debug)]
pub struct Exp(pub f64);

impl fmt::Display for General {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_scaled(formatter, self.0, 0)
    }
}

impl fmt::Display for Exp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_in_range = self.0.abs() < 700.0 || !self.0.is_finite();
        let tens = if is_in_range { 0.0 } else { (self.0 / LN_10).floor() };
        write_scaled(formatter, libm::exp(self.0 - tens * LN_10), tens as i64)
    }
}

/// A `NonZero`, whose own errors speak of types.
pub fn counting<T: FromStr<Err = ParseIntError>>(text: &str) -> Result<T, &'static str> {
    text.parse().map_err(|error: ParseIntError| match error.kind() {
        IntErrorKind::PosOverflow => "that is too large",
        _ => "expected a whole number from 1",
    })
}

/// A number from 0 to 1.
pub fn share(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or("expected a number from 0 to 1")
}

/// A number above 0.
pub fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&value| value > 0.0).ok_or("expected a number above 0")
}

/// Holds the option `name`, which a caller of the library has set, to the parser of its flag.
pub(crate) fn check<T: fmt::Display, Parsed, Refusal: fmt::Display>(
    name: &str,
    value: T,
    parse: impl Fn(&str) -> Result<Parsed, Refusal>,
) -> Result<(), UsageError> {
    let refused = |refusal| UsageError(format!("{name} is {value}: {refusal}"));
    parse(&value.to_string()).map(drop).map_err(refused)
}

/// The bytes of a size such as `500M` or `8 GiB`.
pub fn byte_size(text: &str) -> Result<u64, &'static str> {
    let text = text.to_ascii_uppercase().replace(' ', "");
    let text = text.trim_end_matches('B').trim_end_matches('I');
    let (number, unit) = text.split_at(text.trim_end_matches(['K', 'M', 'G', 'T']).len());
    let power = ["K", "M", "G", "T"].iter().position(|&known| known == unit);
    let bytes = number
        .parse::<f64>()
        .ok()
        .zip(power)
        .map(|(number, power)| number * 1024f64.powi(power as i32 + 1));
    bytes
        .filter(|&bytes| bytes >= 0.0)
        .map(|bytes| bytes as u64)
        .ok_or("expected a size such as 500M or 8G")
}

/// Writes `value` times ten to the power of `tens`.
fn write_scaled(formatter: &mut fmt::Formatter<'_>, value: f64, tens: i64) -> fmt::Result {
    let scientific = format!("{value:.5e}");
    let Some((digits, exponent)) = scientific.split_once('e') else {
        return formatter.write_str(&scientific);
    };
    let exponent = tens + exponent.parse::<i64>().map_err(|_| fmt::Error)?;
    if (-4..5).contains(&exponent) {
        formatter.write_str(trim_zeros(&format!("{value:.*}", (5 - exponent) as usize)))
    } else if exponent == 5 {
        write!(formatter, "{value:.0}")
    } else {
        write!(formatter, "{}e{exponent:+03}", trim_zeros(digits))
    }
}

fn trim_zeros(decimal: &str) -> &str {
    decimal.trim_end_matches('0').trim_end_matches('.')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_written_as_by_printf() {
        for (value, text) in [
            (0.0, "0"),
            (1.0, "1"),
            (-1.0 / 3.0, "-0.333333"),
            (1e-5, "1e-05"),
            (0.000_147_928_99, "0.000147929"),
            (0.000_099_999_99, "0.0001"),
            (20.0, "20"),
            (100_000.0, "100000"),
            (147_324.4, "147324"),
            (999_999.5, "1e+06"),
            (1.077_92e297, "1.07792e+297"),
        ] {
            assert_eq!(General(value).to_string(), text);
        }
    }

    #[test]
    fn powers_of_e_neither_overflow_nor_reach_zero() {
        let text = |mantissa: f64, tens: f64| Exp(mantissa.ln() + tens * LN_10).to_string();
        assert_eq!(
            [text(2.4, -870.0), text(9.999_999_9, 1200.0), text(0.5, 0.0)],
            ["2.4e-870", "1e+1201", "0.5"]
        );
    }
}
