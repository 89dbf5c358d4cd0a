//! `sketch --min-count`.
