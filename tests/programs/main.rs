//! The real binaries, run through a shell.

mod alignment;
mod assoc;
mod backends;
mod carried;
mod conformance;
mod faults;
mod field;
mod guards;
mod gzip_on_gpu;
mod kmer_blacklist;
mod library;
mod manual;
mod mapped_pairs;
mod marker_map;
mod marker_table;
mod min_count;
mod native_kernels;
mod pca;
mod profile;
mod screen;
mod search;
mod shell;
mod sketch;
