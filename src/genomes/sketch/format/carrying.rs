//! What becomes of the sequence of assemblies.

#[derive(Clone, Copy)]
pub struct Carrying {
    pub keeps_sequence: bool,
    /// Whether that of a plain `.ddl` file is passed over, and read and checked only when it is needed.
    pub is_lazy: bool,
}

impl Default for Carrying {
    fn default() -> Self {
        Self { keeps_sequence: true, is_lazy: false }
    }
}
