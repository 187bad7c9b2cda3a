//! Latency from a table of cities, among which the nodes are drawn.

use chainsim_engine::Span;
use chainsim_model::Name;
use chainsim_settings::{Amount, Duration, InputFile, Result, same_key, unknown};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::latency_table::{LatencyTable, Shape};

const MILES_IN_A_KM: f64 = 0.621_371;
/// The round trip in milliseconds, as Goonatilake and Bachnak (2012) fitted it to distance.
const MILLIS_A_MILE: f64 = 0.022;
const BASE_MILLIS: f64 = 4.862;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum CityModel {
    /// The table's latencies, in milliseconds.
    #[default]
    Measured,
    /// From the table's distances, in kilometres.
    Distance,
    /// `same-city` for every pair.
    Local,
    /// None at all.
    Off,
}

/// A table of cities: a row sends, a column receives.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct CitySettings {
    /// With a column `quantity`, it holds rows of both `latency_ms` and `distance_km`.
    file: InputFile,
    /// Where latencies come from.
    #[serde(default)]
    model: CityModel,
    /// The latency within a city.
    #[serde(default = "same_city")]
    same_city: Duration,
    /// Whether it holds round trips, which are halved.
    round_trip: Option<bool>,
}

fn same_city() -> Duration {
    Duration(Span::from_millis(5))
}

pub(super) struct Cities {
    pub(super) names: Vec<Name>,
    pub(super) latencies: Vec<Vec<Span>>,
}

impl Cities {
    pub(super) fn read(settings: &CitySettings) -> Result<Self> {
        let quantity =
            if settings.model == CityModel::Distance { "distance_km" } else { "latency_ms" };
        let shape =
            Shape { is_name: &|_| false, unnamed: &[], part: Some(("quantity", Some(quantity))) };
        let table = LatencyTable::read(&settings.file.0, &shape)?;
        table.receivers.iter().try_for_each(|city| table.labels_of(&city.name).map(drop))?;
        // Nodes draw their cities by number, which must not depend on the order of the columns.
        let cities = table.senders.iter().map(|city| table.labels_of(&city.name));
        let cities: Vec<_> = cities.collect::<Result<_>>()?;
        let is_measured = settings.model == CityModel::Measured;
        let round_trip = settings.round_trip.or((!is_measured).then_some(false));
        let measured = table.one_way(round_trip, [None, Some("ms")])?;
        let latency = |from: usize, to: usize| {
            let (sender, receiver) = (cities[from][0], cities[to][1]);
            Ok(match settings.model {
                CityModel::Off => Span::ZERO,
                CityModel::Measured if from != to => measured(sender, receiver)?,
                CityModel::Distance if from != to => {
                    let miles = table.value::<Amount>(sender, receiver, "")?.0 * MILES_IN_A_KM;
                    Span::from_secs_f64((MILLIS_A_MILE * miles + BASE_MILLIS) / 2e3)
                }
                _ => settings.same_city.0,
            })
        };
        let row = |from| (0..cities.len()).map(|to| latency(from, to)).collect();
        Ok(Self {
            names: cities.iter().map(|[_, column]| column.name.as_str().into()).collect(),
            latencies: (0..cities.len()).map(row).collect::<Result<_>>()?,
        })
    }

    pub(super) fn find(&self, name: &str) -> std::result::Result<usize, String> {
        self.names
            .iter()
            .position(|known| same_key(known, name))
            .ok_or_else(|| unknown("city", name, self.names.iter().map(|name| &**name)))
    }
}

impl CitySettings {
    pub(super) fn has_idle_same_city(&self) -> bool {
        self.model == CityModel::Off && self.same_city != same_city()
    }
}
