//! The titles of columns, compared whatever their case and punctuation.

/// What a header may call the column of names. The earlier ones are preferred.
const OF_NAMES: [&str; 24] = [
    "sample",
    "sample_id",
    "sampleid",
    "sample_name",
    "samplename",
    "samples",
    "individual",
    "individual_id",
    "individuals",
    "ind",
    "indiv",
    "indv",
    "specimen",
    "isolate",
    "name",
    "names",
    "id",
    "genome",
    "genome_id",
    "user_genome",
    "bin",
    "bin_id",
    "accession",
    "run",
];

/// What R, pandas and people call a column of row numbers.
pub const OF_ROW_NUMBERS: [&str; 7] = ["", "x", "unnamed_0", "row", "index", "no", "nr"];

/// A title in lower case, with `_` between its words: `Completeness (%)` is `completeness`, and
/// `Sample.ID` is `sample_id`.
pub fn normal(title: &str) -> String {
    let words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    Vec::from_iter(words).join("_").to_lowercase()
}

/// Whether a [`normal`] title has one of these words, with or without a number after it.
pub fn has_word(title: &str, words: &[&str]) -> bool {
    let unnumbered = |word| str::trim_end_matches(word, |c: char| c.is_ascii_digit());
    title.split('_').any(|word| words.contains(&word) || words.contains(&unnumbered(word)))
}

/// How likely a [`normal`] title is that of the names, if at all. The likeliest has 0.
pub fn rank_as_name(title: &str) -> Option<usize> {
    OF_NAMES.iter().position(|&known| known == title)
}
