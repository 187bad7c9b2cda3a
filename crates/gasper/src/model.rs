//! A checked scenario.

use chainsim_node::engine::NodeId;
use chainsim_node::ledger::{Capacity, TxModel, UsualLoad, Workload};
use chainsim_node::model::{Input, Roster};
use chainsim_node::network::{Customs, Overlay};
use chainsim_node::settings::{Bytes, Duration, Result, Value, same_key};
use chainsim_node::{Environment, LoadRules};
use serde_json::json;

use crate::behaviour::{Behaviour, HONEST};
use crate::clock::Clock;
use crate::settings::{GasperSettings, RANDOM};

const PATH: &str = "protocol.gasper";
const USUAL_MAX_BLOCK_SIZE: Bytes = Bytes(1e6);
const MAX_NODES: u32 = 100_000;
/// Each state has all of them.
const MAX_SEATS: u64 = 5_000_000;

pub(crate) struct GasperModel {
    pub(crate) settings: GasperSettings,
    pub(crate) environment: Environment,
    /// By node, as is the next.
    pub(crate) behaviours: Vec<Behaviour>,
    /// Whether its view counts in the figures: it is honest, or no node is.
    pub(crate) is_witness: Vec<bool>,
    /// Empty if they are drawn.
    pub(crate) proposers: Vec<NodeId>,
}

impl GasperModel {
    pub(crate) fn read(input: Input<'_>) -> Result<Self> {
        let tree = input.tree;
        let mut settings: GasperSettings = tree.parse_at(PATH)?;
        if let Some((key, cause)) = settings.conflict() {
            return Err(tree.error_at(&format!("{PATH}.{key}"), cause));
        }
        settings.attest_at = Some(Duration(settings.attest_at()));
        settings.aggregate_at = Some(Duration(settings.aggregate_at()));
        let customs = Customs { most_nodes: MAX_NODES, ..Customs::of(Overlay::Flood) };
        let load = LoadRules { is_optional: true, has_fee_market: true, ..LoadRules::default() };
        let mut environment = Environment::read(input, customs, Some(load))?;
        let behaviours = environment.nodes.read_behaviours_or(HONEST)?;
        let has_honest = behaviours.contains(&HONEST);
        let mut model = Self {
            is_witness: behaviours.iter().map(|own| *own == HONEST || !has_honest).collect(),
            proposers: read_proposers(&settings.proposers, environment.roster(), tree)?,
            settings,
            environment,
            behaviours,
        };
        model.check_seats(tree)?;
        model.note_idle_keys(input);
        if model.workload().is_some() && model.environment.fee_market().is_none() {
            model.settings.max_block_size.get_or_insert(USUAL_MAX_BLOCK_SIZE);
        }
        model.environment.add_section("protocol", json!({"gasper": model.settings}));
        Ok(model)
    }

    fn check_seats(&self, tree: &Value) -> Result<()> {
        let holders = self.roster().largest_holders(u64::MAX).len() as u64;
        let seats =
            holders.min(self.settings.validators.into()) * u64::from(self.settings.slots_per_epoch);
        if holders == 0 {
            Err(tree.error_at("nodes", "there is no stake at all, so there are no validators"))
        } else if seats > MAX_SEATS {
            let cause = format!("the nodes with stake, times this, pass the limit of {MAX_SEATS}");
            Err(tree.error_at(&format!("{PATH}.slots-per-epoch"), cause))
        } else {
            Ok(())
        }
    }

    fn note_idle_keys(&mut self, input: Input<'_>) {
        let (settings, usual) = (&self.settings, GasperSettings::default());
        let has_own_aggregation = settings.aggregate_at() != settings.thirds_of_slot(2);
        let own = [
            (
                has_own_aggregation && settings.pooled_delay().is_some(),
                "aggregate-at",
                "pooled votes are not aggregated",
            ),
            (
                settings.blobs == 0 && settings.blob_spread != usual.blob_spread,
                "blob-spread",
                "there are no `blobs`",
            ),
            (
                settings.max_block_size.is_some() && self.workload().is_none(),
                "max-block-size",
                "there are no `transactions`",
            ),
        ];
        let own = own.into_iter().filter(|key| key.0);
        let mut idle = Vec::from_iter(own.map(|(_, key, why)| (format!("{PATH}.{key}"), why)));
        let unread = (&["pool", "value", "delay"][..], "this protocol has no such setting");
        idle.extend(
            self.environment
                .workload
                .iter()
                .flat_map(|load| load.idle_keys(UsualLoad::default(), unread)),
        );
        self.environment.note_idle_keys(input, idle, None);
    }

    pub(crate) fn roster(&self) -> &Roster {
        self.environment.roster()
    }

    pub(crate) fn clock(&self) -> Clock {
        Clock {
            slot_time: self.settings.slot_time.0,
            slots_per_epoch: self.settings.slots_per_epoch,
        }
    }

    pub(crate) fn workload(&self) -> Option<&Workload> {
        self.environment.workload.as_ref().filter(|workload| workload.model == TxModel::Full)
    }

    pub(crate) fn capacity(&self) -> Capacity {
        Capacity {
            bytes: self.settings.max_block_size.map_or(u64::MAX, |size| size.0 as u64),
            gas: self.environment.fee_market().map_or(u64::MAX, |market| market.gas_limit()),
        }
    }

    pub(crate) fn has_attackers(&self) -> bool {
        self.behaviours.iter().any(|own| *own != HONEST)
    }
}

fn read_proposers(names: &[String], roster: &Roster, tree: &Value) -> Result<Vec<NodeId>> {
    if matches!(names, [only] if same_key(only, RANDOM)) {
        return Ok(Vec::new());
    }
    let locate = |cause| tree.error_at(&format!("{PATH}.proposers"), cause);
    names.iter().map(|name| roster.one(name).map_err(locate)).collect()
}
