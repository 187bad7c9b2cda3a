//! The tables of a run, and the rows of blocks and of transactions.

use chainsim_node::forks::ForkingChain;
use chainsim_node::ledger::{BlockId, Fate, Transfer, TxId};
use chainsim_node::model::{Cell, Roster, TableLayout, TableWriter};

use super::name;
use crate::chain::Chain;
use crate::facts::Body;

pub(crate) const TABLES: &[TableLayout] = &[
    TableLayout::new(
        "blocks",
        &[
            "block",
            "height",
            "time_s",
            "miner",
            "parent",
            "difficulty",
            "main",
            "timestamp_s",
            "txs",
            "bytes",
            "gas_used",
            "fees",
            "uncles",
        ],
        &["block", "miner", "parent", "uncles"],
    ),
    TableLayout::new(
        "transactions",
        &[
            "tx",
            "created_s",
            "sender",
            "recipient",
            "value",
            "bytes",
            "gas_used",
            "fee",
            "fate",
            "height",
            "included_s",
            "latency_s",
        ],
        &["sender", "recipient", "fate"],
    )
    .optional(),
    TableLayout::new("reorgs", &["depth", "count"], &[]).of_every_run(),
];

#[inline(never)]
pub(super) fn write_block(
    table: &mut TableWriter<'_>,
    chain: &Chain<'_>,
    block: BlockId,
    is_main: bool,
) {
    let (roster, header, facts) =
        (chain.model.roster(), chain.store.tree.header(block), &chain.store.facts[block]);
    let empty = Body::default();
    let body = facts.body.as_deref().unwrap_or(&empty);
    let uncles: Vec<String> =
        body.uncles.iter().map(|uncle| name(roster, uncle.origin).to_string()).collect();
    table.row(&[
        Cell::Text(&name(roster, facts.origin).to_string()),
        Cell::Count(header.height),
        Cell::Number(Some(facts.mined_at.secs())),
        Cell::Text(header.miner.map_or("", |miner| roster.name(miner))),
        Cell::Text(&name(roster, facts.parent_origin).to_string()),
        Cell::Number(Some(header.difficulty)),
        Cell::Flag(is_main),
        Cell::Number(Some(header.timestamp.secs())),
        Cell::Count(body.tx_count),
        Cell::Count(chain.bytes(block)),
        Cell::Count(body.gas),
        Cell::Number(Some(body.fees.coins())),
        Cell::Text(&uncles.join(" ")),
    ]);
}

pub(super) fn write_tx(
    table: &mut TableWriter<'_>,
    roster: &Roster,
    id: TxId,
    transfer: &Transfer,
    fate: Fate,
) {
    let (word, block) = match fate {
        Fate::Confirmed(height, time) => ("confirmed", Some((height, time))),
        Fate::Pending => ("pending", None),
        Fate::Dropped => ("dropped", None),
        Fate::Rejected => ("rejected", None),
    };
    table.row(&[
        Cell::Count(id.0.into()),
        Cell::Number(Some(transfer.created.secs())),
        Cell::Text(roster.name(transfer.sender)),
        Cell::Text(roster.name(transfer.recipient)),
        Cell::Number(Some(transfer.value)),
        Cell::Count(transfer.tx.bytes),
        Cell::Count(transfer.tx.gas_used),
        Cell::Number(Some(transfer.tx.fee)),
        Cell::Text(word),
        Cell::Number(block.map(|(height, _)| height as f64)),
        Cell::Number(block.map(|(_, time)| time.secs())),
        Cell::Number(block.map(|(_, time)| (time - transfer.created).secs())),
    ]);
}
