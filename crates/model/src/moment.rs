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
