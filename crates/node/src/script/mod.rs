//! SymBChainSim's scenario files, which `conditions.file` names.

mod generator;

use chainsim_engine::{NodeId, Time};
use chainsim_ledger::{Recorded, Submission};
use chainsim_model::{Conditions, Input, Roster};
use chainsim_settings::{Amount, Bandwidth, Duration, InputFile, Result, Value};

pub use generator::generate_conditions;

/// What a file makes happen to a node.
#[derive(Clone, Copy)]
pub(crate) enum Action {
    Bandwidth(Bandwidth),
    Crash,
    Recover,
}

#[derive(Default)]
pub(crate) struct Script {
    /// In order.
    pub(crate) actions: Vec<(Time, NodeId, Action)>,
    /// Those of the file, whether or not they are played.
    outages: usize,
}

fn with_file<T>(tree: &Value, read: impl FnOnce(Value) -> Result<T>) -> Result<Option<T>> {
    let Some(named) = tree.get("conditions.file") else { return Ok(None) };
    let file = Value::read(&tree.parse_at::<InputFile>("conditions.file")?.0);
    file.and_then(read).map(Some).map_err(|error| error.or_at(named.place()))
}

/// A file knows its nodes and its length.
pub(crate) fn fill_in(tree: &mut Value) -> Result<()> {
    let Some(file) = with_file(tree, Ok)? else { return Ok(()) };
    for (path, key) in [("nodes", "set_up.num_nodes"), ("stop.time", "set_up.duration")] {
        let value = file.get(key).ok_or_else(|| file.error_at(key, "is missing"))?;
        if tree.get(path).is_none() {
            tree.set(path, value.clone())?;
        }
    }
    Ok(())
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
    /// Also returns the file's transactions.
    pub(crate) fn read(
        input: Input<'_>,
        roster: &Roster,
    ) -> Result<Option<(Self, Vec<Submission>)>> {
        with_file(input.tree, |file| Self::parse(&file, roster, input.plan.conditions.file_faults))
    }

    fn parse(file: &Value, roster: &Roster, has_faults: bool) -> Result<(Self, Vec<Submission>)> {
        let node = |value: &Value| {
            roster.one(&value.parse::<String>()?).map_err(|cause| value.error(cause))
        };
        let intervals =
            file.get("intervals").ok_or_else(|| file.error_at("intervals", "is missing"))?;
        let (mut script, mut txs) = (Self::default(), Vec::new());
        for interval in intervals.expect_entries()?.iter().map(|entry| &entry.value) {
            interval.expect_keys(&["start", "end", "network", "faults", "transactions"])?;
            let start = interval.parse_at::<Duration>("start")?.time();
            for [who, speed] in rows(interval, "network", "[node, MB/s]")? {
                let bytes = speed.parse::<Amount>()?.0 * 1e6;
                if bytes < 1.0 {
                    return Err(speed.error("a bandwidth must be at least 1 B/s"));
                }
                script.actions.push((start, node(who)?, Action::Bandwidth(Bandwidth(bytes))));
            }
            for [who, time, length] in rows(interval, "faults", "[node, time, duration]")? {
                let (time, node) = (time.parse::<Duration>()?.time(), node(who)?);
                let end = time + length.parse::<Duration>()?.0;
                script.outages += 1;
                if has_faults {
                    script
                        .actions
                        .extend([(time, node, Action::Crash), (end, node, Action::Recover)]);
                }
            }
            let read = |[who, _, time, size]: &[Value; 4]| {
                Ok(Recorded {
                    node: who.parse()?,
                    time: time.parse()?,
                    size: size.parse()?,
                    place: time.place().clone(),
                })
            };
            let given = rows(interval, "transactions", "[creator, id, time, size]")?;
            let given: Vec<_> = given.into_iter().map(read).collect::<Result<_>>()?;
            txs.extend(Recorded::resolve(&given, roster)?);
        }
        txs.sort_by_key(|tx| tx.sent);
        script.actions.sort_by_key(|action| action.0);
        Ok((script, txs))
    }

    pub(crate) fn notice(&self, conditions: &Conditions) -> Option<String> {
        match (self.outages, conditions.file_faults) {
            (0, true) => Some(
                "note: `conditions.file-faults` has no effect, as the file has no crashes".into(),
            ),
            (count @ 1.., false) => Some(format!(
                "note: the file's {count} crashes are off, as in SymBChainSim; `conditions.file-faults: true` turns them on"
            )),
            _ => None,
        }
    }
}
