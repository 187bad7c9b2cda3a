//! Regions: their shares of the nodes, their bandwidths, and the latency between them.

use chainsim_engine::Span;
use chainsim_model::Name;
use chainsim_settings::{
    Bandwidth, HashRate, InputFile, Place, Result, Row, Shorthand, Table, same_key, unknown,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::latency_table::{LatencyTable, Shape, rows_of_part};
use crate::topology::geography::{self, REGIONS};

const NAME_COLUMNS: [&str; 2] = ["region", "name"];
const SHARE_COLUMNS: [&str; 5] = ["share", "node-share", "bitcoin-node-share", "nodes", "weight"];

const AZURE_ROUND_TRIPS: &str = include_str!("../../data/azure_rtt_ms.csv");
/// Azure gives no figure for this.
const WITHIN_A_REGION: Span = Span::from_millis(1);

/// `world`, `azure`, or tables of your own.
pub(super) type RegionSettings = Shorthand<BuiltIn, RegionFiles>;

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub(super) enum BuiltIn {
    /// Eight regions, with latency from distance.
    World,
    /// 26 regions of that cloud, with its measured latencies and equal shares.
    Azure,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct RegionFiles {
    /// A table with the columns `region` and `share`, and perhaps `download` and `upload`.
    file: InputFile,
    /// A table of mean latencies: a row sends, a column receives.
    latency_file: InputFile,
    /// The unit of bare numbers in that table. By default, `ms`.
    latency_unit: Option<String>,
    /// Whether it holds round trips, which are halved.
    round_trip: Option<bool>,
    /// Which rows to take, where a table has a column `year`.
    year: Option<u32>,
}

pub(super) struct Region {
    pub(super) name: Name,
    pub(super) share: f64,
    /// Bytes a second.
    pub(super) download: Option<f64>,
    pub(super) upload: Option<f64>,
    /// To each region.
    pub(super) latencies: Vec<Span>,
}

impl Region {
    pub(super) fn has_bandwidth(&self) -> bool {
        self.download.or(self.upload).is_some()
    }

    /// Of a link from here to there.
    #[inline]
    pub(super) fn bandwidth_to(&self, other: &Region) -> Option<f64> {
        self.upload.into_iter().chain(other.download).reduce(f64::min)
    }
}

pub(super) fn read(settings: &RegionSettings) -> Result<Vec<Region>> {
    let built_in = |name: Name, share, latencies| Region {
        name,
        share,
        download: None,
        upload: None,
        latencies,
    };
    let of_world = |from: &geography::Region| {
        let latencies = REGIONS.iter().map(|to| from.latency(to)).collect();
        built_in(from.name.into(), from.percent as f64, latencies)
    };
    let of_azure = |row: &str| {
        let (name, round_trips) = row.split_once(',')?;
        let half = |millis: u64| Span::from_nanos(millis * 500_000);
        let latencies =
            round_trips.split(',').map(|cell| cell.parse().map_or(WITHIN_A_REGION, half));
        Some(built_in(name.to_lowercase().replace(' ', "-").into(), 1.0, latencies.collect()))
    };
    Ok(match settings {
        Shorthand::Short(BuiltIn::World) => REGIONS.iter().map(of_world).collect(),
        Shorthand::Short(BuiltIn::Azure) => {
            AZURE_ROUND_TRIPS.lines().skip(1).filter_map(of_azure).collect()
        }
        Shorthand::Long(files) => {
            let mut regions = files.read_regions()?;
            files.read_latencies(&mut regions)?;
            regions
        }
    })
}

pub(super) fn find(regions: &[Region], name: &str) -> std::result::Result<usize, String> {
    let found = regions.iter().position(|region| same_key(&region.name, name));
    found.ok_or_else(|| unknown("region", name, regions.iter().map(|region| &*region.name)))
}

impl RegionFiles {
    fn read_regions(&self) -> Result<Vec<Region>> {
        let (mut table, file) = (Table::read(&self.file.0)?, Place::file(&self.file.0));
        let columns = |row: &Row| row.find_any(&NAME_COLUMNS).zip(row.find_any(&SHARE_COLUMNS));
        let header = table.take_header(|row| columns(row).is_some());
        let (Some((name, share)), Some(header)) = (header.as_ref().and_then(columns), header)
        else {
            return Err(
                file.error("this table needs a header with the columns `region` and `share`")
            );
        };
        let mut regions: Vec<Region> = Vec::new();
        let year = self.year.map(|year| year.to_string());
        let rows = rows_of_part(&table, &header, ("year", year.as_deref()))?;
        for (_, row) in &rows {
            if row.cell(name).is_empty()
                || regions.iter().any(|known| same_key(&known.name, row.cell(name)))
            {
                return Err(row.error("each region needs a name of its own"));
            } else if row.cell(share).ends_with('%') != rows[0].1.cell(share).ends_with('%') {
                return Err(row.error("some shares are in % and some are not; write them alike"));
            }
            regions.push(Region {
                name: row.cell(name).into(),
                // Any number or percentage serves as a share.
                share: table.parse::<HashRate>(row, share, "")?.0,
                download: bandwidth(&table, &header, row, "download")?,
                upload: bandwidth(&table, &header, row, "upload")?,
                latencies: Vec::new(),
            });
        }
        let total: f64 = regions.iter().map(|region| region.share).sum();
        match total > 0.0 && total.is_finite() {
            true => Ok(regions),
            false => Err(header.error("the shares must add up to a number above zero")),
        }
    }

    fn read_latencies(&self, regions: &mut [Region]) -> Result<()> {
        let year = self.year.map(|year| year.to_string());
        let is_name = &|cell: &str| find(regions, cell).is_ok();
        let shape = Shape { is_name, unnamed: &[], part: Some(("year", year.as_deref())) };
        let table = LatencyTable::read(&self.latency_file.0, &shape)?;
        for row in &table.senders {
            find(regions, &row.name).map_err(|cause| row.place.error(cause))?;
        }
        let labels = regions.iter().map(|region| table.labels_of(&region.name));
        let labels: Vec<_> = labels.collect::<Result<_>>()?;
        let latency = table.one_way(self.round_trip, [self.latency_unit.as_deref(), Some("ms")])?;
        for (region, [from, _]) in regions.iter_mut().zip(&labels) {
            region.latencies =
                labels.iter().map(|[_, to]| latency(from, to)).collect::<Result<_>>()?;
        }
        Ok(())
    }
}

fn bandwidth(table: &Table, header: &Row, row: &Row, direction: &str) -> Result<Option<f64>> {
    let fix = format!(
        "call the column `{direction}_bps` or `{direction}_mbps`, or `{direction}` with units in its cells"
    );
    let Some(column) = header.find(direction) else {
        return match header.cells().iter().find(|cell| cell.to_lowercase().starts_with(direction)) {
            Some(cell) => Err(header.error(format!("the unit of `{cell}` is unclear; {fix}"))),
            None => Ok(None),
        };
    };
    let unit = header.unit(column);
    if table.number(row, column, unit)?.parse::<f64>().is_ok() {
        return Err(row.error(format!("`{}` may be bits or bytes; {fix}", row.cell(column))));
    }
    match table.parse::<Bandwidth>(row, column, unit)?.0 {
        bytes if bytes >= 1.0 => Ok(Some(bytes)),
        _ => Err(row.error("a bandwidth must be at least 1 B/s")),
    }
}
