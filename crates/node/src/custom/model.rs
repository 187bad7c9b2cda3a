//! A checked scenario of a custom protocol.

use std::sync::Arc;

use chainsim_ledger::{KEYS_OF_FEES, LoadChange, UsualLoad, Workload};
use chainsim_model::{Input, Roster, Sections};
use chainsim_network::{Customs, Network};
use chainsim_settings::Result;
use serde_json::json;

use super::contract::Custom;
use super::wiring::Blueprint;
use crate::conduct::Conduct;

pub(super) struct CustomModel<P: Custom> {
    pub(super) settings: Arc<P::Settings>,
    pub(super) roster: Arc<Roster>,
    pub(super) network: Arc<Network>,
    /// By node.
    pub(super) conduct: Vec<Conduct>,
    /// On `AnyNetwork`.
    pub(super) workload: Option<Workload>,
    /// By assignment of the timeline.
    pub(super) load_changes: Vec<Option<LoadChange>>,
    pub(super) notices: Vec<String>,
    pub(super) sections: Sections,
}

impl<P: Custom> CustomModel<P> {
    pub(super) fn read(input: Input<'_>) -> Result<Self> {
        let (path, tree) = (format!("protocol.{}", P::NAME), input.tree);
        let settings: P::Settings = tree.parse_at(&path)?;
        let (mut nodes, network) = Network::read(input, Customs::of(P::Network::OVERLAY))?;
        if !P::Network::HAS_LEDGER {
            nodes.refuse_behaviours("")?;
        }
        let conduct = Conduct::read(&mut nodes)?;
        if conduct.iter().any(|own| matches!(own, Conduct::InvalidBlocks | Conduct::BadSync(_))) {
            return Err(tree.error_at("nodes", "only `bft` has `invalid-blocks` and `bad-sync`"));
        } else if !conduct.contains(&Conduct::Honest) {
            return Err(tree.error_at("nodes", "at least one node must be honest"));
        }
        let (mut sections, roster) = (network.sections(&nodes), nodes.roster);
        P::check(&settings, &roster).map_err(|cause| tree.error_at(&path, cause))?;
        let (mut notices, mut load_changes) = (network.notices(input, None), Vec::new());
        let read = || Workload::read(input, &roster, UsualLoad::default());
        let workload = P::Network::HAS_LEDGER.then(read).transpose()?;
        if let Some(workload) = &workload {
            workload.refuse_light(tree)?;
            sections.insert("transactions".into(), workload.resolved());
            let idle = workload.idle_keys(UsualLoad::default(), KEYS_OF_FEES).into_iter();
            notices.extend(idle.map(|(key, why)| format!("note: `{key}` has no effect, as {why}")));
            let changes = input.assignments.iter().map(|change| workload.read_change(change));
            load_changes = changes.collect::<Result<_>>()?;
        }
        sections.insert("protocol".into(), json!({P::NAME: settings}));
        Ok(Self {
            settings: settings.into(),
            roster: roster.into(),
            network: network.into(),
            conduct,
            workload,
            load_changes,
            notices,
            sections,
        })
    }
}
