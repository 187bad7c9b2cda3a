//! Scenarios that ship with the program.

use chainsim_settings::{same_key, unknown};

use crate::Error;

/// A commented scenario that needs no other file.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Preset {
    /// The name that stands for it in place of a path.
    pub name: &'static str,
    /// Its YAML.
    pub text: &'static str,
}

macro_rules! presets {
    ($($name:literal),* $(,)?) => {
        &[$(Preset { name: $name, text: include_str!(concat!("../presets/", $name, ".yaml")) }),*]
    };
}

/// Every preset.
pub const PRESETS: &[Preset] = presets![
    "compare",
    "bitcoin",
    "bitcoin-fees",
    "bitcoin-gossip",
    "ethereum",
    "ethereum-leak",
    "ethereum-attack",
    "ethereum-blobs",
    "fee-shock",
    "ethereum-pow",
    "litecoin",
    "dogecoin",
    "stake",
    "mining-pools",
    "selfish-mining",
    "optimal-mining",
    "mining-strategies",
    "double-spend",
    "rare-double-spend",
    "coin-hopping",
    "time-warp",
    "bee-intervals",
    "bee-difficulty",
    "bee-mean-interval",
    "bee-fork",
    "pbft",
    "bigfoot",
    "tendermint",
    "hotstuff",
    "simplex",
    "bft-faults",
    "bft-switching",
    "bft-locks",
    "symbchainsim",
    "mysticeti",
    "dag-designs",
    "dag-attacks",
    "latency-throughput",
    "praos",
    "leios",
    "leios-linear",
    "leios-short",
    "leios-full",
    "leios-full-references",
    "leios-stracciatella",
    "leios-late-eb",
    "leios-late-tx",
    "leios-partition",
];

impl Preset {
    /// The preset of that name.
    pub fn find(name: &str) -> Result<Self, Error> {
        let found = PRESETS.iter().find(|preset| same_key(preset.name, name)).copied();
        found.ok_or_else(|| Error::input(unknown("preset", name, PRESETS.iter().map(|p| p.name))))
    }

    /// What it is, in one line.
    pub fn about(&self) -> &'static str {
        let purpose = self.text.lines().find_map(|line| line.strip_prefix("  purpose: "));
        purpose.unwrap_or("").trim_matches('"')
    }
}
