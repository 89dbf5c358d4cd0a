#!/usr/bin/env bash
# Installs outside the checkout with the commands that docs/install.md shows, and runs the main jobs
# with the result. PREFIX is what the release archive is made from; further arguments go to
# `cargo install`. All but the archive's programs are built from the last commit.
#
#   packaging/check-install.sh PREFIX [--debug]
set -Eeuo pipefail
trap 'echo "$0: line $LINENO failed" >&2' ERR

prefix=$(realpath "${1:?usage: $0 PREFIX [CARGO_ARGUMENT...]}")
shift
repository=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
# The two builds share their dependencies. In the checkout's target folder, cargo would take the checkout's
# library for the one being installed.
export CARGO_TARGET_DIR=$scratch/target

# Runs the page's command that starts with these words, with any further arguments.
as_shown() {
    local command
    command=$(grep -oP "(^|\`)\K\Q$1\E[^\`]*" "$repository/docs/install.md")
    shift
    eval "${command/URL/file://\$scratch/clone}" '"$@"'
}

run_jobs() {
    local root=$1 examples=$2
    diff <(ls "$root/bin") <(basename -s .rs "$repository"/src/bin/*.rs)
    PATH=$root/bin:$PATH "$repository/packaging/main-jobs.sh" "$examples"
}

git clone --quiet "$repository" clone
as_shown 'cargo install --locked --git' --quiet --root from-git "$@"
run_jobs "$scratch/from-git" clone/examples

cargo package --quiet --locked --no-verify --manifest-path clone/Cargo.toml --target-dir packed
mv packed/package/seqsluice-*.crate .
as_shown 'tar xf seqsluice' --quiet --root from-crate "$@"
run_jobs "$scratch/from-crate" seqsluice-*/examples

"$repository/packaging/release.sh" dist "$prefix"
(cd dist && sha256sum --check seqsluice-*.sha256)
HOME=$scratch as_shown 'mkdir -p ~/.local'
run_jobs "$scratch/.local" .local/share/doc/seqsluice/examples
cd .local/share
for program in ../bin/*; do
    name=$(basename "$program")
    for file in "man/man1/$name.1" "bash-completion/completions/$name" "zsh/site-functions/_$name" \
        "fish/vendor_completions.d/$name.fish"; do
        grep -q backend "$file"
    done
done
grep -q 'min\\-depth' man/man1/marker-table-build.1
# What bash offers for `marker-table distrib --pl<TAB>`.
bash -c 'source bash-completion/completions/marker-table
    COMP_WORDS=(marker-table distrib --pl) COMP_CWORD=2
    $(complete -p marker-table | grep -oP "(?<=-F )\S+") marker-table --pl distrib
    [[ ${COMPREPLY[*]} == --plot ]]'
echo "Each installation runs the main jobs."
