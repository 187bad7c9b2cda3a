//! The keys of `network` that have no effect in a scenario.
//!
//! A saved scenario spells out its defaults, so only a value that differs from its default counts.

use chainsim_model::Input;
use chainsim_settings::Duration;
use serde_json::json;

use super::regions::Region;
use super::{Change, Network, Overlay, Shape};
use crate::bandwidths::{Contention, Draw};

impl Network {
    /// What the user should know about how it was read. Compact blocks are for a family that knows
    /// its `largest_block`.
    pub fn notices(
        &self,
        Input { tree, plan, .. }: Input<'_>,
        largest_block: Option<f64>,
    ) -> Vec<String> {
        let settings = &self.settings;
        let link_law = settings.bandwidth.filter(|_| settings.is_mesh());
        let laws: Vec<_> = self.node_laws().chain(link_law).collect();
        let is_unlimited = !self.limits_nodes();
        let are_constant = !self.has_drift && laws.iter().all(|law| law.as_constant().is_some());
        let are_above_floor = laws.iter().all(|law| law.as_constant() >= settings.min_bandwidth);
        let (draws_always, has_floor) =
            (settings.bandwidth_draw == Some(Draw::Always), settings.min_bandwidth.is_some());
        let has_latency =
            !settings.latency.is_null() && settings.latency != json!(Duration::default());
        let is_latency_given =
            has_latency && tree.get("network.latency").is_some() && self.overlay != Overlay::Flood;
        let changes_latency =
            self.changes.iter().flatten().any(|change| !matches!(change.0, Change::Bandwidth(..)));
        let nodes = self.members.nodes();
        let shapes_links = tree.get("network.latency").is_none()
            || settings.bandwidth.is_none() && self.regions.iter().any(Region::has_bandwidth);
        let (no_limit, is_flooded) =
            ("there is no `bandwidth`", self.overlay == Overlay::Flood && self.has_hops());
        let rules = [
            ("contention", settings.contention == Some(Contention::Link) && is_unlimited, no_limit),
            ("bandwidth-draw", draws_always && is_unlimited, no_limit),
            ("bandwidth-draw", draws_always && are_constant, "no bandwidth is a distribution"),
            ("min-bandwidth", has_floor && is_unlimited && laws.is_empty(), no_limit),
            (
                "min-bandwidth",
                has_floor && are_constant && are_above_floor,
                "no bandwidth is below it",
            ),
            (
                "bandwidth",
                self.usual_bandwidths()[2].is_some() && plan.conditions.network.is_some(),
                "`conditions.network` draws the bandwidths from the start",
            ),
            ("skip-copies", self.skips_copies() && !is_flooded, "no message is flooded"),
            (
                "peers",
                settings.peers.as_ref().is_some_and(|peers| peers.count() != Some(8))
                    && matches!(self.shape, Shape::AllToAll)
                    && self.overlay != Overlay::Flood,
                "`dissemination` is `broadcast`",
            ),
            (
                "cities.same-city",
                settings.cities.as_ref().is_some_and(|cities| cities.has_idle_same_city()),
                "the `model` is `off`",
            ),
            ("latency", is_latency_given && nodes == 1, "there is only one node"),
            (
                "latency",
                is_latency_given && self.latencies.own_count() + 1 >= nodes && !changes_latency,
                "every link has a node with a latency of its own",
            ),
            // A fault may choose its nodes by region.
            (
                "regions",
                !self.regions.is_empty() && !shapes_links && !plan.has_faults(),
                "the links take their latency and bandwidth from other keys",
            ),
            (
                "compact-blocks",
                settings.compact().is_some() && largest_block.is_none(),
                "only `pow` has compact blocks",
            ),
            (
                "tcp-envelope.initial-cwnd-segments",
                tree.get("network.tcp-envelope.initial-cwnd-segments").is_some(),
                "`cold-bw-depth` sets where a cold link starts",
            ),
        ];
        let mut idle: Vec<_> = rules
            .into_iter()
            .filter(|rule| rule.1)
            .map(|(key, _, why)| (format!("network.{key}"), why))
            .collect();
        idle.dedup_by(|later, first| later.0 == first.0);
        let compact =
            settings.compact().zip(largest_block).map(|(all, bytes)| all.idle_keys(bytes));
        idle.extend(compact.into_iter().flatten().map(|(key, why)| (key.to_owned(), why)));
        let notes =
            idle.into_iter().map(|(key, why)| format!("note: `{key}` has no effect, as {why}"));
        self.topology.notices.iter().cloned().chain(notes).collect()
    }
}
