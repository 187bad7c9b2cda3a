//! The lines that sim-cli 2.0.1 logs after a run, which the Leios team's scripts search for.

use chainsim::{Estimates, Summary};

/// Each with the figure that counts it, in the order of sim-rs.
const REFUSALS: [(&str, &str); 9] = [
    ("MissingIB", "refused_missing_ib"),
    ("EquivocatedIB", "refused_equivocated_ib"),
    ("LateIBHeader", "refused_late_ib_header"),
    ("MissingTX", "refused_missing_tx"),
    ("ExtraTX", "refused_extra_tx"),
    ("UncertifiedEBReference", "refused_uncertified_eb_reference"),
    ("LateRBHeader", "refused_late_rb_header"),
    ("LateEB", "refused_late_eb"),
    ("WrongEB", "refused_wrong_eb"),
];

#[derive(Clone, Copy)]
struct Figures<'a>(&'a Estimates);

impl Figures<'_> {
    fn get(self, name: &str) -> f64 {
        self.0[name].mean.unwrap_or(f64::NAN)
    }

    /// A mean and its deviation, with what stands between them.
    fn spread(self, mean: &str, unit: &str, sd: &str) -> String {
        format!("{:.3}{unit} (stddev {:.3})", self.get(mean), self.get(sd))
    }

    fn average(self, name: &str, unit: &str) -> String {
        self.spread(name, &format!(" {unit}(s)"), &format!("{name}_sd"))
    }

    fn wait(self, stem: &str) -> String {
        self.spread(&format!("{stem}_s"), "s", &format!("{stem}_sd_s"))
    }
}

fn size(bytes: f64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    let (scale, unit) = units.into_iter().find(|unit| bytes >= unit.0).unwrap_or((1.0, "B"));
    let number = format!("{:.2}", bytes.max(0.0).trunc() / scale);
    format!("{} {unit}", number.trim_end_matches(".00"))
}

/// For a summary of one run.
pub(crate) fn lines(summary: &Summary, variant: &str) -> String {
    let (run, has_ibs) = (
        Figures(&summary.metrics),
        matches!(variant, "short" | "full" | "full-with-tx-references"),
    );
    let groups = [
        ("praos", praos(summary)),
        ("leios", leios(run, has_ibs)),
        ("network", network(run, has_ibs)),
    ];
    let lines = groups.iter().flat_map(|(group, texts)| {
        texts.iter().map(move |text| format!(" INFO {group}: sim_cli::events: {text}\n"))
    });
    lines.collect()
}

#[rustfmt::skip]
fn praos(summary: &Summary) -> Vec<String> {
    let n = |name| Figures(&summary.metrics).get(name);
    let other_bytes = (n("tx_generated") * n("tx_mean_bytes")).round() - n("ledger_bytes");
    let mut lines = vec![
        format!("{} transactions(s) were generated in total.", n("tx_generated")),
        format!("{} naive praos block(s) were published.", n("slots_with_rb")),
        format!("{} slot(s) had no naive praos blocks.", n("slots_without_rb")),
        format!("{} transaction(s) ({}) finalized in a naive praos block.", n("tx_in_ledger"), size(n("ledger_bytes"))),
        format!("{} transaction(s) ({}) did not reach a naive praos block.", n("tx_generated") - n("tx_in_ledger"), size(other_bytes)),
    ];
    for (pool, node) in summary.nodes.values().map(Figures).enumerate() {
        let [won, lost] = ["rbs_won", "battles_lost"].map(|name| node.get(name));
        lines.extend((won > 0.0).then(|| format!("Pool {pool} published {won} naive praos block(s)")));
        lines.extend((lost > 0.0).then(|| format!("Pool {pool} failed to publish {lost} naive praos block(s) due to slot battles.")));
    }
    lines
}

#[rustfmt::skip]
fn leios(run: Figures<'_>, has_ibs: bool) -> Vec<String> {
    let n = |name| run.get(name);
    let [txs, ibs, ebs] = ["tx_generated", "ib_generated", "eb_generated"].map(n);
    let mut lines = vec![
        (has_ibs, format!("{ibs} IB(s) were generated, on average {:.3} IB(s) per slot.", n("ibs_per_slot"))),
        (has_ibs, format!("{} out of {txs} transaction(s) were included in at least one IB.", n("tx_in_ib"))),
        (has_ibs, format!("Each transaction was included in an average of {}.", run.average("ibs_per_tx", "IB"))),
        (has_ibs, format!(
            "Each IB contained an average of {} and an average of {} (stddev {}). {} IB(s) were empty.",
            run.average("txs_per_ib", "transaction"), size(n("ib_mean_bytes")), size(n("ib_sd_bytes")), n("ib_empty")
        )),
        (has_ibs, format!("Each node received an average of {}.", run.average("ibs_per_node", "IB"))),
        (true, format!("The average age of the pending transactions is {}.", run.wait("tx_pending_age"))),
        (true, format!("{ebs} EB(s) were generated; on average there were {:.3} EB(s) per slot.", n("ebs_per_slot"))),
        (true, format!("Each EB contained an average of {}. {} EB(s) were empty.", run.average("txs_per_eb", "transaction"), n("eb_empty"))),
        (has_ibs, format!("Each EB contained an average of {}. {} EB(s) were empty.", run.average("ibs_per_eb", "IB"), n("eb_empty"))),
        (has_ibs, format!("Each IB was included in an average of {}.", run.average("ebs_per_ib", "EB"))),
        (has_ibs, format!("{} out of {ibs} IBs were included in at least one EB.", n("ib_in_eb"))),
        (has_ibs, format!("{} out of {ibs} IBs expired before they reached an EB.", n("ib_expired"))),
        (true, format!("{} out of {ebs} EBs expired before an EB from their stage reached an RB.", n("eb_expired"))),
        (true, format!("{} out of {txs} transaction(s) were included in at least one EB.", n("tx_in_eb"))),
        (true, format!("{} total votes were generated.", n("vote_weight"))),
        (true, format!("Each stake pool produced an average of {}.", run.average("vote_weight_per_pool", "vote"))),
        (true, format!("Each EB received an average of {}.", run.average("vote_weight_per_eb", "vote"))),
        (true, format!("There were {} bundle(s) of votes. Each bundle contained {}.", n("vote_generated"), run.average("vote_weight_per_bundle", "vote"))),
        (n("vote_refusals") > 0.0, format!("{} vote(s) were not generated due to validation failures:", n("vote_refusals"))),
    ];
    lines.extend(REFUSALS.map(|(reason, figure)| (n(figure) > 0.0, format!("  {reason}: {}", n(figure)))));
    lines.extend([
        (n("eb_uncertified") > 0.0, format!("{} out of {ebs} EB(s) did not reach the vote threshold ({}).", n("eb_uncertified"), n("quorum_weight"))),
        (true, format!("{} L1 block(s) had a Leios endorsement.", n("rb_endorsing"))),
        (true, format!("{} tx(s) ({}) were referenced by a Leios endorsement.", n("leios_txs"), size(n("leios_tx_bytes")))),
        (true, format!("{} tx(s) ({}) were included directly in a Praos block.", n("praos_txs"), size(n("praos_tx_bytes")))),
        (true, format!(
            "Spatial efficiency: {}/{} ({:.3}%) of Leios bytes were unique transactions.",
            size(n("leios_tx_bytes")), size(n("leios_stored_bytes")), 100.0 * n("spatial_efficiency")
        )),
        (true, format!("{} tx(s) ({:.3}%) referenced by a Leios endorsement were redundant.", n("redundant_references"), 100.0 * n("redundant_share"))),
        (has_ibs, format!("Each transaction took an average of {} to be included in an IB.", run.wait("tx_to_ib"))),
        (true, format!("Each transaction took an average of {} to be included in an EB.", run.wait("tx_to_eb"))),
        (true, format!("Each transaction took an average of {} to be included in a block.", run.wait("tx_to_ledger"))),
    ]);
    lines.into_iter().filter_map(|(applies, line)| applies.then_some(line)).collect()
}

fn network(run: Figures<'_>, has_ibs: bool) -> Vec<String> {
    let line = |kind: &str| {
        let of = |suffix| run.get(&format!("{}_{suffix}", kind.to_lowercase()));
        let (sent, received, percent) = (of("sent"), of("received"), 100.0 * of("received_share"));
        format!(
            "{sent} {kind} message(s) were sent. {received} of them were received ({percent:.3}%)."
        )
    };
    ["TX", "IB", "EB", "Vote"]
        .into_iter()
        .filter(|&kind| has_ibs || kind != "IB")
        .map(line)
        .collect()
}

#[test]
fn sizes_are_decimal_and_have_no_final_zeros() {
    let sizes = [0.0, 999.0, 1500.0, 3_150_000.0, 730e6, f64::NAN].map(size);
    assert_eq!(sizes, ["0 B", "999 B", "1.50 kB", "3.15 MB", "730 MB", "0 B"]);
}
