//! The figures that every period has.

use chainsim_node::engine::Span;
use chainsim_node::model::{Figures, Histogram, ratio};

use super::labels::{PREFIXES, REFUSALS, TASKS};
use super::quorums::PERCENTS;
use super::statistics::Spread;
use super::tally::Tally;
use crate::parameters::Variant;
use crate::seen::Backlog;
use crate::store::Kind;

pub(super) fn add_figures(tally: &Tally, length: Span, variant: Variant, figures: &mut Figures) {
    figures.count("main_blocks", tally.block_gaps.count());
    figures.put("block_time_s", tally.block_gaps.mean_secs());
    figures.count("confirmed_txs", tally.latencies.count());
    figures.put("throughput_tps", tally.latencies.count() as f64 / length.secs());
    figures.put("latency_s", tally.latencies.mean_secs());
    tally.common.add_figures(length, true, figures);
    figures.count("attacker_txs", tally.planted_txs);
    add_ledger(tally, variant, figures);
    add_blocks(tally, figures);
    add_votes(tally, figures);
    add_traffic(tally, figures);
    figures.count("tx_dropped_local", tally.drops[Backlog::Local as usize]);
    figures.count("tx_dropped_peer", tally.drops[Backlog::Peer as usize]);
    figures.put("cpu_s", total_secs(tally.flow.cpu));
    for (task, time) in TASKS.iter().zip(tally.flow.cpu) {
        figures.put(task.figure, time.secs());
    }
}

fn add_ledger(tally: &Tally, variant: Variant, figures: &mut Figures) {
    let waits = [&tally.waits_for_ib, &tally.waits_for_eb, &tally.waits_for_ledger];
    for (step, waits) in ["ib", "eb", "ledger"].into_iter().zip(waits) {
        figures.count(format!("tx_in_{step}"), waits.count());
        put_waits(figures, &format!("tx_to_{step}"), waits);
    }
    put_percentiles(figures, "tx_to_ledger", &tally.ledger_delays);
    figures.count("ledger_bytes", tally.praos.bytes + tally.leios.bytes);
    figures.count("ledger_conflicts", tally.conflicts);
    figures.count("praos_txs", tally.praos.count);
    figures.count("praos_tx_bytes", tally.praos.bytes);
    figures.count("leios_txs", tally.leios.count);
    figures.count("leios_tx_bytes", tally.leios.bytes);
    let redundant = tally.references.count - tally.leios.count;
    figures.count("redundant_references", redundant);
    figures.put("redundant_share", ratio(redundant, tally.references.count));

    // sim-rs leaves `linear-with-tx-references` out, although it too stores transactions apart.
    let stores_apart = matches!(variant, Variant::FullWithTxReferences | Variant::FullWithoutIbs);
    let apart = if stores_apart { tally.references.bytes } else { 0 };
    let blocks = tally.sizes[Kind::Ib as usize].total() + tally.sizes[Kind::Eb as usize].total();
    let stored = blocks + (tally.certificates.bytes + apart) as f64;
    figures.put("leios_stored_bytes", stored);
    figures.put("spatial_efficiency", tally.leios.bytes as f64 / stored);
}

fn add_blocks(tally: &Tally, figures: &mut Figures) {
    figures.count("rb_endorsing", tally.certificates.count);
    figures.count("eb_certified", tally.certified_ebs);
    figures.count("eb_in_ledger", tally.ebs_in_ledger);
    figures.count("eb_empty", tally.empty_ebs);
    put_spread(figures, "txs_per_eb", &tally.txs_per_eb);
    put_spread(figures, "ibs_per_eb", &tally.ibs_per_eb);
    figures.put("ebs_per_eb", tally.ebs_per_eb.mean());
    figures.count("ib_in_eb", tally.ibs_in_eb);
    figures.count("ib_empty", tally.empty_ibs);
    put_spread(figures, "txs_per_ib", &tally.txs_per_ib);
    figures.put("ib_sd_bytes", tally.sizes[Kind::Ib as usize].sd());
}

fn add_votes(tally: &Tally, figures: &mut Figures) {
    let bundles = &tally.bundle_weights;
    figures.put("vote_weight", bundles.total());
    put_spread(figures, "vote_weight_per_bundle", bundles);
    figures.put("vote_bundles_per_eb", ratio(bundles.count(), tally.txs_per_eb.count()));
    for (percent, waits) in PERCENTS.iter().zip(&tally.quorum_waits) {
        figures.count(format!("eb_quorum_p{percent}"), waits.count());
        figures.put(format!("quorum_p{percent}_s"), waits.mean_secs());
    }
    figures.put(
        "vote_validations_per_accepted",
        ratio(tally.flow.vote_validations, tally.flow.accepted_votes),
    );
    figures.count("vote_refusals", tally.refusals.iter().sum());
    for (reason, count) in REFUSALS.iter().zip(tally.refusals) {
        figures.count(reason.figure, count);
    }
}

fn add_traffic(tally: &Tally, figures: &mut Figures) {
    for ((kind, sizes), traffic) in PREFIXES.iter().zip(&tally.sizes).zip(&tally.flow.traffic) {
        figures.count(format!("{kind}_generated"), sizes.count());
        figures.put(format!("{kind}_mean_bytes"), sizes.mean());
        figures.count(format!("{kind}_sent"), traffic.sent);
        figures.count(format!("{kind}_sent_bytes"), traffic.sent_bytes);
        figures.put(format!("{kind}_sends_per_item"), ratio(traffic.sent, sizes.count()));
        figures.count(format!("{kind}_received"), traffic.received);
        figures.put(format!("{kind}_received_share"), ratio(traffic.received, traffic.sent));
        figures.put(format!("{kind}_delay_s"), traffic.delays.mean_secs());
        put_percentiles(figures, &format!("{kind}_delay"), &traffic.delays);
    }
}

pub(super) fn total_secs(spans: impl IntoIterator<Item = Span>) -> f64 {
    spans.into_iter().fold(Span::ZERO, |total, span| total + span).secs()
}

pub(super) fn put_spread(figures: &mut Figures, name: &'static str, spread: &Spread) {
    figures.put(name, spread.mean());
    figures.put(format!("{name}_sd"), spread.sd());
}

pub(super) fn put_waits(figures: &mut Figures, stem: &str, nanos: &Spread) {
    figures.put(format!("{stem}_s"), nanos.mean().map(|mean| mean / 1e9));
    figures.put(format!("{stem}_sd_s"), nanos.sd().map(|sd| sd / 1e9));
}

fn put_percentiles(figures: &mut Figures, stem: &str, delays: &Histogram) {
    for percent in [50, 90, 99] {
        figures.put(format!("{stem}_p{percent}_s"), delays.percentile_secs(percent));
    }
}
