//! Attackers who hold their EBs back, or fill them with transactions that nobody has seen.

use chainsim_node::engine::{NodeId, Rng, Simulation, Time};
use chainsim_node::network::{Item, RelayContext};

use super::{Linear, RELEASE};
use crate::channels::Cargo;
use crate::node::task::Task;
use crate::node::{Birth, Cx, Node};
use crate::seen::Seen;
use crate::store::{EbId, Store, TxId};

/// A larger draw counts as this many, so that a wild distribution cannot take all memory.
const MAX_PLANTED: u64 = 1_000_000;

pub(super) struct Attacker {
    withholds_ebs: bool,
    /// The EBs that it has just made, and has yet to share with the others.
    pub(super) unshared: Vec<EbId>,
    /// Set if it plants transactions.
    planting: Option<Rng>,
}

impl Attacker {
    pub(super) fn new(Birth { node, seed, parameters, .. }: Birth<'_>) -> Option<Box<Self>> {
        let is_among = |attackers: &[NodeId]| attackers.binary_search(&node).is_ok();
        let withholds_ebs =
            parameters.late_eb.as_ref().is_some_and(|late| is_among(&late.attackers));
        let plants = parameters.late_tx.as_ref().is_some_and(|late| is_among(&late.attackers));
        let planting = plants.then(|| seed.stream("late-tx", node.0.into()));
        (withholds_ebs || plants)
            .then(|| Box::new(Self { withholds_ebs, unshared: Vec::new(), planting }))
    }
}

pub(super) fn planted(eb: EbId, store: &Store) -> Vec<TxId> {
    store[eb].txs[..store[eb].planted].to_vec()
}

impl<'a> Node<'a, Linear> {
    pub(super) fn withholds_ebs(&self) -> bool {
        self.rules.attacker.as_ref().is_some_and(|attacker| attacker.withholds_ebs)
    }

    /// The transactions with which the node begins its next EB.
    pub(super) fn plant_txs(&mut self, slot: u64, cx: &mut Cx<'a, Linear>) -> Vec<TxId> {
        let parameters = cx.shared().parameters;
        let planting = self.rules.attacker.as_mut().and_then(|attacker| attacker.planting.as_mut());
        let (Some(rng), Some(attack)) = (planting, &parameters.late_tx) else { return Vec::new() };
        let is_on = (attack.start..=attack.stop).contains(&Time::from_secs(slot));
        if !is_on || !rng.chance(attack.probability) {
            return Vec::new();
        }
        let count = (attack.count.sample(rng) as u64).min(MAX_PLANTED);
        let size = |_| match parameters.tx.are_simulated {
            true => parameters.tx.draw_bytes(rng),
            false => parameters.eb.filler_bytes / count,
        };
        let sizes: Vec<u64> = (0..count).map(size).collect();
        sizes.into_iter().map(|bytes| self.invent_tx(bytes, true, cx)).collect()
    }

    /// Keeps an EB of the attackers to itself for the attack's delay.
    pub(super) fn withhold(eb: EbId, cx: &mut Cx<'a, Linear>) {
        let attack = cx.shared().parameters.late_eb.as_ref().expect("only attackers withhold");
        cx.set_timer(cx.now() + attack.delay, Task::timer(eb.0, RELEASE));
    }
}

/// Hands each new EB of an attacker, and what is planted in it, to all the others.
pub(super) fn share_withheld_ebs(sim: &mut Simulation<Node<'_, Linear>>) {
    let Some(attack) = &sim.shared().parameters.late_eb else { return };
    let mut ebs = Vec::new();
    for &attacker in &attack.attackers {
        sim.act(attacker, |node, _| {
            node.rules.attacker.iter_mut().for_each(|own| ebs.append(&mut own.unshared))
        });
    }
    for eb in ebs {
        let store = &sim.shared().store;
        let (producer, txs) = (store[eb].producer, planted(eb, store));
        let mut cargo = vec![(eb.item(), store[eb].bytes)];
        cargo.extend(txs.iter().map(|&tx| (tx.item(), store[tx].bytes.into())));
        for &other in &attack.attackers {
            if other != producer && sim.is_online(other) {
                cargo
                    .iter()
                    .for_each(|&(item, bytes)| hand_over(item, bytes, [producer, other], sim));
                sim.act(other, |node, cx| {
                    node.rules.ebs.take_as_valid(eb, cx);
                    Node::withhold(eb, cx);
                    node.vote_when_safe(eb, cx);
                });
            }
        }
    }
}

fn hand_over(
    item: Item,
    bytes: u64,
    [from, to]: [NodeId; 2],
    sim: &mut Simulation<Node<'_, Linear>>,
) {
    let (kind, id) = (Cargo::of(item).kind(), item.id);
    sim.act(from, |_, cx| cx.observe(Seen::Sent { kind, id, to, bytes }));
    sim.act(to, |_, cx| {
        let is_first = cx.hold(item);
        cx.observe(Seen::Received { kind, id, from, is_first });
    });
}
