//! The Bayesian model, and its likelihoods as tables of logarithms.

use std::fmt;

use anyhow::{Result, ensure};

use super::Cell;
use crate::UsageError;
use crate::io::number::General;
use crate::radseq::markers::FirstLine;

/// What is believed of a frequency.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Prior {
    /// That it has this value.
    Fixed(f64),
    /// That it has a Beta distribution with these shapes.
    Beta(f64, f64),
}

/// The priors of the Bayes factor and of the posterior.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// That a marker is linked to a group.
    pub prior_probability: f64,
    /// That a linked marker belongs to the first group.
    pub group1_linked_weight: f64,
    /// The share of individuals that agree with a linked marker.
    pub linked: Prior,
    /// The frequency of a marker that is not linked.
    pub null: Prior,
    /// For the Bayes factor: a marker's frequency in each group.
    pub separate: [Prior; 2],
    /// For the Bayes factor: its frequency if the groups share one.
    pub shared: Prior,
}

const UNIFORM: Prior = Prior::Beta(1.0, 1.0);

impl Default for Model {
    /// rsx's, but for the null. Its fixed 0.5 fits neither rare nor universal markers, and so calls
    /// them linked when the groups differ in size.
    fn default() -> Self {
        Self {
            prior_probability: 0.01,
            group1_linked_weight: 0.5,
            linked: Prior::Fixed(0.9),
            null: UNIFORM,
            separate: [UNIFORM; 2],
            shared: UNIFORM,
        }
    }
}

impl Model {
    fn named_priors(&self) -> [(&'static str, Prior); 7] {
        [
            ("prior_probability", Prior::Fixed(self.prior_probability)),
            ("group1_linked_weight", Prior::Fixed(self.group1_linked_weight)),
            ("linked", self.linked),
            ("null", self.null),
            ("bf_group1", self.separate[0]),
            ("bf_group2", self.separate[1]),
            ("bf_null", self.shared),
        ]
    }

    fn validate(&self) -> Result<()> {
        for (name, prior) in self.named_priors() {
            match prior {
                Prior::Fixed(p) => ensure!(
                    p > 0.0 && p < 1.0,
                    "{name} is {p}, but has to lie strictly between 0 and 1"
                ),
                Prior::Beta(a, b) => ensure!(
                    a > 0.0 && b > 0.0 && (a + b).is_finite(),
                    "{name} is {prior}, but shapes have to be finite and above 0"
                ),
            }
        }
        Ok(())
    }

    pub(super) fn record(&self, line: FirstLine) -> FirstLine {
        self.named_priors().iter().fold(line, |line, (name, prior)| line.with(name, prior))
    }
}

impl Prior {
    /// For each x up to n, ln of the probability of one given sequence of x successes in n trials.
    fn ln_likelihoods(self, n: u32) -> Vec<f64> {
        let n = n as usize;
        match self {
            Self::Fixed(p) => (0..=n)
                .map(|x| x as f64 * libm::log(p) + (n - x) as f64 * libm::log1p(-p))
                .collect(),
            Self::Beta(a, b) => {
                let [successes, failures, trials] =
                    [a, b, a + b].map(|shape| ln_rising_factorials(shape, n));
                (0..=n).map(|x| successes[x] + failures[n - x] - trials[n]).collect()
            }
        }
    }
}

/// ln of x (x + 1) ... (x + i - 1), for each i up to n. A difference of log-gammas would lose all
/// its digits for a large x.
pub(super) fn ln_rising_factorials(x: f64, n: usize) -> Vec<f64> {
    let (mut sum, mut lost) = (0.0, 0.0);
    let partial_sums = (0..n).map(|i| {
        // Kahan's summation.
        let term = libm::log(x + i as f64) - lost;
        (sum, lost) = (sum + term, ((sum + term) - sum) - term);
        sum
    });
    std::iter::once(0.0).chain(partial_sums).collect()
}

impl fmt::Display for Prior {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Fixed(p) => General(p).fmt(formatter),
            Self::Beta(a, b) => write!(formatter, "beta({},{})", General(a), General(b)),
        }
    }
}

/// Every logarithm that a model needs for two groups. Both back ends only add these up.
pub(super) struct Likelihoods {
    /// By a, and by b.
    pub separate: [Vec<f64>; 2],
    /// By a + b.
    pub shared: Vec<f64>,
    /// By a + n2 - b, with both directions and the prior odds.
    pub linked: Vec<f64>,
    /// By a + b.
    pub null: Vec<f64>,
}

impl Likelihoods {
    pub fn new(model: &Model, [n1, n2]: [u32; 2]) -> Result<Self> {
        model.validate().map_err(|error| UsageError(error.to_string()))?;
        let (prior, weight) = (model.prior_probability, model.group1_linked_weight);
        let one_way = model.linked.ln_likelihoods(n1 + n2);
        let either_way = one_way.iter().zip(one_way.iter().rev()).map(|(first, second)| {
            libm::log(prior / (1.0 - prior))
                + ln_sum(libm::log(weight) + first, libm::log1p(-weight) + second)
        });
        Ok(Self {
            separate: [model.separate[0].ln_likelihoods(n1), model.separate[1].ln_likelihoods(n2)],
            shared: model.shared.ln_likelihoods(n1 + n2),
            linked: either_way.collect(),
            null: model.null.ln_likelihoods(n1 + n2),
        })
    }

    pub fn ln_bayes_factor(&self, Cell { a, b }: Cell) -> f64 {
        self.separate[0][a as usize] + self.separate[1][b as usize] - self.shared[(a + b) as usize]
    }

    pub fn log_odds(&self, Cell { a, b }: Cell) -> f64 {
        let n2 = self.separate[1].len() - 1;
        self.linked[a as usize + n2 - b as usize] - self.null[(a + b) as usize]
    }
}

/// ln(e^x + e^y).
pub(super) fn ln_sum(x: f64, y: f64) -> f64 {
    x.max(y) + libm::log1p(libm::exp(-(x - y).abs()))
}

/// The kind of a [`Prior`].
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
#[allow(missing_docs, reason = "they would fill --help")]
pub enum Family {
    Fixed,
    Beta,
}

/// A [`Model`] as rsx's flags.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Bayesian model")]
pub struct ModelOptions {
    /// That a marker is linked to a group [default: 0.01]
    #[arg(long, value_name = "P")]
    pub prior_probability: Option<f64>,
    /// That a linked marker belongs to the first group [default: 0.5]
    #[arg(long, value_name = "P")]
    pub group1_linked_weight: Option<f64>,
    /// Prior of the share of individuals that agree with a linked marker [default: fixed]
    #[arg(long, value_name = "FAMILY")]
    pub posterior_linked_family: Option<Family>,
    /// Its fixed value [default: 0.9]
    #[arg(long, visible_alias = "posterior-linked-probability", value_name = "P")]
    pub linked_probability: Option<f64>,
    /// Its first Beta shape [default: 1]
    #[arg(long, value_name = "X")]
    pub posterior_linked_alpha: Option<f64>,
    /// Its second Beta shape [default: 1]
    #[arg(long, value_name = "X")]
    pub posterior_linked_beta: Option<f64>,
    /// Prior of an unlinked marker's frequency; rsx's is fixed [default: beta]
    #[arg(long, value_name = "FAMILY")]
    pub posterior_null_family: Option<Family>,
    /// Its fixed value [default: 0.5]
    #[arg(long, visible_alias = "posterior-null-probability", value_name = "P")]
    pub null_prevalence: Option<f64>,
    /// Its first Beta shape [default: 1]
    #[arg(long, value_name = "X")]
    pub posterior_null_alpha: Option<f64>,
    /// Its second Beta shape [default: 1]
    #[arg(long, value_name = "X")]
    pub posterior_null_beta: Option<f64>,
    /// Bayes factor: first shape of the frequency in the first group [default: 1]
    #[arg(long, value_name = "X")]
    pub bf_group1_alpha: Option<f64>,
    /// Its second shape [default: 1]
    #[arg(long, value_name = "X")]
    pub bf_group1_beta: Option<f64>,
    /// Bayes factor: first shape of the frequency in the second group [default: 1]
    #[arg(long, value_name = "X")]
    pub bf_group2_alpha: Option<f64>,
    /// Its second shape [default: 1]
    #[arg(long, value_name = "X")]
    pub bf_group2_beta: Option<f64>,
    /// Bayes factor: first shape of a frequency that both share [default: 1]
    #[arg(long, value_name = "X")]
    pub bf_null_alpha: Option<f64>,
    /// Its second shape [default: 1]
    #[arg(long, value_name = "X")]
    pub bf_null_beta: Option<f64>,
}

impl ModelOptions {
    /// The checked model. Giving a prior's value, or a shape, chooses its family.
    pub fn model(&self) -> Result<Model, UsageError> {
        let default = Model::default();
        let linked = [self.posterior_linked_alpha, self.posterior_linked_beta];
        let linked = (self.posterior_linked_family, self.linked_probability, linked);
        let null = [self.posterior_null_alpha, self.posterior_null_beta];
        let null = (self.posterior_null_family, self.null_prevalence, null);
        let model = Model {
            prior_probability: self.prior_probability.unwrap_or(default.prior_probability),
            group1_linked_weight: self.group1_linked_weight.unwrap_or(default.group1_linked_weight),
            linked: chosen("linked", linked, 0.9)?.unwrap_or(default.linked),
            null: chosen("null", null, 0.5)?.unwrap_or(default.null),
            separate: [
                beta([self.bf_group1_alpha, self.bf_group1_beta]),
                beta([self.bf_group2_alpha, self.bf_group2_beta]),
            ],
            shared: beta([self.bf_null_alpha, self.bf_null_beta]),
        };
        model.validate().map_err(|error| UsageError(error.to_string()))?;
        Ok(model)
    }
}

/// The prior that some flags choose, if they choose one.
fn chosen(
    name: &str,
    (family, value, shapes): (Option<Family>, Option<f64>, [Option<f64>; 2]),
    usual_value: f64,
) -> Result<Option<Prior>, UsageError> {
    let is_fixed = family == Some(Family::Fixed) || value.is_some();
    let is_beta = family == Some(Family::Beta) || shapes != [None; 2];
    match (is_fixed, is_beta) {
        (true, true) => {
            Err(UsageError(format!("the flags make the {name} prior both fixed and Beta")))
        }
        (true, false) => Ok(Some(Prior::Fixed(value.unwrap_or(usual_value)))),
        (false, _) => Ok(is_beta.then(|| beta(shapes))),
    }
}

fn beta([a, b]: [Option<f64>; 2]) -> Prior {
    Prior::Beta(a.unwrap_or(1.0), b.unwrap_or(1.0))
}
