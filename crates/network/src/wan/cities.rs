//! Latency from a table of cities, among which the nodes are drawn.

use chainsim_engine::Span;
use chainsim_model::Name;
use chainsim_settings::{
    Amount, Duration, InputFile, Place, Result, Row, Table, same_key, unknown,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
#[derive(Serialize, Deserialize, JsonSchema)]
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
}

pub(super) fn same_city() -> Duration {
    Duration(Span::from_millis(5))
}

pub(super) struct Cities {
    pub(super) names: Vec<Name>,
    pub(super) latencies: Vec<Vec<Span>>,
}

impl Cities {
    pub(super) fn read(settings: &CitySettings) -> Result<Self> {
        let (mut table, file) = (Table::read(&settings.file.0)?, Place::file(&settings.file.0));
        let header = table
            .take_unknown_header()
            .ok_or_else(|| file.error("this table needs a header that names the cities"))?;
        let quantity = header.find("quantity");
        let is_city = |cell: &str| !cell.is_empty() && header.find(cell).is_some();
        let label = table.label_column(&header, is_city);
        let rows = table.rows()?;
        let row_of =
            |column| rows.iter().position(|row| same_key(row.cell(label), header.cell(column)));
        let mut columns: Vec<usize> = (0..header.cells().len())
            .filter(|&column| {
                column != label && (table.has_numbers(column) || row_of(column).is_some())
            })
            .collect();
        // Nodes draw their cities by number, which must not depend on the order of the columns.
        columns.sort_by_cached_key(|&column| row_of(column));
        columns.iter().try_for_each(|&column| header.column(header.cell(column)).map(drop))?;
        let names = columns.iter().map(|&column| header.cell(column).into()).collect();
        let mut cities = Self { names, latencies: vec![Vec::new(); columns.len()] };
        let wanted =
            if settings.model == CityModel::Distance { "distance_km" } else { "latency_ms" };
        for row in rows
            .iter()
            .filter(|row| quantity.is_none_or(|column| same_key(row.cell(column), wanted)))
        {
            let from = cities.find(row.cell(label)).map_err(|cause| row.error(cause))?;
            let latency =
                |(to, &column): (usize, &usize)| settings.latency(&table, row, column, from == to);
            let latencies = columns.iter().enumerate().map(latency).collect::<Result<_>>()?;
            if !std::mem::replace(&mut cities.latencies[from], latencies).is_empty() {
                return Err(row.error(format!("`{}` has two rows", row.cell(label))));
            }
        }
        match cities.names.iter().zip(&cities.latencies).find(|(_, latencies)| latencies.is_empty())
        {
            Some((name, _)) => Err(file.error(format!("`{name}` has no row of {wanted}"))),
            None => Ok(cities),
        }
    }

    pub(super) fn find(&self, name: &str) -> std::result::Result<usize, String> {
        self.names
            .iter()
            .position(|known| same_key(known, name))
            .ok_or_else(|| unknown("city", name, self.names.iter().map(|name| &**name)))
    }
}

impl CitySettings {
    pub(super) fn is_off(&self) -> bool {
        self.model == CityModel::Off
    }

    fn latency(&self, table: &Table, row: &Row, column: usize, is_same: bool) -> Result<Span> {
        Ok(match self.model {
            CityModel::Off => Span::ZERO,
            CityModel::Measured if !is_same => table.parse::<Duration>(row, column, "ms")?.0,
            CityModel::Distance if !is_same => {
                let miles = table.parse::<Amount>(row, column, "")?.0 * MILES_IN_A_KM;
                Span::from_secs_f64((MILLIS_A_MILE * miles + BASE_MILLIS) / 2e3)
            }
            _ => self.same_city.0,
        })
    }
}
