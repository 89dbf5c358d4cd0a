//! Man pages and shell completions, made from a program's own flags.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Command;
use clap_complete::{Shell, generate};

/// The folder, if the whole command line is `--write-manual FOLDER`. clap is not asked, because it
/// would want the program's required arguments too.
pub fn requested_folder() -> Option<PathBuf> {
    match &Vec::from_iter(env::args_os())[..] {
        [_, flag, folder] if flag == "--write-manual" => Some(folder.into()),
        _ => None,
    }
}

/// Writes each file where its reader looks for it below a folder such as `/usr/local/share`.
pub fn write(command: Command, share: &Path) -> Result<()> {
    write_files(command, share).with_context(|| format!("cannot write in {}", share.display()))
}

fn write_files(mut command: Command, share: &Path) -> Result<()> {
    let folder = |name: &str| fs::create_dir_all(share.join(name)).map(|()| share.join(name));
    clap_mangen::generate_to(command.clone(), folder("man/man1")?)?;
    let name = command.get_name().to_owned();
    for (shell, path) in [
        (Shell::Bash, folder("bash-completion/completions")?.join(&name)),
        (Shell::Fish, folder("fish/vendor_completions.d")?.join(format!("{name}.fish"))),
        (Shell::Zsh, folder("zsh/site-functions")?.join(format!("_{name}"))),
    ] {
        // `generate` panics if a write fails, so it gets memory to write to.
        let mut script = Vec::new();
        generate(shell, &mut command, &name, &mut script);
        // For bash it spells a dash in the name in two ways, so no subcommand would complete.
        let (wrong, right) = (name.replace('-', "__subcmd__"), name.replace('-', "__"));
        fs::write(path, String::from_utf8(script)?.replace(&wrong, &right))?;
    }
    Ok(())
}
