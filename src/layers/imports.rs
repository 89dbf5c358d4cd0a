//! Which files each source file takes names from, once re-exports are followed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::read_to_string;

use walkdir::WalkDir;

/// The segments of a path, such as `["io", "tables"]`.
type Path = Vec<String>;

/// For each file below `src/`, the others that it imports from.
pub type Imports = BTreeMap<String, BTreeSet<String>>;

struct Module {
    file: String,
    /// Each name that a `use` binds, or `*`, and its path as written.
    bindings: Vec<(String, Path)>,
    /// The paths that its code needs, as written.
    needs: Vec<Path>,
}

/// The name and the text of each file of the library.
pub fn sources() -> Vec<(String, String)> {
    let entries = WalkDir::new("src").into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file()).map(|entry| {
        let name = entry.path().strip_prefix("src").unwrap().to_str().unwrap().to_owned();
        (name, read_to_string(entry.path()).unwrap())
    });
    files.collect()
}

/// Tests may import anything, and are left out.
pub fn imports(sources: &[(String, String)]) -> Imports {
    let sources = sources.iter().filter(|(file, _)| !file.ends_with("tests.rs"));
    let modules = BTreeMap::from_iter(sources.map(|(file, text)| {
        let path = file.trim_end_matches(".rs").split('/');
        let path = path.filter(|part| !["mod", "lib"].contains(part)).map(String::from);
        (Path::from_iter(path), Module::new(file, text))
    }));
    let of_module = |(own, module): (&Path, &Module)| {
        let homes = module.needs.iter().filter_map(|path| home(&modules, own, path));
        let others = homes.filter(|home| home != own).map(|home| modules[&home].file.clone());
        (module.file.clone(), others.collect())
    };
    modules.iter().map(of_module).collect()
}

/// The module that defines what `path` names in the module `from`. A module itself has none.
fn home(modules: &BTreeMap<Path, Module>, from: &Path, path: &[String]) -> Option<Path> {
    let (first, rest) = path.split_first()?;
    let child = [from, &path[..1]].concat();
    let bindings = &modules[from].bindings;
    let bound = bindings.iter().find(|(name, target)| name == first && target[0] != *first);
    match (first.as_str(), bound) {
        ("crate", _) => home(modules, &Path::new(), rest),
        ("super", _) => home(modules, &from[..from.len().saturating_sub(1)].to_vec(), rest),
        ("self", _) => home(modules, from, rest),
        // A function may have the name of its module.
        _ if modules.contains_key(&child) && !rest.is_empty() => home(modules, &child, rest),
        (_, Some((_, target))) => home(modules, from, &[target, rest].concat()),
        (_, None) => (!modules.contains_key(&child)).then(|| from.clone()),
    }
}

impl Module {
    fn new(file: &str, text: &str) -> Self {
        let (mut bindings, mut needs) = (Vec::new(), Vec::new());
        let code = text.split("mod tests {\n").next().unwrap();
        // In a module within a file, which rustfmt indents, `super` is that file.
        let (mut is_inner, mut outer) = (false, String::new());
        for line in code.lines() {
            is_inner = line.contains("mod ") && line.ends_with('{') || is_inner && line != "}";
            outer += &if is_inner { line.replace("super::", "inner::") } else { line.into() };
            outer.push('\n');
        }
        let tokens = tokens(&outer);
        let mut rest = &tokens[..];
        while let [first, after @ ..] = rest {
            rest = match first.as_str() {
                "use" if after[0] != "<" => read_use(after, Path::new(), &mut bindings),
                "mod" | "." | "fn" => after.get(1..).unwrap_or_default(),
                _ => {
                    let length = 1 + 2 * after.chunks(2).take_while(|pair| pair[0] == "::").count();
                    needs.push(rest[..length].iter().step_by(2).cloned().collect());
                    &rest[length..]
                }
            };
        }
        // What a `mod.rs` only passes on is no need of its own. Elsewhere, a trait is never named again.
        if !file.ends_with("mod.rs") && file != "lib.rs" {
            needs.extend(bindings.iter().map(|(_, path)| path.clone()));
        }
        Self { file: file.into(), bindings, needs }
    }
}

/// Reads one tree of a `use`, and returns what follows it.
fn read_use<'a>(
    tokens: &'a [String],
    mut path: Path,
    bindings: &mut Vec<(String, Path)>,
) -> &'a [String] {
    let [first, rest @ ..] = tokens else { return tokens };
    if first == "{" {
        let mut rest = rest;
        while rest[0] != "}" {
            rest = read_use(rest, path.clone(), bindings);
            rest = &rest[usize::from(rest[0] == ",")..];
        }
        return &rest[1..];
    }
    path.extend((first != "self" || path.is_empty()).then(|| first.clone()));
    let (name, rest) = match rest[0].as_str() {
        "::" => return read_use(&rest[1..], path, bindings),
        "as" => (rest[1].clone(), &rest[2..]),
        _ => (path[path.len() - 1].clone(), rest),
    };
    bindings.push((name, path));
    rest
}

/// Words, `::` and single marks. Comments and strings are left out.
fn tokens(text: &str) -> Vec<String> {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    while let Some(first) = rest.chars().next() {
        let mut is_escaped = false;
        let mut ends_string = |c| {
            let ends = c == '"' && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            ends
        };
        let (length, is_code) = match first {
            '/' if rest.starts_with("//") => (rest.find('\n').unwrap_or(rest.len()), false),
            '\'' if rest.starts_with("'\"'") => (3, false),
            '"' => (rest[1..].find(&mut ends_string).map_or(rest.len(), |end| end + 2), false),
            ':' if rest.starts_with("::") => (2, true),
            _ if is_in_word(first) => (rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()), true),
            _ => (first.len_utf8(), true),
        };
        tokens.extend(is_code.then(|| rest[..length].to_owned()));
        rest = rest[length..].trim_start();
    }
    tokens
}

/// Each largest set of files that all import from each other, directly or through others.
pub fn circles(imports: &Imports) -> BTreeSet<Vec<&str>> {
    let reached_from = |start: &String| {
        let (mut reached, mut next) = (BTreeSet::new(), Vec::from_iter(&imports[start]));
        while let Some(file) = next.pop() {
            if reached.insert(file.as_str()) {
                next.extend(&imports[file]);
            }
        }
        reached
    };
    let reach = BTreeMap::from_iter(imports.keys().map(|file| (file.as_str(), reached_from(file))));
    let circle_of = |(file, reached): (&&str, &BTreeSet<_>)| {
        Vec::from_iter(reached.iter().copied().filter(|other| reach[other].contains(file)))
    };
    reach.iter().map(circle_of).filter(|circle| !circle.is_empty()).collect()
}
