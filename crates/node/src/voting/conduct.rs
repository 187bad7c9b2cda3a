//! The ways in which a node departs from any vote-based protocol.

use chainsim_engine::{Rng, Span};
use chainsim_model::Nodes;
use chainsim_settings::{Distribution, Duration, Fraction, Result, Shorthand};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

type Behaviour = Shorthand<Plain, Detailed>;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
enum Plain {
    Honest,
    /// It sends nothing.
    Silent,
    /// Its messages are a second late.
    Slow,
    /// The blocks that it builds are invalid.
    InvalidBlocks,
    /// It shows one face to half of the honest nodes, and another to the rest.
    Equivocate,
    /// It fails from 5 to 20 % of the sync requests that it gets.
    BadSync,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[schemars(inline)]
enum Detailed {
    /// Its messages are late.
    Slow(Slowness),
    Equivocate(Equivocation),
    BadSync(SyncFailures),
    /// It sends its blocks to only some of the others, and answers no request for blocks.
    Withhold(Withholding),
    /// The blocks with which it leads are late.
    SlowLeader(Slowness),
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct Withholding {
    /// The share of the others that get them.
    to: Fraction,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct Slowness {
    /// By how much, drawn for each message.
    by: Distribution<Duration>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(inline)]
struct Equivocation {
    /// Whether all equivocators split the honest nodes alike. By default they do.
    collude: Option<bool>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(inline)]
struct SyncFailures {
    /// The chance that it fails a request, drawn for each node and run.
    chance: Option<Distribution<Fraction>>,
}

/// A behaviour with its defaults filled in.
#[derive(Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Conduct {
    /// It follows the protocol.
    Honest,
    /// It sends nothing.
    Silent,
    /// Each message is late by a draw of this.
    Slow(Distribution<Duration>),
    /// The blocks that it builds are invalid.
    InvalidBlocks,
    /// It runs as two honest *faces*, each of which speaks to half of the others.
    Equivocate {
        /// Whether it splits them as all that collude do.
        colludes: bool,
    },
    /// It fails sync requests with a chance that is drawn from this.
    BadSync(Distribution<Fraction>),
    /// Its broadcasts of kind 0 go to this share of the others, and it serves no blocks.
    Withhold(Fraction),
    /// Each block with which it leads is late by a draw of this.
    SlowLeader(Distribution<Duration>),
}

impl Conduct {
    /// By node: what its `behaviour` says.
    pub fn read(nodes: &mut Nodes) -> Result<Vec<Self>> {
        let behaviours = nodes.read_behaviours_or(Behaviour::Short(Plain::Honest))?;
        Ok(behaviours.into_iter().map(Self::of).collect())
    }

    /// The schema of `nodes`, with these behaviours.
    pub fn nodes_schema(generator: &mut SchemaGenerator) -> Schema {
        Nodes::schema_with::<Behaviour>(generator)
    }

    /// By how much a node's next message is late; none if it is silent.
    #[inline]
    pub fn lag(&self, rng: &mut Rng) -> Option<Span> {
        match self {
            Self::Silent => None,
            Self::Slow(by) => Some(by.sample_span(rng)),
            _ => Some(Span::ZERO),
        }
    }

    /// By how much a block with which the node leads is late.
    pub fn leader_delay(&self, rng: &mut Rng) -> Span {
        if let Self::SlowLeader(by) = self { by.sample_span(rng) } else { Span::ZERO }
    }

    /// Whether the node answers requests for blocks.
    pub fn serves_blocks(&self) -> bool {
        !matches!(self, Self::Withhold(_))
    }

    fn of(behaviour: Behaviour) -> Self {
        let usual_chance = Distribution::uniform(Fraction(0.05), Fraction(0.2));
        match behaviour {
            Shorthand::Short(Plain::Honest) => Self::Honest,
            Shorthand::Short(Plain::Silent) => Self::Silent,
            Shorthand::Short(Plain::Slow) => {
                Self::Slow(Distribution::constant(Duration(Span::SECOND)))
            }
            Shorthand::Short(Plain::InvalidBlocks) => Self::InvalidBlocks,
            Shorthand::Short(Plain::Equivocate) => Self::Equivocate { colludes: true },
            Shorthand::Short(Plain::BadSync) => Self::BadSync(usual_chance),
            Shorthand::Long(Detailed::Slow(Slowness { by })) => Self::Slow(by),
            Shorthand::Long(Detailed::SlowLeader(Slowness { by })) => Self::SlowLeader(by),
            Shorthand::Long(Detailed::Withhold(Withholding { to })) => Self::Withhold(to),
            Shorthand::Long(Detailed::Equivocate(Equivocation { collude })) => {
                Self::Equivocate { colludes: collude.unwrap_or(true) }
            }
            Shorthand::Long(Detailed::BadSync(SyncFailures { chance })) => {
                Self::BadSync(chance.unwrap_or(usual_chance))
            }
        }
    }
}
