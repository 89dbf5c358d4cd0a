//! Small tables that people type or export, such as lists and population maps.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::io::Input;

/// Ten million paths of a hundred bytes.
const MAX_BYTES: u64 = 1 << 30;

/// The lines of a whole file, whatever their ends, in UTF-8 or with a byte-order mark.
pub fn read_lines(path: &Path) -> Result<Vec<String>> {
    let mut input = Input::open(path)?.take(MAX_BYTES);
    let label = input.get_ref().label().to_owned();
    let mut bytes = Vec::new();
    input.read_to_end(&mut bytes).with_context(|| label.clone())?;
    ensure!(input.limit() > 0, "{label}: a list is limited to 1 GiB");
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(text.lines().flat_map(|line| line.split('\r')).map(String::from).collect())
}
