//! Recorded workloads, as JSON or CSV.

use std::path::Path;

use chainsim_engine::{NodeId, Span, Time};
use chainsim_model::Roster;
use chainsim_settings::{Bytes, DateOrder, Duration, InputFile, Place, Result, Row, Table, Value};

use crate::Submission;

const TIME_COLUMNS: [&str; 3] = ["timestamp", "time", "sent"];
const SIZE_COLUMNS: [&str; 2] = ["size", "bytes"];
const NODE_COLUMNS: [&str; 3] = ["node", "creator", "sender"];
/// A first time from 2001 on is a date, and the run starts then.
const FIRST_DATE: Time = Time::from_secs(1_000_000_000);

/// A transaction as a file gives it.
pub struct Recorded {
    /// By name or by number. With none, the first node.
    pub node: Option<String>,
    /// When it is made.
    pub time: Duration,
    /// Its size.
    pub size: Bytes,
    /// Where it stands.
    pub place: Place,
}

/// Those of `transactions.file`, if there is one.
pub(crate) fn read(tree: &Value) -> Result<Option<Vec<Recorded>>> {
    let Some(file) = tree.get("transactions.file") else { return Ok(None) };
    let path = tree.parse_at::<InputFile>("transactions.file")?.0;
    let txs = read_table(&path, tree.parse_at("transactions.dates")?);
    let mut txs = txs.map_err(|error| error.or_at(file.place()))?;
    if let Some(start) =
        txs.first().map(|first| first.time.time()).filter(|&start| start >= FIRST_DATE)
    {
        Recorded::check_order(&txs)?;
        txs.iter_mut().for_each(|tx| tx.time = Duration(tx.time.time() - start));
    }
    Ok(Some(txs))
}

fn read_table(path: &Path, dates: Option<DateOrder>) -> Result<Vec<Recorded>> {
    let mut table = Table::read(path)?;
    let columns = |row: &Row| row.find_any(&TIME_COLUMNS).zip(row.find_any(&SIZE_COLUMNS));
    let header = table.take_header(|row| columns(row).is_some());
    let (Some((time, size)), Some(header)) = (header.as_ref().and_then(columns), header) else {
        return Err(Place::file(path)
            .error("this table needs a header with the columns `timestamp` and `size`"));
    };
    let node = header.find_any(&NODE_COLUMNS);
    let read = |(row, time): (&Row, Span)| {
        Ok(Recorded {
            node: node.map(|column| row.cell(column).to_owned()).filter(|name| !name.is_empty()),
            time: Duration(time),
            size: table.parse(row, size, header.unit(size))?,
            place: row.place().clone(),
        })
    };
    table.rows()?.iter().zip(table.times(time, header.unit(time), dates)?).map(read).collect()
}

impl Recorded {
    fn check_order(txs: &[Self]) -> Result<()> {
        match txs.windows(2).find(|pair| pair[1].time < pair[0].time) {
            Some(pair) => Err(pair[1]
                .place
                .error("this transaction is earlier than the one before; sort them by time")),
            None => Ok(()),
        }
    }

    /// Checks their order, and looks up their nodes.
    pub fn resolve(txs: &[Self], roster: &Roster) -> Result<Vec<Submission>> {
        Self::check_order(txs)?;
        let resolve = |tx: &Self| {
            let creator = tx.node.as_deref().map_or(Ok(NodeId(0)), |node| roster.one(node));
            Ok(Submission {
                sent: tx.time.time(),
                creator: creator.map_err(|cause| tx.place.error(cause))?,
                bytes: tx.size.0.round() as u64,
            })
        };
        txs.iter().map(resolve).collect()
    }
}
