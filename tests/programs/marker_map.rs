//! `marker-map`.
