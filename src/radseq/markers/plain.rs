//! The slow, obvious parser of depths. It words every error, and tests hold the fast ones to it.

/// The digits of the largest depth, which is `u32::MAX`.
pub(super) const MAX_DIGITS: usize = 10;

/// What is wrong with a row.
#[derive(Debug, PartialEq)]
pub enum Fault {
    /// The cell of this individual holds this text.
    Cell(usize, Vec<u8>),
    /// The row has this many cells after its sequence.
    Length(usize),
}

/// Fills `depths` from cells with tabs between them.
pub fn parse(cells: &[u8], depths: &mut [u32]) -> Result<(), Fault> {
    let split = || cells.split(|&byte| byte == b'\t');
    let count = if cells.is_empty() { 0 } else { split().count() };
    if count != depths.len() {
        return Err(Fault::Length(count));
    }
    for (column, (cell, depth)) in split().zip(depths).enumerate() {
        *depth = self::depth(cell)
            .or_else(|| whole_real(cell))
            .ok_or_else(|| Fault::Cell(column, cell[..cell.len().min(20)].into()))?;
    }
    Ok(())
}

pub(super) fn depth(cell: &[u8]) -> Option<u32> {
    let is_number = (1..=MAX_DIGITS).contains(&cell.len()) && cell.iter().all(u8::is_ascii_digit);
    let value = || cell.iter().fold(0, |value, digit| 10 * value + u64::from(digit - b'0'));
    is_number.then(value)?.try_into().ok()
}

/// A whole number that is written as a real one, as R writes `1e+05` and pandas `0.0`.
pub(super) fn whole_real(cell: &[u8]) -> Option<u32> {
    let text = str::from_utf8(cell).ok().filter(|text| text.contains(['.', 'e', 'E']))?;
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    // Digit by digit, since a float would round `1.00000000000000001` to 1.
    let point = whole.len() as i64 + i64::from(exponent.parse::<i16>().ok()?);
    let (mut value, mut place) = (0u32, 0);
    for digit in whole.chars().chain(fraction.chars()).map(|digit| digit.to_digit(10)) {
        match digit? {
            digit if place < point => value = value.checked_mul(10)?.checked_add(digit)?,
            0 => {}
            _ => return None,
        }
        place += 1;
    }
    let value = (place..point).try_fold(value, |value, _| value.checked_mul(10));
    value.filter(|_| !whole.is_empty())
}

impl Fault {
    /// What follows the line's number in a message.
    pub fn describe(&self, individuals: &[String]) -> String {
        match self {
            Self::Cell(index, text) => format!(
                ", column {} ({}): \"{}\" is not a depth, a whole number from 0 to {}",
                index + 3,
                individuals[*index],
                text.escape_ascii(),
                u32::MAX
            ),
            Self::Length(count) => format!(
                ", column {}: the row has {count} depths, but the table has {} individuals",
                count.min(&individuals.len()) + 3,
                individuals.len()
            ),
        }
    }
}
