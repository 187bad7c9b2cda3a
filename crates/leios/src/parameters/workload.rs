//! `transactions` as another spelling of the load.

use std::collections::BTreeSet;

use chainsim_node::ledger::Workload;
use chainsim_node::settings::{Result, Value};

use super::load::{GAP, LOAD};
use super::{Cost, Parameters};

const OF_LOAD: [&str; 7] = [
    LOAD,
    GAP,
    "tx-size-bytes-distribution",
    "tx-max-size-bytes",
    "tx-start-time",
    "tx-stop-time",
    "simulate-transactions",
];
const OF_CHECK: [&str; 2] = ["tx-validation-cpu-time-ms", "tx-validation-cpu-time-ms-per-byte"];
const OF_CAP: [&str; 1] = ["leios-mempool-size-bytes"];

/// The keys that a workload stands in place of. None of them may be `given`.
pub(super) fn replaced_keys(
    workload: &Workload,
    given: &BTreeSet<String>,
    written: &Value,
) -> Result<Vec<&'static str>> {
    let groups = [
        (true, &OF_LOAD[..]),
        (workload.check.is_some(), &OF_CHECK),
        (workload.has_cap(), &OF_CAP),
    ];
    let keys: Vec<_> =
        groups.iter().filter(|group| group.0).flat_map(|group| group.1).copied().collect();
    match keys.iter().find(|key| given.contains(**key)) {
        Some(key) => {
            Err(written.error_at(key, "`transactions` already says this; give one of the two"))
        }
        None => Ok(keys),
    }
}

impl Parameters {
    pub(super) fn take_on(&mut self, workload: &Workload, tree: &Value) -> Result<()> {
        if let Some(check) = workload.check {
            self.tx.validation = Cost { constant: check.0, each_nanos: 0.0 };
        }
        let by_count = workload.max_pool_txs.map(|count| match workload.constant_bytes() {
            Some(bytes) => Ok(count.saturating_mul(bytes)),
            None => {
                let fix =
                    "Leios caps its pools in bytes; give `max-pool-size`, or a constant `size`";
                Err(tree.error_at("transactions.max-pool-txs", fix))
            }
        });
        let caps = by_count
            .transpose()?
            .into_iter()
            .chain(workload.max_pool_size.map(|size| size.0 as u64));
        self.mempool.max_bytes_for_users = caps.min();
        self.mempool.max_bytes = self.mempool.max_bytes_for_users.or(self.mempool.max_bytes);
        Ok(())
    }
}
