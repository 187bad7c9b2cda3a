//! How long a message takes between two nodes.

use std::sync::Arc;

use chainsim_engine::{NodeId, Rng, Span};
use chainsim_model::Roster;
use chainsim_settings::{Distribution, Duration, Result, Value};
use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::{Value as Json, json};

use crate::matrix::{Matrix, MatrixSettings};

/// The latency of links whose ends have none of their own.
#[derive(Clone)]
pub(crate) enum Latency {
    Drawn(Distribution<Duration>),
    Matrix(Arc<Matrix>),
}

impl Latency {
    /// Also returns the setting with its defaults filled in.
    pub(crate) fn read(value: &Value, roster: &Roster) -> Result<(Self, Json)> {
        let Some(matrix) = value.get("matrix") else {
            let distribution: Distribution<Duration> = value.parse()?;
            return Ok((Self::Drawn(distribution), json!(distribution)));
        };
        value.expect_keys(&["matrix"])?;
        let settings: MatrixSettings = value.parse_at("matrix")?;
        if let Err(cause) =
            format!("1{}", settings.unit.as_deref().unwrap_or("s")).parse::<Duration>()
        {
            return Err(value.error_at("matrix.unit", cause));
        }
        let read = Matrix::read(&settings, roster).map_err(|error| error.or_at(matrix.place()))?;
        Ok((Self::Matrix(Arc::new(read)), json!({"matrix": settings})))
    }

    pub(crate) fn least(&self) -> Span {
        match self {
            Self::Drawn(law) => law.least(),
            Self::Matrix(matrix) => matrix.least(),
        }
    }

    pub(crate) fn schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "One way: a time, a distribution or a matrix. A graph draws it once for each link.",
            "anyOf": [
                generator.subschema_for::<Distribution<Duration>>(),
                {
                    "type": "object",
                    "properties": {"matrix": generator.subschema_for::<MatrixSettings>()},
                    "required": ["matrix"],
                    "additionalProperties": false,
                },
            ],
        })
    }
}

/// The latency of every link.
#[derive(Clone)]
pub(crate) struct Latencies {
    pub(crate) usual: Latency,
    /// By node; empty while no node has its own.
    own: Vec<Option<Distribution<Duration>>>,
}

impl Latencies {
    pub(crate) fn new(usual: Latency) -> Self {
        Self { usual, own: Vec::new() }
    }

    pub(crate) fn set_own(&mut self, node: NodeId, latency: Option<Distribution<Duration>>) {
        self.own.resize(self.own.len().max(node.index() + 1), None);
        self.own[node.index()] = latency;
        while self.own.pop_if(|own| own.is_none()).is_some() {}
    }

    /// Whether either node has a latency of its own.
    #[inline]
    pub(crate) fn has_own(&self, one: NodeId, other: NodeId) -> bool {
        [one, other].iter().any(|node| self.own.get(node.index()).is_some_and(Option::is_some))
    }

    /// No message is quicker.
    pub(crate) fn least(&self) -> Span {
        self.own.iter().flatten().map(Distribution::least).fold(self.usual.least(), Span::min)
    }

    /// How many nodes have a latency of their own.
    pub(crate) fn own_count(&self) -> usize {
        self.own.iter().flatten().count()
    }

    /// The law of the latency, if all links have the same.
    #[inline]
    pub(crate) fn common_law(&self) -> Option<Distribution<Duration>> {
        match self.usual {
            Latency::Drawn(law) if self.own.is_empty() => Some(law),
            _ => None,
        }
    }

    /// The latency, if it is the same for every message.
    #[inline]
    pub(crate) fn constant(&self) -> Option<Span> {
        match &self.usual {
            Latency::Drawn(drawn) if self.own.is_empty() => drawn.as_constant().map(|time| time.0),
            _ => None,
        }
    }

    /// Whether the usual latency is drawn for each message, so that copies seldom arrive together.
    #[inline]
    pub(crate) fn are_drawn(&self) -> bool {
        match &self.usual {
            Latency::Drawn(drawn) => drawn.as_constant().is_none(),
            Latency::Matrix(matrix) => matrix.has_noise(),
        }
    }

    /// Where both ends have their own latency, that with the greater mean holds.
    #[inline]
    pub(crate) fn sample(&self, from: NodeId, to: NodeId, rng: &mut Rng) -> Span {
        let own = |node: NodeId| self.own.get(node.index()).and_then(Option::as_ref);
        match (own(from), own(to), &self.usual) {
            (Some(sender), Some(receiver), _) if receiver.mean() > sender.mean() => {
                receiver.sample_span(rng)
            }
            (Some(drawn), _, _) | (_, Some(drawn), _) | (_, _, Latency::Drawn(drawn)) => {
                drawn.sample_span(rng)
            }
            (_, _, Latency::Matrix(matrix)) => matrix.sample(from, to, rng),
        }
    }
}
