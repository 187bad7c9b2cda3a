//! Folding history into tallies once its fate is final, so that memory stays flat.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use chainsim_engine::{NodeId, Simulation};
use chainsim_ledger::{BlockId, TxId};
use chainsim_network::LinkFaults;

use crate::chain::Chain;
use crate::diffusion::{BLOCK, Diffusion, Subject};
use crate::fork_choice::Choice;
use crate::miner::Miner;
use crate::record::Recorder;

/// Settling looks at every node and every message, so it waits for this many blocks.
pub(crate) fn batch(chain: &Chain<'_>) -> usize {
    if chain.pools().is_some() { 16 } else { 256 }
}

fn members<'s, 'a, D: Diffusion>(
    sim: &'s Simulation<Miner<'a, D>>,
) -> impl Iterator<Item = &'s Miner<'a, D>> {
    sim.nodes()
        .zip(&sim.shared().is_member)
        .filter(|(_, is_member)| **is_member)
        .map(|(miner, _)| miner)
}

/// Counts and drops the blocks before the last one that everything in use descends from.
pub(crate) fn settle<D: Diffusion>(sim: &mut Simulation<Miner<'_, D>>) {
    let (chain, mut oldest_tx) = (sim.shared(), TxId(u32::MAX));
    let in_flight = sim.pending_messages().filter_map(|(_, message)| match D::subject(message) {
        Subject::Block(block) => Some(block),
        Subject::Tx(tx) => {
            oldest_tx = oldest_tx.min(tx);
            None
        }
    });
    let tips = members(sim).flat_map(|miner| [miner.tip, miner.public_tip()]);
    let delayed = chain.model.settings.consensus_delay.iter().flat_map(|_| chain.tree.blocks());
    let delayed = delayed
        .filter(|&block| chain.facts[block].mined_at >= sim.now() && !chain.is_published(block));
    let waiting = chain.held.iter().flatten().copied().chain(chain.arrivals.blocks());
    let in_use = tips.chain(in_flight).chain(delayed).chain(waiting);
    let shared = in_use.fold(chain.best, |one, other| chain.tree.common_ancestor(one, other));
    let root = chain.tree.ancestor(shared, chain.lookback());
    for block in chain.tree.blocks().take_while(|&block| block != root) {
        sim.networks_mut().for_each(|network| D::retire(network, Subject::Block(block)));
    }
    let (chain, recorder) = sim.parts_mut();
    if root != chain.tree.root() {
        count(chain, recorder, root, Some(root));
        chain.settle(root);
        recorder.drop_before(root, chain);
    }
    chain.pause_size = chain.tree.held() + batch(chain).max(chain.tree.held() / 2);
    for tx in retire_txs(chain, recorder, oldest_tx) {
        sim.networks_mut().for_each(|network| D::retire(network, Subject::Tx(tx)));
    }
}

/// Counts the blocks after the root, up to `last`, by whether they lead to `tip`.
pub(crate) fn count(
    chain: &mut Chain<'_>,
    recorder: &mut Recorder<'_>,
    tip: BlockId,
    last: Option<BlockId>,
) {
    for (block, is_main) in chain.tree.fates(tip) {
        recorder.settle(chain, block, is_main);
        if is_main
            && let Some(pools) =
                chain.body_source.as_mut().and_then(|body_source| body_source.pools.as_mut())
        {
            let (facts, height) = (&chain.facts[block], chain.tree.header(block).height);
            facts.txs().iter().for_each(|&tx| pools.confirm(tx, height, facts.mined_at));
        }
        if Some(block) == last {
            break;
        }
    }
}

fn retire_txs(
    chain: &mut Chain<'_>,
    recorder: &mut Recorder<'_>,
    oldest_in_flight: TxId,
) -> Vec<TxId> {
    let Some(next) = chain.pools().map(|pools| pools.next_id()) else { return Vec::new() };
    let in_blocks = chain.tree.blocks().skip(1).flat_map(|block| chain.facts[block].txs());
    let (in_use, mut retired) =
        (in_blocks.fold(next.min(oldest_in_flight), |oldest, &tx| oldest.min(tx)), Vec::new());
    if let Some(pools) = chain.pools_mut() {
        pools.retire(in_use, |id, transfer, fate| {
            recorder.settle_tx(id, transfer, fate);
            retired.push(id);
        });
    }
    retired
}

/// The nodes whose chains count at the end: the live honest ones, and the live attackers whose
/// blocks can reach one of those.
fn witnesses<D: Diffusion>(sim: &Simulation<Miner<'_, D>>, faults: &LinkFaults) -> Vec<NodeId> {
    let live = NodeId::all(sim.node_count()).filter(|&node| sim.is_online(node));
    let (honest, mut attackers): (Vec<_>, Vec<_>) =
        live.partition(|&node| sim.node(node).attacker.is_none());
    attackers.retain(|&from| {
        honest.is_empty() || honest.iter().any(|&to| !faults.blocks(from, to, BLOCK))
    });
    [honest, attackers].concat()
}

/// The best chain that a witness has. Among equals it is the one that most of them are on, and
/// then the one that was finished first.
pub(crate) fn final_tip<D: Diffusion>(
    sim: &Simulation<Miner<'_, D>>,
    faults: &LinkFaults,
) -> BlockId {
    let (chain, witnesses, mut counts) = (sim.shared(), witnesses(sim, faults), BTreeMap::new());
    let is_best_known = witnesses.iter().any(|&node| chain.tree.knows(node, chain.best));
    if witnesses.is_empty() || is_best_known && matches!(chain.choice, Choice::Ghost) {
        return chain.best;
    }
    for tip in witnesses.iter().map(|&node| sim.node(node).public_tip()) {
        counts
            .entry(tip.number().wrapping_sub(chain.tree.root().number()))
            .or_insert((0, tip))
            .0 += 1;
    }
    let mut tips: Vec<(u32, BlockId)> = counts.into_values().collect();
    tips.sort_by_key(|&(count, _)| Reverse(count));
    let tips = tips.into_iter().map(|(_, tip)| tip).chain(is_best_known.then_some(chain.best));
    tips.reduce(|best, tip| if chain.beats(tip, best) { tip } else { best }).unwrap_or(chain.best)
}
