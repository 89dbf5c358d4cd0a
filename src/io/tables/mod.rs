//! Small tables that people type or export.

pub mod cells;
pub mod columns;
pub mod text;
