//! An input that the host reads on from where the GPU has stopped.

use crate::io::Input;
use crate::io::lines::Place;

/// An input that is open, and the FASTQ records of four lines that have been taken from it.
pub struct Begun {
    pub input: Input,
    pub records_before: usize,
}

impl Begun {
    /// That of its next line.
    pub fn place(&self) -> Place {
        let mut place = Place::start_of(&self.input);
        place.advance(4 * self.records_before);
        place
    }
}

impl From<Input> for Begun {
    fn from(input: Input) -> Self {
        Self { input, records_before: 0 }
    }
}
