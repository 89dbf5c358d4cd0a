//! `ddl-search --screen`.
