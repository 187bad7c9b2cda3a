//! The table of RBs, IBs and EBs.

use std::collections::BTreeSet;

use chainsim_node::model::{Cell, TableLayout, TableWriter};

use super::Recorder;
use super::events::Head;
use super::items;
use super::labels::PREFIXES;
use crate::store::{EbId, IbId, Kind, RbId, Store};

pub(crate) const TABLES: &[TableLayout] = &[TableLayout::new(
    "blocks",
    &[
        "kind",
        "block",
        "slot",
        "time_s",
        "producer",
        "bytes",
        "txs",
        "tx_bytes",
        "height",
        "parent",
        "endorses",
        "vote_weight",
        "main",
    ],
    &["kind", "block", "producer", "parent", "endorses"],
)];

impl Recorder<'_> {
    /// Writes the blocks in the order of their making. Their fate is only known at the end.
    pub(super) fn write_blocks(&self, table: &mut TableWriter<'_>, store: &Store) {
        let head = |kind, id| Head::of(kind, id, store, &self.topology.roster);
        let name = |kind, id: Option<u32>| id.map(|id| head(kind, id).id.to_string());
        let main_ebs: BTreeSet<EbId> = self.chain.ebs(store).collect();
        let main_ibs: BTreeSet<&IbId> = main_ebs.iter().flat_map(|&eb| &store[eb].ibs).collect();
        let of_kind = |kind| self.births.all(kind).map(move |(id, born)| (born, kind, id));
        let mut blocks: Vec<_> =
            [Kind::Rb, Kind::Ib, Kind::Eb].into_iter().flat_map(of_kind).collect();
        blocks.sort_by_cached_key(|&(born, kind, id)| (born, kind as u8, head(kind, id).id));

        for (born, kind, id) in blocks {
            let rb = (kind == Kind::Rb).then(|| &store[RbId(id)]);
            let (txs, tx_bytes, is_main) = match (rb, kind) {
                (Some(rb), _) => (&rb.txs, rb.tx_bytes, self.chain.holds_rb(RbId(id), store)),
                (_, Kind::Ib) => {
                    let ib = &store[IbId(id)];
                    (&ib.txs, ib.tx_bytes, main_ibs.contains(&IbId(id)))
                }
                _ => {
                    let eb = &store[EbId(id)];
                    (&eb.txs, eb.tx_bytes, main_ebs.contains(&EbId(id)))
                }
            };
            let parent = name(Kind::Rb, rb.and_then(|rb| Some(rb.parent?.0)));
            let endorsed = name(Kind::Eb, rb.and_then(|rb| Some(rb.endorsement.as_ref()?.eb.0)));
            let weight = (kind == Kind::Eb).then(|| self.ledger.ebs.get(id).weight.unwrap_or(0));
            let count_or_blank = |count: Option<u64>| count.map_or(Cell::Number(None), Cell::Count);
            let block = head(kind, id);
            table.row(&[
                Cell::Text(PREFIXES[kind as usize]),
                Cell::Text(&block.id.to_string()),
                Cell::Count(block.slot),
                Cell::Number(Some(born.secs())),
                Cell::Text(&block.producer),
                Cell::Count(items::bytes(store, kind, id)),
                Cell::Count(txs.len() as u64),
                Cell::Count(tx_bytes),
                count_or_blank(rb.map(|rb| rb.height)),
                Cell::Text(&parent.unwrap_or_default()),
                Cell::Text(&endorsed.unwrap_or_default()),
                count_or_blank(weight),
                Cell::Flag(is_main),
            ]);
        }
    }
}
