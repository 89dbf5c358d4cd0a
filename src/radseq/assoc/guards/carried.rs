//! The guards in a filtered table's first line, since the rows that they were fitted to are gone.

use std::str::FromStr;

use anyhow::{Context, Result, ensure};

use super::members::by_name;
use super::structure::{Covariates, Structure};
use super::thinning::{ALL, Thinning};
use super::{Guards, Members};
use crate::radseq::markers::{FirstLine, Header};

impl Guards {
    /// Lists are in the order of the individuals' names.
    pub fn carry(&self, line: FirstLine, header: &Header) -> FirstLine {
        let Structure { covariates, inflation, .. } = &self.structure;
        let sizes = self
            .sizes
            .iter()
            .flat_map(|sizes| by_name(header).into_iter().map(|column| sizes[column]));
        line.with_list("library_sizes", sizes)
            .with_list("thinning", &self.thinning.kept)
            .with_list("strata", &covariates.strata)
            .with_list("components", covariates.components.iter().flatten())
            .with("inflation", inflation)
            .with("scatter", self.scatter)
    }

    /// As [`carry`](Self::carry) wrote them, but with these `strata` if there are any.
    pub fn carried(
        header: &Header,
        members: Members,
        strata: Vec<u16>,
        min_depth: u32,
    ) -> Result<Self> {
        let kept = lists(header, "thinning", members.len())?.pop();
        let kept = kept
            .filter(|kept| kept.iter().all(|&kept| kept <= ALL))
            .with_context(|| header.misfit("thinning"))?;
        let sizes =
            lists::<u16>(header, "library_sizes", header.individuals.len())?.pop().map(|sorted| {
                let mut sizes = vec![0; sorted.len()];
                by_name(header)
                    .into_iter()
                    .zip(sorted)
                    .for_each(|(column, size)| sizes[column] = size);
                sizes
            });
        let carried_strata = lists(header, "strata", members.len())?.pop().unwrap_or_default();
        let covariates = Covariates {
            strata: if strata.is_empty() { carried_strata } else { strata },
            components: lists(header, "components", members.len())?,
        };
        let mut structure = Structure::new(&members, covariates);
        structure.inflation = header.list("inflation")?.pop().unwrap_or(0).max(100);
        let scatter = header.list("scatter")?.pop().unwrap_or(0);
        Ok(Self::new(members, sizes, Thinning::new(kept, min_depth), structure, scatter))
    }
}

/// The columns whose libraries the tool that filtered the table has left out.
pub fn failed_before(header: &Header) -> Vec<usize> {
    let names = header.setting("failed").unwrap_or_default();
    let names = Vec::from_iter(names.split('\t'));
    by_name(header)
        .into_iter()
        .filter(|&column| names.contains(&&*header.individuals[column]))
        .collect()
}

/// Any number of lists of this `length`, end to end.
fn lists<T: FromStr + Clone>(header: &Header, key: &str, length: usize) -> Result<Vec<Vec<T>>> {
    let values = header.list::<T>(key)?;
    ensure!(values.len().is_multiple_of(length), header.misfit(key));
    Ok(values.chunks(length).map(Vec::from).collect())
}
