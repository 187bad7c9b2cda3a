//! `chainsim conditions`: a scenario file in SymBChainSim's form.

use std::num::NonZero;

use chainsim::Error;
use chainsim::settings::{self, Duration};
use clap::Args;

use crate::saving::Destination;

/// More would make a file too large to read back.
const MAX_DURATION: Duration = Duration::from_secs(4 * 3_600);

#[derive(Args)]
pub(crate) struct ConditionsArguments {
    /// How many nodes
    #[arg(long, value_name = "N", default_value = "8")]
    nodes: NonZero<u16>,
    /// How long the run is
    #[arg(long, value_name = "TIME", default_value = "20min")]
    duration: Duration,
    /// The random seed
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    destination: Destination,
}

impl ConditionsArguments {
    pub(crate) fn execute(&self) -> Result<(), Error> {
        if !(Duration::from_secs(1)..=MAX_DURATION).contains(&self.duration) {
            return Err(settings::Error::new(format!(
                "--duration must be from 1s to {MAX_DURATION}"
            ))
            .into());
        }
        let conditions =
            chainsim::generate_conditions(self.nodes.into(), self.duration.0, self.seed);
        self.destination.write(|out| writeln!(out, "{conditions}"))
    }
}
