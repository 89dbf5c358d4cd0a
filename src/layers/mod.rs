//! Holds the imports to the order of the table in `docs/contributing.md`, and free of circles.

mod imports;

use std::fs::read_to_string;

use walkdir::WalkDir;

use imports::{circles, imports, sources};

/// The first name of each path that follows `prefix` in `text`.
fn names_after<'a>(prefix: &'a str, text: &'a str) -> impl Iterator<Item = &'a str> {
    let is_in_name = |letter: char| letter.is_alphanumeric() || letter == '_';
    text.split(prefix).skip(1).flat_map(move |rest| {
        let paths = match rest.strip_prefix('{') {
            Some(group) => Vec::from_iter(group.split(';').take(1).flat_map(|all| all.split(','))),
            None => vec![rest],
        };
        paths.into_iter().filter_map(move |path| path.trim().split(|c| !is_in_name(c)).next())
    })
}

#[test]
fn imports_point_down_the_table_of_the_layout() {
    let page = read_to_string("docs/contributing.md").unwrap();
    let first_cells = page.lines().filter_map(|line| line.strip_prefix('|')?.split('|').next());
    let order = Vec::from_iter(first_cells.flat_map(|cell| names_after("`src/", cell)));
    let rank = |module: &str| order.iter().position(|&listed| listed == module);

    for file in WalkDir::new("src").into_iter().map(Result::unwrap) {
        let path = file.path().with_extension("");
        let module = path.iter().nth(1).unwrap_or_default().to_str().unwrap();
        if file.file_type().is_dir() || ["lib", "layers", "simulate"].contains(&module) {
            continue;
        }
        let own = rank(module).unwrap_or_else(|| panic!("the table lacks src/{module}"));
        for imported in names_after("crate::", &read_to_string(file.path()).unwrap()) {
            let points_down = rank(imported).is_none_or(|other| other >= own);
            assert!(points_down, "{} imports {imported}", file.path().display());
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let imports = imports(&sources());
    let circles = circles(&imports);
    assert!(circles.is_empty(), "{circles:#?}");
}

#[test]
fn a_circle_is_found_through_re_exports_and_is_not_made_by_them() {
    let found = |folder_code: &str, b: &str| {
        let folder =
            format!("mod a;\nmod b;\npub use a::A;\npub use b::B;\npub struct Own;\n{folder_code}");
        let a = "use super::{B, Own};\npub struct A(B, Own);";
        let sources = [("lib.rs", "mod x;"), ("x/mod.rs", &folder), ("x/a.rs", a), ("x/b.rs", b)];
        let imports = imports(&sources.map(|(file, text)| (file.into(), text.into())));
        Vec::from_iter(circles(&imports).into_iter().flatten()).join(" ")
    };
    assert_eq!(found("", "// super::A\nconst TEXT: &str = \"\\\" super::A\";"), "");
    assert_eq!(found("", "use crate::x::A;"), "x/a.rs x/b.rs");
    assert_eq!(found("", "use super::{self as x, a};\nfn f(_: a::A) {}"), "x/a.rs x/b.rs");
    assert_eq!(found("fn f(_: A) {}", ""), "x/a.rs x/mod.rs");
}

#[test]
fn the_aligner_knows_nothing_of_markers() {
    for (file, text) in sources().iter().filter(|(file, _)| file.starts_with("mapping/")) {
        // The program's name goes into SAM's header and into messages.
        let text = text.to_lowercase().replace("marker-map", "");
        assert!(!text.contains("marker") && !text.contains("popmap"), "{file}");
    }
}
