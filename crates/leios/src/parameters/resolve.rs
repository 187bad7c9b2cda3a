//! From the layered keys to checked parameters.

use chainsim_node::engine::{Span, Time};
use chainsim_node::ledger::Workload;
use chainsim_node::model::{Name, Roster};
use chainsim_node::network::{Site, Topology};
use chainsim_node::settings::{Duration, Result, Value};
use serde_json::json;

use super::attacks::{LATE_EB, LATE_TX};
use super::keys::{Keys, RelayStrategy, Sampling, Selection, VariantName};
use super::law::LawKeys;
use super::layers::Layered;
use super::load::{GAP, LOAD, Load};
use super::numbers::Millis;
use super::old_votes::{QUORUM, THRESHOLD};
use super::workload::replaced_keys;
use super::{
    Cost, EbParameters, IbParameters, LinearParameters, MempoolParameters, Parameters,
    PipelineParameters, RbParameters, Size, TxParameters, Variant, VoteParameters,
};

/// What `protocol.leios` comes to.
pub(crate) struct Resolved {
    pub(crate) parameters: Parameters,
    /// Every key with its value. It reads back as the same parameters, with no other file.
    pub(crate) section: serde_json::Value,
    pub(crate) notices: Vec<String>,
}

impl Parameters {
    /// Checks the layers of a scenario. Their model of TCP goes to the topology.
    pub(crate) fn read(
        layered: Layered,
        tree: &Value,
        topology: &mut Topology,
        workload: Option<&Workload>,
    ) -> Result<Resolved> {
        let Layered { keys, written, .. } = &layered;
        let at = |key| move |cause| written.error_at(key, cause);
        if keys.tcp_congestion_control {
            topology.use_congestion_control().map_err(at("tcp-congestion-control"))?;
        }
        if let Some(envelope) = &keys.tcp_envelope {
            topology.use_envelope(envelope.clone()).map_err(at("tcp-envelope"))?;
        }
        keys.check_protection(topology).map_err(at("vote-push-fanout-protects-producers"))?;
        let replaced = workload
            .map(|workload| replaced_keys(workload, &layered.given, written))
            .transpose()?;
        let mut resolved = resolve(layered, tree, &topology.sites, &topology.roster)?;
        if let Some((workload, replaced)) = workload.zip(replaced) {
            resolved.parameters.take_on(workload, tree)?;
            replaced.into_iter().for_each(|key| resolved.section[key] = serde_json::Value::Null);
        }
        Ok(resolved)
    }
}

pub(super) fn resolve(
    layered: Layered,
    tree: &Value,
    sites: &[Site],
    roster: &Roster,
) -> Result<Resolved> {
    let Layered { mut keys, written, given, mut notices } = layered;
    // Files from before shard groups turn sharding off with this one key.
    if keys.ib_shards == 1 && !given.contains("ib-shard-group-count") {
        keys.ib_shard_group_count = 1;
    }
    if let Some((key, cause)) = keys.first_fault() {
        return Err(written.error_at(key, cause));
    }
    let tx = keys.transactions(&written)?;
    let equivocator = sites.iter().zip(roster.names()).find(|(site, _)| site.equivocates);
    let variant = variant(&keys, &written, tree, equivocator.map(|(_, name)| name))?;
    if let Some((key, cause)) = keys.transport_fault(variant) {
        return Err(written.error_at(key, cause));
    }
    if sites.iter().all(|site| site.stake == 0) {
        return Err(tree.error_at("nodes", "no node has any `stake`, so no block can be made"));
    }
    if tx.are_simulated && sites.iter().all(|site| site.tx_weight == 0) {
        let cause = "no node has a `tx-generation-weight`, which is 0 by default for pools";
        notices.push(format!("note: this topology makes no transactions: {cause}"));
    }
    let late_eb = keys.late_eb_attack.as_ref().map(|attack| attack.resolve(&written, roster));
    let late_tx = keys.late_tx_attack.as_ref().map(|attack| attack.resolve(&written, roster, &tx));
    let vote = keys.votes(variant, sites, roster);
    let vote = vote.map_err(|cause| written.error_at(THRESHOLD, cause))?;
    notices.extend(keys.seats_notice(&vote));
    let partitions = keys.partition_scenarios.iter().enumerate().map(|(index, partition)| {
        let path = format!("partition-scenarios.{index}");
        partition.resolve((&written, &path), roster, keys.timestamp_resolution_ms.span())
    });
    let parameters = Parameters {
        partitions: partitions.collect::<Result<_>>()?,
        late_eb: late_eb.transpose()?,
        late_tx: late_tx.transpose()?,
        ..keys.parameters(variant, tx, vote)
    };
    for law in [
        &mut keys.tx_generation_distribution,
        &mut keys.tx_size_bytes_distribution,
        &mut keys.tx_overcollateralization_factor_distribution,
    ] {
        *law = law.tidied();
    }
    notices.extend(keys.notices_of_no_effect(variant, &given));
    let mut section = json!(keys);
    if let Some(section) = section.as_object_mut() {
        section
            .retain(|key, _| key != if keys.vote_threshold.is_some() { QUORUM } else { THRESHOLD });
    }
    Ok(Resolved { parameters, section, notices })
}

/// The variant, unless the model lacks it or it lacks an attack that is asked for.
fn variant(
    keys: &Keys,
    written: &Value,
    tree: &Value,
    equivocator: Option<&Name>,
) -> Result<Variant> {
    let name = written.get("leios-variant").and_then(Value::text).unwrap_or_default();
    let variant = keys.variant().ok_or_else(|| {
        let cause = "wraps a separate node library, which chainsim does not model";
        written.error_at("leios-variant", format!("`{name}` {cause}; `linear` is the nearest"))
    })?;
    let attacks =
        [(LATE_EB, keys.late_eb_attack.is_some()), (LATE_TX, keys.late_tx_attack.is_some())];
    if let Some((key, _)) = attacks
        .into_iter()
        .find(|(_, is_on)| *is_on && (!variant.is_linear() || variant == Variant::Praos))
    {
        let cause = "only `linear` and `linear-with-tx-references` have this attack";
        return Err(written.error_at(key, format!("{cause}, and the variant is `{name}`")));
    }
    if let Some(node) = equivocator.filter(|_| !variant.has_ibs()) {
        let cause = format!("`{node}` has `ib-equivocation`, but `{name}` has no input blocks");
        return Err(tree.error_at("nodes", cause));
    }
    Ok(variant)
}

fn size(constant: u32, each: u32) -> Size {
    Size { constant: constant.into(), each: each.into() }
}

impl Keys {
    /// sim-rs rounds the time for each byte to whole nanoseconds before it multiplies.
    pub(super) fn cost(&self, constant: Millis, each: Millis) -> Cost {
        let each_nanos = if self.sim_rs_quirks { each.span().nanos() as f64 } else { each.0 * 1e6 };
        Cost { constant: constant.span(), each_nanos }
    }

    fn variant(&self) -> Option<Variant> {
        Some(match self.leios_variant {
            VariantName::Short => Variant::Short,
            VariantName::Full => Variant::Full,
            VariantName::FullWithTxReferences => Variant::FullWithTxReferences,
            VariantName::FullWithoutIbs => Variant::FullWithoutIbs,
            VariantName::Linear => Variant::Linear,
            VariantName::LinearWithTxReferences => Variant::LinearWithTxReferences,
            VariantName::Praos => Variant::Praos,
            VariantName::SharedConsensus => return None,
        })
    }

    /// The first key whose value has the right type but cannot be, and why.
    fn first_fault(&self) -> Option<(&'static str, String)> {
        let (stage, groups) = (self.leios_stage_length_slots, self.ib_shard_group_count);
        let counts = [
            ("leios-stage-length-slots", stage),
            ("leios-stage-active-voting-slots", self.leios_stage_active_voting_slots),
            ("ib-shards", self.ib_shards),
            ("ib-shard-group-count", groups),
            ("ib-shard-period-length-slots", self.ib_shard_period_length_slots),
            ("ib-diffusion-max-bodies-to-request", self.ib_diffusion_max_bodies_to_request),
            ("committee-seat-count", self.committee_seat_count),
            ("vote-announcement-size-bytes", self.vote_announcement_size_bytes),
            ("vote-request-size-bytes", self.vote_request_size_bytes),
            ("vote-push-fanout", self.vote_push_fanout.unwrap_or(1)),
        ];
        if let Some((key, _)) = counts.into_iter().find(|(_, count)| *count == 0) {
            return Some((key, "must be at least 1".into()));
        }
        let (quorum, covered) =
            (self.quorum_weight_fraction, self.committee_stake_fraction_threshold);
        let start = self.tx_start_time.unwrap_or_default();
        Some(if !(0.000_001..=1000.0).contains(&self.timestamp_resolution_ms.0) {
            ("timestamp-resolution-ms", "must be from 0.000001 (a nanosecond) to 1000".into())
        } else if self.tx_stop_time.is_some_and(|stop| stop < start) {
            ("tx-stop-time", format!("must not come before `tx-start-time`, which is {start}"))
        } else if self.leios_stage_active_voting_slots > stage {
            (
                "leios-stage-active-voting-slots",
                format!("must be at most `leios-stage-length-slots`, {stage}"),
            )
        } else if !self.ib_shards.is_multiple_of(groups) {
            let shards = self.ib_shards;
            ("ib-shards", format!("{shards} is not a multiple of `ib-shard-group-count`, {groups}"))
        } else if self.leios_variant == VariantName::FullWithoutIbs
            && groups > 1
            && !self.ib_shard_period_length_slots.is_multiple_of(stage)
        {
            let rule = "with several shard groups, `full-without-ibs` needs a multiple of";
            ("ib-shard-period-length-slots", format!("{rule} `leios-stage-length-slots`, {stage}"))
        } else if self.committee_selection_algorithm == Selection::TopStakeFraction
            && self.vote_threshold.is_none()
            && covered <= quorum
        {
            let rule = format!("{covered} must be above `quorum-weight-fraction`, {quorum}");
            ("committee-stake-fraction-threshold", format!("{rule}, or no EB can be certified"))
        } else {
            return None;
        })
    }

    fn transactions(&self, written: &Value) -> Result<TxParameters> {
        let law = |key: &str, keys: LawKeys| {
            keys.law(written.get(key).unwrap_or(written)).map_err(|error| error.under(key))
        };
        let unscaled_gap = law(GAP, self.tx_generation_distribution)?;
        let bytes = law("tx-size-bytes-distribution", self.tx_size_bytes_distribution)?;
        let max_bytes = self.tx_max_size_bytes.into();
        let mean_bytes = bytes.whole_mean_up_to(max_bytes);
        let load = Load { rate: self.tx_load, unscaled_gap, mean_bytes };
        if self.simulate_transactions {
            let at_fault = if self.tx_load.is_some() { LOAD } else { GAP };
            load.check().map_err(|cause| written.error_at(at_fault, cause))?;
        }
        Ok(TxParameters {
            are_simulated: self.simulate_transactions,
            load,
            bytes,
            max_bytes,
            extra_shards: law(
                "tx-overcollateralization-factor-distribution",
                self.tx_overcollateralization_factor_distribution,
            )?,
            shards: self.ib_shards,
            conflict_fraction: self.tx_conflict_fraction.unwrap_or_default().0,
            start: self.tx_start_time.map_or(Time::ZERO, Duration::time),
            stop: self.tx_stop_time.map_or(Time::NEVER, Duration::time),
            validation: self
                .cost(self.tx_validation_cpu_time_ms, self.tx_validation_cpu_time_ms_per_byte),
            written_gap: self.tx_generation_distribution.tidied(),
        })
    }

    fn parameters(&self, variant: Variant, tx: TxParameters, vote: VoteParameters) -> Parameters {
        Parameters {
            seed: self.seed,
            variant,
            sim_rs_quirks: self.sim_rs_quirks,
            confirmations: self.confirmations,
            request_from_all: self.relay_strategy == RelayStrategy::RequestFromAll,
            grain: self.timestamp_resolution_ms.span(),
            stage_slots: self.leios_stage_length_slots.into(),
            header_diffusion: self.leios_header_diffusion_time_ms.span(),
            mempool: MempoolParameters {
                samples_at_random: self.leios_mempool_sampling_strategy == Sampling::Random,
                prunes_aggressively: self.leios_mempool_aggressive_pruning,
                max_bytes: self.leios_mempool_size_bytes,
                max_bytes_for_users: None,
                max_local_backlog: self.leios_tx_generated_backlog_max_size,
                max_peer_backlog: self.leios_tx_peer_backlog_max_size,
            },
            tx,
            rb: self.ranking_blocks(),
            ib: self.input_blocks(),
            eb: self.endorser_blocks(),
            vote,
            pipeline: self.pipelines(),
            linear: LinearParameters {
                vote_stage: Span::from_secs(self.linear_vote_stage_length_slots.into()),
                diffuse_stage: Span::from_secs(self.linear_diffuse_stage_length_slots.into()),
                propagation: self.linear_eb_propagation_criteria,
                tx_max_age_slots: self.linear_tx_max_age_slots,
            },
            partitions: Vec::new(),
            late_eb: None,
            late_tx: None,
            conformance_events: self.conformance_events,
            aggregate_events: self.aggregate_events,
        }
    }

    fn ranking_blocks(&self) -> RbParameters {
        RbParameters {
            rate: self.rb_generation_probability.0,
            carries_txs: self.praos_fallback_enabled || self.leios_variant == VariantName::Praos,
            header_bytes: self.rb_head_size_bytes.into(),
            max_tx_bytes: self.rb_body_max_size_bytes.into(),
            filler_bytes: self.rb_body_legacy_praos_payload_avg_size_bytes.into(),
            generation: self.rb_generation_cpu_time_ms.span(),
            header_validation: self.rb_head_validation_cpu_time_ms.span(),
            validation: self.cost(
                self.rb_body_legacy_praos_payload_validation_cpu_time_ms_constant,
                self.rb_body_legacy_praos_payload_validation_cpu_time_ms_per_byte,
            ),
            certificate_bytes: size(self.cert_size_bytes_constant, self.cert_size_bytes_per_node),
            certificate_generation: self.cost(
                self.cert_generation_cpu_time_ms_constant,
                self.cert_generation_cpu_time_ms_per_node,
            ),
            certificate_validation: self.cost(
                self.cert_validation_cpu_time_ms_constant,
                self.cert_validation_cpu_time_ms_per_node,
            ),
        }
    }

    fn input_blocks(&self) -> IbParameters {
        IbParameters {
            rate: self.ib_generation_probability.0,
            header_bytes: self.ib_head_size_bytes.into(),
            max_tx_bytes: self.ib_body_max_size_bytes.into(),
            filler_bytes: self.ib_body_avg_size_bytes.into(),
            generation: self.ib_generation_cpu_time_ms.span(),
            header_validation: self.ib_head_validation_cpu_time_ms.span(),
            validation: self.cost(
                self.ib_body_validation_cpu_time_ms_constant,
                self.ib_body_validation_cpu_time_ms_per_byte,
            ),
            slack: self.leios_ib_generation_time_ms.span(),
            order: self.ib_diffusion_strategy,
            max_open_requests: self.ib_diffusion_max_bodies_to_request as usize,
        }
    }

    fn pipelines(&self) -> PipelineParameters {
        PipelineParameters {
            eb_rate: self.eb_generation_probability.0,
            voting_slots: self.leios_stage_active_voting_slots.into(),
            includes_late_ibs: self.leios_late_ib_inclusion,
            repeats_previous_txs: self.eb_include_txs_from_previous_stage,
            depth: (3 * u64::from(self.praos_chain_quality))
                .div_ceil(self.leios_stage_length_slots.into()),
            shard_groups: self.ib_shard_group_count.into(),
            shard_period_slots: self.ib_shard_period_length_slots.into(),
        }
    }

    fn endorser_blocks(&self) -> EbParameters {
        EbParameters {
            bytes: size(self.eb_size_bytes_constant, self.eb_size_bytes_per_ib),
            max_tx_bytes: self.eb_referenced_txs_max_size_bytes.into(),
            filler_bytes: self.eb_body_avg_size_bytes.into(),
            max_age_slots: self.eb_max_age_slots,
            generation: self.eb_generation_cpu_time_ms.span(),
            header_validation: self.eb_header_validation_cpu_time_ms.span(),
            validation: self.eb_validation_cpu_time_ms.span(),
            body_validation: self.cost(
                self.eb_body_validation_cpu_time_ms_constant,
                self.eb_body_validation_cpu_time_ms_per_byte,
            ),
        }
    }
}
