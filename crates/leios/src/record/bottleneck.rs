//! The findings that say what holds a run back.

use std::collections::BTreeMap;

use chainsim_node::engine::{Span, Time};
use chainsim_node::model::Finding;
use chainsim_node::network::Busiest;

use super::Recorder;
use super::fates::Fates;
use crate::parameters::{Committee, Variant};
use crate::seen::Refusal;
use crate::store::{EbId, IbId, Kind, Store};

/// A block counts as full from this share of its cap, as the next transaction may be large.
const FULL: f64 = 0.8;
/// RBs are too close together if fewer than this share leave the time to endorse an EB.
const LEAST_ENDORSABLE: f64 = 0.2;

/// The answers of the committee to one EB.
#[derive(Default)]
pub(super) struct Ballot {
    pub(super) votes: u32,
    refusals: Vec<(Refusal, u32)>,
}

impl Ballot {
    pub(super) fn refuse(&mut self, reason: Refusal) {
        match self.refusals.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, count)) => *count += 1,
            None => self.refusals.push((reason, 1)),
        }
    }

    /// The commonest reason, unless it is too rare to have cost the quorum.
    fn main_refusal(&self) -> Option<Refusal> {
        let commonest = self.refusals.iter().max_by_key(|&&(reason, count)| (count, reason as u8));
        commonest.filter(|(_, count)| count * 10 >= self.votes).map(|&(reason, _)| reason)
    }
}

/// Why an EB fell short of the quorum.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Failure {
    SlowValidation,
    SlowRb,
    LateHeader,
    LateEb,
    LateIb,
    EquivocatedIb,
    MissingTx,
    UncertifiedReference,
    FewVoters,
}

impl Recorder<'_> {
    /// The busiest link or CPU is named only if it is saturated, or if nothing else is in the way.
    pub(super) fn findings(
        &self,
        end: Time,
        store: &Store,
        fates: &Fates,
        busiest: Option<Busiest>,
    ) -> Vec<Finding> {
        let saturation = busiest.as_ref().and_then(Busiest::saturation);
        let failure = self.failing_votes(end, store);
        let cause = match (&failure, saturation) {
            (Some(failure), Some(saturation)) => Some(format!("{saturation}, and {failure}")),
            (failure, saturation) => failure.clone().or(saturation).or_else(|| self.limit(store)),
        };
        // With nothing in its way, a linear chain's pending transactions only await the next
        // endorsement, so many of them show a run that is short beside that wait.
        let is_waiting = cause.is_none() && self.parameters.variant.is_linear();
        let latency_s = self.tallies.periods.whole().latencies.mean_secs().filter(|_| !is_waiting);
        let because = || cause.clone().unwrap_or_else(|| self.share_in_ledger(store));
        let backlog = fates.backlog.finding(
            end,
            self.tallies.periods.whole().common.load(),
            latency_s,
            because,
        );
        let backlog = backlog.filter(|_| self.parameters.tx.are_simulated);
        let names_cause = backlog.as_ref().is_some_and(|finding| finding.kind == "backlog");
        // Votes can fail while RBs carry the load, and a short run can have a plain bottleneck.
        let bottleneck = (if backlog.is_some() { cause } else { failure })
            .filter(|_| !names_cause)
            .map(|cause| Finding::new("bottleneck", format!("The bottleneck is that {cause}.")));
        let is_held_back = names_cause || bottleneck.is_some();
        let busiest = busiest.filter(|busiest| busiest.saturation().is_some() || !is_held_back);
        busiest.map(Busiest::finding).into_iter().chain(bottleneck).chain(backlog).collect()
    }

    /// From the start of an EB's slot until its votes are due.
    fn voting_time(&self) -> Span {
        let parameters = self.parameters;
        match parameters.variant.is_linear() {
            true => parameters.header_diffusion * 3 + parameters.linear.vote_stage,
            false => Span::from_secs(2 * parameters.stage_slots),
        }
    }

    /// The commonest failure, if a third of all EBs fail. EBs weigh by size, as the small ones of
    /// a quiet spell say little about the load.
    fn failing_votes(&self, end: Time, store: &Store) -> Option<String> {
        let (mut total, mut failures) = (0, BTreeMap::<Failure, Vec<EbId>>::new());
        let weight = |eb: &EbId| store[*eb].tx_bytes + 1;
        for (id, born) in self.births.all(Kind::Eb) {
            if Time::from_secs(store[EbId(id)].slot) + self.voting_time() < end {
                total += weight(&EbId(id));
                if let Some(failure) = self.failure_of(EbId(id), born, store) {
                    failures.entry(failure).or_default().push(EbId(id));
                }
            }
        }
        if 3 * failures.values().flatten().map(weight).sum::<u64>() <= total {
            return None;
        }
        let (failure, ebs) =
            failures.into_iter().max_by_key(|(_, ebs)| ebs.iter().map(weight).sum::<u64>())?;
        let bytes = ebs.iter().map(|&eb| store[eb].tx_bytes).sum::<u64>() / ebs.len() as u64;
        Some(self.explain(failure, bytes))
    }

    /// None if the EB was certified, or if the next RB came before its votes, as some always do.
    fn failure_of(&self, eb: EbId, born: Time, store: &Store) -> Option<Failure> {
        let parameters = self.parameters;
        if self.ledger.ebs.get(eb.0).weight >= Some(parameters.vote.quorum) {
            return None;
        }
        let refusal = self.ballots.get(&eb).and_then(Ballot::main_refusal);
        if parameters.variant.is_linear() {
            // The producer validates the EB before it sends the RB's header.
            let making = born - Time::from_secs(store[eb].slot);
            let validation = parameters.eb.body_validation.of(store[eb].tx_bytes);
            // CPU time is to blame for a late arrival if it took a third of the time allowed.
            let (scaled_time, allowed) = match refusal {
                Some(Refusal::LateRbHeader) => (making * 3, parameters.header_diffusion),
                Some(Refusal::LateEb) => ((making + validation) * 3, self.voting_time()),
                _ => (making, parameters.header_diffusion),
            };
            if scaled_time >= allowed {
                return Some(match validation * 2 >= making {
                    true => Failure::SlowValidation,
                    false => Failure::SlowRb,
                });
            }
        }
        Some(match refusal {
            Some(Refusal::WrongEb) => return None,
            Some(Refusal::LateRbHeader) => Failure::LateHeader,
            Some(Refusal::LateEb) => Failure::LateEb,
            Some(Refusal::MissingIb | Refusal::LateIbHeader) => Failure::LateIb,
            Some(Refusal::EquivocatedIb) => Failure::EquivocatedIb,
            Some(Refusal::MissingTx | Refusal::ExtraTx) => Failure::MissingTx,
            Some(Refusal::UncertifiedEbReference) => Failure::UncertifiedReference,
            None => Failure::FewVoters,
        })
    }

    /// `bytes` is the mean size of the transactions in the EBs that failed so.
    fn explain(&self, failure: Failure, bytes: u64) -> String {
        let parameters = self.parameters;
        let delta = format!(
            "the {} s of `leios-header-diffusion-time-ms`",
            parameters.header_diffusion.secs()
        );
        match failure {
            Failure::SlowValidation => format!(
                "EBs are validated too late for their votes (one of {:.1} MB takes {:.1} s, at its \
                 producer and again at each voter; see `eb-body-validation-cpu-time-ms-per-byte`)",
                bytes as f64 / 1e6,
                parameters.eb.body_validation.of(bytes).secs()
            ),
            Failure::SlowRb => {
                format!("RBs take too long to make for their headers to reach voters in {delta}")
            }
            Failure::LateHeader => format!("the headers of RBs do not reach voters in {delta}"),
            Failure::LateEb => "EBs or their transactions reach voters too late for a vote".into(),
            Failure::LateIb => "IBs reach voters too late for a vote on their EBs".into(),
            Failure::EquivocatedIb => "voters refuse EBs that reference equivocated IBs".into(),
            Failure::MissingTx => "voters lack transactions that EBs reference".into(),
            Failure::UncertifiedReference => {
                "voters refuse EBs that reference EBs which are not certified there".into()
            }
            Failure::FewVoters => {
                let (live, quorum) = (self.live_weight(), parameters.vote.quorum as f64);
                if live < quorum {
                    let share = 100.0 * live / quorum;
                    format!(
                        "the quorum is out of reach (the voters that are up hold {share:.0} % of it)"
                    )
                } else {
                    "too few voters get each EB and vote in time to reach the quorum".into()
                }
            }
        }
    }

    /// The weight that the nodes which are up can expect to cast for an EB.
    fn live_weight(&self) -> f64 {
        let total_stake = self.topology.roster.total_stake() as f64;
        let weight = |node: usize| match &self.parameters.vote.committee {
            Committee::Lottery { seats } => {
                seats * self.topology.sites[node].stake as f64 / total_stake
            }
            Committee::Fixed(weights) => weights[node] as f64,
        };
        (0..self.nodes.len()).filter(|&node| !self.nodes[node].is_down).map(weight).sum()
    }

    /// The parameter that caps the throughput, if the run met one.
    fn limit(&self, store: &Store) -> Option<String> {
        let parameters = self.parameters;
        let ebs = self.births.all(Kind::Eb).map(|(id, _)| store[EbId(id)].tx_bytes);
        let ibs = self.births.all(Kind::Ib).map(|(id, _)| store[IbId(id)].tx_bytes);
        let mempool = parameters.mempool.max_bytes.filter(|_| parameters.variant.is_linear());
        let wait = self.voting_time() + parameters.linear.diffuse_stage;
        let endorsable = libm::exp(-parameters.rb.rate * wait.secs());
        Some(if self.chain.height() == 0 {
            return None;
        } else if parameters.variant == Variant::Praos {
            let rbs = self.chain.rbs().iter().map(|&rb| store.bytes_of(&store[rb].txs));
            let cause =
                "RBs are full (see `rb-body-max-size-bytes` and `rb-generation-probability`)";
            return are_full(rbs, parameters.rb.max_tx_bytes).then(|| cause.into());
        } else if parameters.variant.is_linear() && endorsable < LEAST_ENDORSABLE {
            format!(
                "RBs come too close together (only {:.0} % leave the {} s that an EB needs \
                 before it can be endorsed)",
                100.0 * endorsable,
                wait.secs()
            )
        } else if are_full(ibs, parameters.ib.max_tx_bytes) {
            "IBs are full (see `ib-body-max-size-bytes` and `ib-generation-probability`)".into()
        } else if are_full(ebs.clone(), parameters.eb.max_tx_bytes) {
            "EBs are full (see `eb-referenced-txs-max-size-bytes`)".into()
        } else if mempool.is_some_and(|cap| are_full(ebs, cap)) {
            "an EB holds at most one full mempool (see `leios-mempool-size-bytes`)".into()
        } else {
            return None;
        })
    }

    fn share_in_ledger(&self, store: &Store) -> String {
        let (whole, rbs) = (self.tallies.periods.whole(), self.chain.height());
        let (made, certified) = (whole.txs_per_eb.count(), whole.certified_ebs);
        format!(
            "few EBs reach the main chain ({made} were made and {certified} certified, and its \
             {rbs} RBs took in {})",
            self.chain.ebs(store).count()
        )
    }
}

/// Whether full blocks hold most of the bytes of these.
fn are_full(sizes: impl Iterator<Item = u64> + Clone, cap: u64) -> bool {
    let full = sizes.clone().filter(|&bytes| bytes as f64 >= FULL * cap as f64);
    2 * full.sum::<u64>() > sizes.sum()
}
