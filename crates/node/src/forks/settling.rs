//! Finding the history whose fate is final, so that memory stays flat.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use chainsim_engine::{NodeId, Simulation};
use chainsim_ledger::{BlockId, Fate, Transfer, TxId};
use chainsim_network::LinkFaults;

use super::channel::{BLOCK, BlockChannel, Subject};
use super::follower::Follower;
use super::fork_choice::Choice;
use super::public::PublicChain;
use super::store::ForkingChain;

/// What a run may still need.
pub struct Unsettled {
    /// Every such block descends from this one.
    pub root: BlockId,
    txs_in_flight: Vec<TxId>,
}

impl Unsettled {
    /// Looks at every node and every message. `others` are further blocks in use, at least one.
    /// The root stays `lookback` before them all.
    pub fn find<C: BlockChannel, P: Follower<Message = C::Message, Network = C::Network>>(
        sim: &Simulation<P>,
        others: impl Iterator<Item = BlockId>,
        lookback: u64,
    ) -> Self {
        let (store, mut txs_in_flight) = (sim.shared().store(), Vec::new());
        let in_flight = sim.pending_messages().filter_map(|message| match C::subject(message) {
            Subject::Block(block) => Some(block),
            Subject::Tx(tx) => {
                txs_in_flight.push(tx);
                None
            }
        });
        let at_nodes = store.members().map(|node| sim.node(node)).flat_map(|node| {
            [node.tip(), node.public_tip()].into_iter().chain(node.inbox().held.iter().copied())
        });
        let in_use = others.chain(at_nodes).chain(in_flight).chain(store.arrivals.blocks());
        let shared = in_use.reduce(|one, other| store.tree.common_ancestor(one, other));
        Self {
            root: store.tree.ancestor(shared.expect("a block is in use"), lookback),
            txs_in_flight,
        }
    }

    /// Drops the blocks before the root, which must have been counted. Returns the transactions
    /// whose fate is then final, and drops those too.
    pub fn drop_the_rest<
        C: BlockChannel,
        P: Follower<Message = C::Message, Network = C::Network>,
    >(
        self,
        sim: &mut Simulation<P>,
    ) -> Vec<(TxId, Transfer, Fate)> {
        for block in sim.shared().store().tree.blocks().take_while(|&block| block != self.root) {
            sim.networks_mut().for_each(|network| C::retire(network, Subject::Block(block)));
        }
        let (now, store) = (sim.now(), sim.parts_mut().0.store_mut());
        store.timeouts.retain(|_, due| *due > now);
        let retired = store.drop_before(self.root, self.txs_in_flight);
        for &(tx, ..) in &retired {
            sim.networks_mut().for_each(|network| C::retire(network, Subject::Tx(tx)));
        }
        retired
    }
}

/// The nodes whose chains count at the end: the live honest ones, and the live attackers whose
/// blocks can reach one of those.
fn witnesses<P: Follower>(sim: &Simulation<P>, faults: &LinkFaults) -> Vec<NodeId> {
    let live = NodeId::all(sim.node_count()).filter(|&node| sim.is_online(node));
    let (mut attackers, honest): (Vec<_>, Vec<_>) =
        live.partition(|&node| sim.node(node).is_attacker());
    attackers.retain(|&from| {
        honest.is_empty() || honest.iter().any(|&to| !faults.blocks(from, to, BLOCK))
    });
    [honest, attackers].concat()
}

/// The best chain that a witness has at the end of a run. Among equals it is the one that most of
/// them are on, and then the one that was finished first.
pub fn final_tip<P: Follower>(
    sim: &Simulation<P>,
    public: &PublicChain,
    faults: &LinkFaults,
) -> BlockId {
    let (store, witnesses, mut counts) =
        (sim.shared().store(), witnesses(sim, faults), BTreeMap::new());
    let is_best_known = witnesses.iter().any(|&node| store.tree.knows(node, public.best));
    if witnesses.is_empty() || is_best_known && matches!(store.choice, Choice::Ghost) {
        return public.best;
    }
    for tip in witnesses.iter().map(|&node| sim.node(node).public_tip()) {
        counts
            .entry(tip.number().wrapping_sub(store.tree.root().number()))
            .or_insert((0, tip))
            .0 += 1;
    }
    let mut tips: Vec<(u32, BlockId)> = counts.into_values().collect();
    tips.sort_by_key(|&(count, _)| Reverse(count));
    let tips = tips.into_iter().map(|(_, tip)| tip).chain(is_best_known.then_some(public.best));
    let view = store.tree.view(Some(store.public()));
    let better =
        |best, tip| if store.choice.compare(&view, best, tip) == best { best } else { tip };
    tips.reduce(better).unwrap_or(public.best)
}
