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
            .ok_or_else(|| Fault::Cell(column, cell[..cell.len().min(20)].into()))?;
    }
    Ok(())
}

pub(super) fn depth(cell: &[u8]) -> Option<u32> {
    let is_number = (1..=MAX_DIGITS).contains(&cell.len()) && cell.iter().all(u8::is_ascii_digit);
    let value = || cell.iter().fold(0, |value, digit| 10 * value + u64::from(digit - b'0'));
    is_number.then(value)?.try_into().ok()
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
