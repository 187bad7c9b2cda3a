//! Points and stretches of a run, by time or by height.

use chainsim_settings::{Duration, Shorthand};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A time such as `30d`, or a height such as `{height: 4032}` or `{blocks: 144}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Serialize, Deserialize, JsonSchema)]
#[serde(from = "Written", into = "Written")]
pub(crate) enum Moment {
    Time(Duration),
    Height(u64),
}

type Written = Shorthand<Duration, Keyed>;

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub(crate) enum Keyed {
    Time(Duration),
    Height(u64),
    Blocks(u64),
}

impl From<Written> for Moment {
    fn from(written: Written) -> Self {
        match written {
            Shorthand::Short(time) | Shorthand::Long(Keyed::Time(time)) => Self::Time(time),
            Shorthand::Long(Keyed::Height(height) | Keyed::Blocks(height)) => Self::Height(height),
        }
    }
}

impl From<Moment> for Written {
    fn from(moment: Moment) -> Self {
        match moment {
            Moment::Time(time) => Self::Short(time),
            Moment::Height(height) => Self::Long(Keyed::Height(height)),
        }
    }
}

impl Moment {
    /// Nanoseconds or blocks.
    pub(crate) fn ticks(self) -> u64 {
        match self {
            Self::Time(time) => time.0.nanos(),
            Self::Height(height) => height,
        }
    }

    pub(crate) fn is_time(self) -> bool {
        matches!(self, Self::Time(_))
    }
}

/// A moment, or a round such as `{height: 5, round: 1}`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Trigger(Shorthand<Duration, TriggerKeys>);

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct TriggerKeys {
    time: Option<Duration>,
    height: Option<u64>,
    blocks: Option<u64>,
    /// The round that has started at that height or, with none, at any.
    round: Option<u32>,
}

impl Trigger {
    /// A round at any height has height 0.
    pub(crate) fn split(self) -> Result<(Moment, Option<u32>), &'static str> {
        let TriggerKeys { time, height, blocks, round } = match self.0 {
            Shorthand::Short(time) => return Ok((Moment::Time(time), None)),
            Shorthand::Long(keys) => keys,
        };
        match (time, height, blocks, round) {
            (Some(time), None, None, None) => Ok((Moment::Time(time), None)),
            (None, Some(height), None, _) | (None, None, Some(height), _) => {
                Ok((Moment::Height(height), round))
            }
            (None, None, None, Some(_)) => Ok((Moment::Height(0), round)),
            _ => Err("give a time, a height, a round, or a height and a round"),
        }
    }
}
