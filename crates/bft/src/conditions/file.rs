//! SymBChainSim's scenario files.

use chainsim_engine::{NodeId, Span, Time};
use chainsim_ledger::{Recorded, Submission};
use chainsim_model::Roster;
use chainsim_settings::{Amount, Bandwidth, Duration, Result, Value};

/// What a file makes happen.
#[derive(Default)]
pub(crate) struct Script {
    pub(crate) bandwidths: Vec<(Time, NodeId, Bandwidth)>,
    pub(crate) outages: Vec<(Time, NodeId, Span)>,
    pub(crate) txs: Vec<Submission>,
}

/// The number of nodes and the duration.
pub(crate) fn read_set_up(file: &Value) -> Result<[&Value; 2]> {
    let get = |path| file.get(path).ok_or_else(|| file.error_at(path, "is missing"));
    Ok([get("set_up.num_nodes")?, get("set_up.duration")?])
}

fn rows<'a, const N: usize>(
    interval: &'a Value,
    key: &str,
    form: &str,
) -> Result<Vec<&'a [Value; N]>> {
    let Some(list) = interval.get(key) else { return Ok(Vec::new()) };
    let misfit = |value: &Value| value.error(format!("`{key}` is a list of {form}"));
    let row = |row: &'a Value| {
        row.items().and_then(|cells| cells.try_into().ok()).ok_or_else(|| misfit(row))
    };
    list.items().ok_or_else(|| misfit(list))?.iter().map(row).collect()
}

impl Script {
    pub(crate) fn read(file: &Value, roster: &Roster) -> Result<Self> {
        let node = |value: &Value| {
            roster.one(&value.parse::<String>()?).map_err(|cause| value.error(cause))
        };
        let intervals =
            file.get("intervals").ok_or_else(|| file.error_at("intervals", "is missing"))?;
        let mut script = Self::default();
        for interval in intervals.expect_entries()?.iter().map(|entry| &entry.value) {
            interval.expect_keys(&["start", "end", "network", "faults", "transactions"])?;
            let start = interval.parse_at::<Duration>("start")?.time();
            for [who, speed] in rows(interval, "network", "[node, MB/s]")? {
                let bandwidth =
                    Some(speed.parse::<Amount>()?.0 * 1e6).filter(|&bytes| bytes >= 1.0);
                script.bandwidths.push((
                    start,
                    node(who)?,
                    Bandwidth(
                        bandwidth
                            .ok_or_else(|| speed.error("a bandwidth must be at least 1 B/s"))?,
                    ),
                ));
            }
            for [who, time, length] in rows(interval, "faults", "[node, time, duration]")? {
                script.outages.push((
                    time.parse::<Duration>()?.time(),
                    node(who)?,
                    length.parse::<Duration>()?.0,
                ));
            }
            let read = |[who, _, time, size]: &[Value; 4]| {
                Ok(Recorded {
                    node: who.parse()?,
                    time: time.parse()?,
                    size: size.parse()?,
                    place: time.place().clone(),
                })
            };
            let txs: Vec<_> = rows(interval, "transactions", "[creator, id, time, size]")?
                .into_iter()
                .map(read)
                .collect::<Result<_>>()?;
            script.txs.extend(Recorded::resolve(&txs, roster)?);
        }
        script.txs.sort_by_key(|tx| tx.sent);
        Ok(script)
    }
}
