//! The figures of how things stand when the run ends, which no window or bin has.

use chainsim_node::engine::{Span, Time};
use chainsim_node::model::{Figures, ratio};

use super::Recorder;
use super::figures::put_spread;
use crate::seen::Backlog;
use crate::store::{Kind, RbId, Store};

/// An IB that no EB has taken for this many stages has expired.
const IB_STAGES: u64 = 3;

impl Recorder<'_> {
    /// Gives each slot to its RB with the lowest `vrf`.
    pub(super) fn settle_battles(&mut self, store: &Store) {
        let mut rbs: Vec<_> =
            self.births.all(Kind::Rb).map(|(id, born)| (&store[RbId(id)], born)).collect();
        rbs.sort_by_key(|&(rb, born)| (rb.slot, rb.vrf, born, rb.producer));
        for rivals in rbs.chunk_by(|(one, _), (other, _)| one.slot == other.slot) {
            self.nodes[rivals[0].0.producer.index()].rbs_won += 1;
            for (loser, _) in &rivals[1..] {
                self.nodes[loser.producer.index()].battles_lost += 1;
            }
        }
    }

    pub(super) fn add_closing_figures(&self, end: Time, figures: &mut Figures) {
        let slots_won: u64 = self.nodes.iter().map(|node| node.rbs_won).sum();
        figures.count("slots_with_rb", slots_won);
        figures.count("slots_without_rb", self.slots.saturating_sub(slots_won));
        figures.count("battles_lost", self.nodes.iter().map(|node| node.battles_lost).sum());
        self.add_ibs(end, figures);
        self.add_ebs(end, figures);
        self.add_pool_weights(figures);
        figures.count("local_backlog_max", self.longest_backlogs[Backlog::Local as usize] as u64);
        figures.count("peer_backlog_max", self.longest_backlogs[Backlog::Peer as usize] as u64);
    }

    pub(super) fn add_vote_traffic(&self, overhead_bytes: u64, figures: &mut Figures) {
        let whole = self.tallies.periods.whole();
        let bytes = whole.flow.traffic[Kind::Vote as usize].sent_bytes + overhead_bytes;
        figures.count("vote_wire_bytes", bytes);
        figures.put("vote_wire_bytes_per_item", ratio(bytes, whole.bundle_weights.count()));
    }

    fn add_ibs(&self, end: Time, figures: &mut Figures) {
        let ibs = self.births.all(Kind::Ib);
        figures.put("ibs_per_slot", ratio(ibs.clone().count() as u64, self.slots));
        let lifetime = Span::from_secs(self.parameters.stage_slots) * IB_STAGES;
        let expired =
            ibs.filter(|&(id, born)| self.ledger.ebs_of_ib.get(id) == 0 && end - born > lifetime);
        figures.count("ib_expired", expired.count() as u64);
        let holders = self.ledger.txs.iter().map(|(_, progress)| u64::from(progress.ibs));
        put_spread(figures, "ibs_per_tx", &holders.filter(|&ibs| ibs > 0).collect());
        let references = self.ledger.ebs_of_ib.iter().map(|(_, ebs)| ebs);
        put_spread(figures, "ebs_per_ib", &references.filter(|&ebs| ebs > 0).collect());
        let live = self.nodes.iter().filter(|node| !node.is_down);
        put_spread(figures, "ibs_per_node", &live.map(|node| node.ibs_seen).collect());
    }

    fn add_ebs(&self, end: Time, figures: &mut Figures) {
        let ebs = self.births.all(Kind::Eb).map(|(id, born)| (self.ledger.ebs.get(id), end - born));
        figures.put("ebs_per_slot", ratio(ebs.clone().count() as u64, self.slots));
        let lifetime = Span::from_secs(self.parameters.eb.max_age_slots);
        let expired = ebs.clone().filter(|&(eb, age)| !eb.is_in_ledger && age > lifetime);
        figures.count("eb_expired", expired.count() as u64);
        let weights = ebs.map(|(eb, _)| eb.weight);
        let short = weights.clone().filter(|&weight| weight < Some(self.parameters.vote.quorum));
        figures.count("eb_uncertified", short.count() as u64);
        let whole = self.tallies.periods.whole();
        figures.put(
            "eb_certified_share",
            ratio(whole.certified_ebs, whole.sizes[Kind::Eb as usize].count()),
        );
        figures.put("quorum_weight", self.parameters.vote.quorum as f64);
        put_spread(figures, "vote_weight_per_eb", &weights.flatten().collect());
    }

    /// Where votes weigh stake, a pool's total outgrows the integers that a `Spread` takes.
    fn add_pool_weights(&self, figures: &mut Figures) {
        let nodes = self.nodes.iter().zip(&self.topology.sites);
        let pools = nodes.filter(|(node, site)| site.stake > 0 || node.vote_weight > 0);
        let weights = pools.map(|(node, _)| node.vote_weight);
        let count = weights.clone().count() as f64;
        let mean = weights.clone().sum::<u128>() as f64 / count;
        let squares: f64 = weights.map(|weight| weight as f64 - mean).map(|gap| gap * gap).sum();
        figures.put("vote_weight_per_pool", mean);
        figures.put("vote_weight_per_pool_sd", (squares / count).sqrt());
    }
}
