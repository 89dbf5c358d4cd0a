//! Numbers as text: sizes and shares as people type them, and reals as C's `%g` writes them, also
//! where they are too large or small for an `f64`.

use std::f64::consts::{LN_10, LOG10_2};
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
    if !value.is_finite() {
        return write!(formatter, "{value}");
    }
    let (digits, exponent) = rounded_quickly(value.abs()).unwrap_or_else(|| rounded(value.abs()));
    let (mut buffer, exponent) = (itoa::Buffer::new(), tens + i64::from(exponent));
    let (digits, is_fixed) = (buffer.format(digits), (-4..6).contains(&exponent));
    let ((whole, fraction), zeros) = match (is_fixed, exponent) {
        (true, ..0) => (("0", digits), &"000"[..(-1 - exponent) as usize]),
        (true, _) => (digits.split_at(exponent as usize + 1), ""),
        (false, _) => (digits.split_at(1), ""),
    };
    let fraction = fraction.trim_end_matches('0');
    let sign = if value.is_sign_negative() { "-" } else { "" };
    let point = if fraction.is_empty() { "" } else { "." };
    for part in [sign, whole, point, zeros, fraction].into_iter().filter(|part| !part.is_empty()) {
        formatter.write_str(part)?;
    }
    if is_fixed { Ok(()) } else { write!(formatter, "e{exponent:+03}") }
}

/// The six significant digits of a finite `value` from 0 up, and the power of ten of the first.
fn rounded(value: f64) -> (u32, i32) {
    let text = format!("{value:.5e}").replace('.', "");
    let parse = |(digits, exponent): (&str, &str)| digits.parse().ok().zip(exponent.parse().ok());
    text.split_once('e').and_then(parse).expect("that is how Rust writes a number")
}

/// The same, unless an error in the last bits of a product could change a digit.
fn rounded_quickly(value: f64) -> Option<(u32, i32)> {
    if !(1e-300..1e300).contains(&value) {
        return (value == 0.0).then_some((0, 0));
    }
    // The power of two gives that of ten, or one less.
    let mut exponent = (f64::from((value.to_bits() >> 52) as i32 - 1023) * LOG10_2).floor() as i32;
    let mut scaled = value * 10f64.powi(5 - exponent);
    if scaled >= 1e6 {
        (scaled, exponent) = (scaled / 10.0, exponent + 1);
    }
    let digits = (scaled + 0.5) as u32;
    let is_sure = (scaled - f64::from(digits)).abs() < 0.4999;
    is_sure.then_some(if digits == 1_000_000 {
        (100_000, exponent + 1)
    } else {
        (digits, exponent)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_written_as_by_printf() {
        for (value, text) in [
            (0.0, "0"),
            (1.0, "1"),
            (0.05, "0.05"),
            (0.003_906_25, "0.00390625"),
            (0.001_953_125, "0.00195312"),
            (-12.5, "-12.5"),
            (5e-324, "4.94066e-324"),
            (f64::INFINITY, "inf"),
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
    fn quick_rounding_is_exact_and_gives_up_only_near_a_tie() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let digits = [100_000, 999_999, rng.u32(100_000..1_000_000)][rng.usize(..3)];
            let (rest, tens) =
                (rng.choice(["0", "2718", "5", "9999"]).unwrap(), rng.i32(-300..290));
            let near: f64 = format!("{digits}.{rest}e{tens}").parse().unwrap();
            let value = f64::from_bits(near.to_bits().wrapping_add_signed(rng.i64(-2..=2)));
            let quick = rounded_quickly(value);
            assert!(quick.map_or(rest == "5", |quick| quick == rounded(value)), "{value:e}");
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
