//! Holds the README and `docs/` to the programs. Tests run in the root of the repository.
//!
//! A page's `sh` blocks are one script, and a `text` block right after one is what that prints. A
//! block that cannot run here says why on its fence, with a word of [`NOT_RUN`].

mod help;
mod page;

use std::path::Path;

use help::{Help, TOOLS};
use page::{Block, Page};

use crate::shell::Shell;

/// Fences of the blocks that need more than the programs and the examples.
const NOT_RUN: [&str; 5] =
    ["sh benchmark", "sh container", "sh develop", "sh install", "sh workflow"];
/// Fences of the blocks that hold no commands.
const NOT_COMMANDS: [&str; 6] = ["text", "csv", "json", "nextflow", "python", "rust"];

#[test]
fn each_page_runs_and_prints_what_it_shows() {
    let mut compared = 0;
    for page in Page::all() {
        let (shell, name) = (Shell::new(), page.path.display());
        let blocks = page.blocks();
        // The README starts by installing the programs, which are there already.
        let mut script = String::from("export HOME=$PWD\ncargo() { [[ $1 == install ]]; }\n");
        for (number, Block { fence, text, .. }) in blocks.iter().enumerate() {
            match *fence {
                "sh" => script += &format!("{{\n{text}}} >~/{number}.out 2>~/{number}.err\n"),
                _ => assert!(
                    NOT_RUN.contains(fence) || NOT_COMMANDS.contains(fence),
                    "{name}: the fence `{fence}` is not `sh`, or one of {NOT_RUN:?} or {NOT_COMMANDS:?}"
                ),
            }
        }
        let mut copy = shell.command("cp -R \"$0\"/{examples,packaging} .");
        assert!(copy.arg(std::env::current_dir().unwrap()).status().unwrap().success());
        let status = shell.command(&script).status().unwrap();
        assert!(status.success(), "{name} failed:\n{}", shell.text("tail ./*.err"));

        for (number, pair) in blocks.windows(2).enumerate() {
            if (pair[0].fence, pair[1].fence) == ("sh", "text") && pair[1].adjoins_previous {
                let [stdout, stderr] = ["out", "err"].map(|kind| {
                    String::from_utf8(shell.read(&format!("{number}.{kind}"))).unwrap()
                });
                assert_shows(pair[1].text, &stdout, &stderr, &page.path);
                compared += 1;
            }
        }
    }
    assert!(compared > 0);
}

/// A page shows all of stdout, with spaces for tabs, and either all messages or none but warnings.
fn assert_shows(shown: &str, stdout: &str, stderr: &str, page: &Path) {
    let is_message = |line: &&str| TOOLS.iter().any(|tool| line.starts_with(&format!("{tool}: ")));
    let (mut messages, data): (Vec<_>, Vec<_>) = shown.lines().partition(is_message);
    let cells = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ");
    assert_eq!(
        Vec::from_iter(stdout.lines().map(cells)),
        Vec::from_iter(data.into_iter().map(cells)),
        "{page:?}"
    );

    // A summary ends with its back end and time, and the tools of a pipe speak in any order.
    let mut said: Vec<_> = (stderr.lines())
        .filter(|line| !messages.is_empty() || line.contains(": warning: "))
        .map(|line| line.rsplit_once(" [").map_or(line, |(summary, _)| summary))
        .collect();
    said.sort();
    messages.sort();
    assert_eq!(said, messages, "{page:?}");
}

#[test]
fn the_examples_of_help_are_good_usage() {
    let shell = Shell::new();
    for tool in TOOLS {
        let help = Help::of(tool);
        assert!(help.examples().count() > 0, "{tool} has no examples");
        for example in help.examples() {
            // Their files are missing, which is status 1.
            let script = format!("set +e\n{example}\necho ${{PIPESTATUS[*]}} >statuses");
            let (_, messages) = shell.run(&script);
            let statuses = shell.text("cat statuses");
            assert!(
                !statuses.split_whitespace().any(|status| status == "2"),
                "{example}: {messages}"
            );
        }
    }
}

#[test]
fn each_flag_is_on_its_tools_page_or_in_a_section_that_it_links_to() {
    let helps = TOOLS.map(Help::of);
    let running = Page::read("docs/running.md".into());
    let mut missing = Vec::new();
    for (tool, help) in TOOLS.iter().zip(&helps) {
        let page = Page::of_tool(tool);
        let linked = page.links().filter_map(|(path, anchor)| Page::read(path).section(anchor?));
        let text = page.text.clone() + &String::from_iter(linked);
        for flag in help.flags().filter(|flag| !flag.is("--help") && !flag.is("--version")) {
            let is_shared = helps.iter().all(|other| flag.names.iter().all(|name| other.has(name)));
            let text = if is_shared { &running.text } else { &text };
            if !help::flags_in(text).any(|name| flag.is(name)) {
                missing.push(format!("{tool} {}", flag.names.join(", ")));
            }
        }
    }
    assert!(missing.is_empty(), "not in the manual: {missing:#?}");
}

#[test]
fn each_flag_that_a_page_gives_a_tool_exists() {
    let helps = TOOLS.map(Help::of);
    let mut unknown = Vec::new();
    for page in Page::all() {
        for command in page.code_spans().flat_map(|span| span.split('|').map(str::trim)) {
            // On a tool's page, a lone flag is that tool's.
            let tool = match command.starts_with('-') {
                true => page.path.file_stem().and_then(|stem| stem.to_str()),
                false => command.split_whitespace().next(),
            };
            if let Some(index) = TOOLS.iter().position(|&known| Some(known) == tool)
                && !help::flags_in(command).all(|name| helps[index].has(name))
            {
                unknown.push(format!("{}: {command}", page.path.display()));
            }
        }
    }
    assert!(unknown.is_empty(), "not in --help: {unknown:#?}");
}

#[test]
fn tables_of_flags_have_the_defaults_of_help() {
    let mut compared = 0;
    for tool in TOOLS {
        let (help, page) = (Help::of(tool), Page::of_tool(tool));
        let tables =
            page.text.split("\n\n").filter(|table| table.starts_with("| Flag | Default |"));
        for row in tables.flat_map(|table| table.lines().skip(2)) {
            let name = help::flags_in(row).next().expect("a flag");
            let shown = help::first_word(row.split(" |").nth(1).expect("a default"));
            // Subcommands may give one flag different defaults.
            let defaults: Vec<_> =
                help.flags().filter(|flag| flag.is(name)).filter_map(|flag| flag.default).collect();
            assert!(
                defaults.is_empty() || defaults.contains(&shown),
                "{tool}: {row}: {defaults:?}"
            );
            compared += usize::from(!defaults.is_empty());
        }
    }
    assert!(compared > 0);
}

#[test]
fn links_resolve_and_the_readme_leads_to_every_page() {
    let pages = Page::all();
    let mut broken = Vec::new();
    for page in &pages {
        for (path, anchor) in page.links() {
            let has = |anchor| Page::read(path.clone()).section(anchor).is_some();
            if !path.exists() || !anchor.is_none_or(has) {
                broken.push(format!("{:?} to {path:?} {anchor:?}", page.path));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");

    let listed: Vec<_> = Page::read("README.md".into()).links().map(|(path, _)| path).collect();
    for page in pages.iter().filter(|page| page.path.starts_with("docs")) {
        assert!(listed.contains(&page.path), "the README has no link to {:?}", page.path);
    }
}
