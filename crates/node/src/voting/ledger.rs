//! What all voters of a run share: the epochs, the blocks, and the transactions that wait.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use chainsim_engine::{Dice, NodeId, Seed, Span};
use chainsim_ledger::{Receipt, Workload};
use chainsim_model::Roster;

use super::block::{Block, Digest};
use super::conduct::Conduct;
use super::epoch::Epoch;
use super::load::Load;
use super::own_pools::OwnPools;
use super::sides::Sides;
use crate::environment::Environment;

/// Run-wide state that holds a [`Ledger`].
pub trait HasLedger {
    /// That ledger.
    fn ledger(&self) -> &Ledger;

    /// The same, for the kit to change.
    fn ledger_mut(&mut self) -> &mut Ledger;
}

/// A height, and the transactions of a chain.
pub(super) type Extent = [u64; 2];

/// Some bundles and, in a fee market, the places of the transactions that their commit takes.
pub(super) type Unconfirmed = (Vec<u64>, Option<Vec<u32>>);

/// What the kit keeps for the voters of a run.
pub struct Ledger {
    /// The first block.
    pub genesis: Arc<Block>,
    /// By number. The director adds the first before any node runs.
    pub epochs: Vec<Arc<Epoch>>,
    /// By node.
    pub conduct: Arc<[Conduct]>,
    /// Which face of an equivocator each node sees.
    pub sides: Arc<Sides>,
    pub(crate) roster: Arc<Roster>,
    /// By node: whether any epoch so far has had it as a member.
    pub(super) has_joined: Vec<bool>,
    pub(super) load: Load,
    pub(super) check: Span,
    /// Every block that some node's chain may still need, in the order of their making.
    pub(super) blocks: VecDeque<Arc<Block>>,
    /// In a DAG: those blocks by their height, their parent and their leader.
    pub(super) orders: BTreeMap<(u64, Digest, u64), Arc<Block>>,
    /// The bundles of those at whose height no honest node has committed yet.
    pub(super) unconfirmed: BTreeMap<(u64, Digest), Unconfirmed>,
    /// What a fee market has made of each. Its bundles may be gone when the next node asks.
    pub(super) executions: BTreeMap<(u64, Digest), (Vec<u32>, u128, Receipt)>,
    pub(super) digests: Dice,
    /// Whether each node works out every order for itself.
    pub(super) is_plain: bool,
    /// The run pauses at each block that reaches either of these.
    pub(super) goal: Extent,
    /// The most that any block has reached.
    pub(super) built: Extent,
    /// By node: its last commit. It is kept only for the closed form of catching up.
    pub(super) tips: Option<Vec<Arc<Block>>>,
    /// By node: the chance that it fails a request for blocks.
    pub(super) sync_failures: Vec<f64>,
}

impl Ledger {
    /// With genesis, and no epoch yet.
    pub fn new(
        environment: &Environment,
        roster: Arc<Roster>,
        conduct: Arc<[Conduct]>,
        seed: Seed,
    ) -> Self {
        let (members, none) = (environment.members(), Workload::default());
        let workload = environment.workload.as_ref().unwrap_or(&none);
        let genesis =
            Arc::new(Block { digest: seed.stream("genesis", 0).bits() | 1, ..Block::default() });
        let failure = |(node, conduct): (NodeId, &Conduct)| match conduct {
            Conduct::BadSync(chance) => {
                chance.sample(&mut seed.stream("sync failures", members.label(node)))
            }
            _ => 0.0,
        };
        Self {
            epochs: Vec::new(),
            sides: Arc::new(Sides::new(members, &conduct, seed)),
            has_joined: vec![false; conduct.len()],
            load: Load::new(workload, members, seed),
            check: workload.check.unwrap_or_default().0,
            blocks: VecDeque::from([genesis.clone()]),
            orders: BTreeMap::new(),
            unconfirmed: BTreeMap::new(),
            executions: BTreeMap::new(),
            digests: seed.dice("digests"),
            is_plain: false,
            goal: [u64::MAX; 2],
            built: [0; 2],
            tips: None,
            sync_failures: NodeId::all(conduct.len()).zip(&*conduct).map(failure).collect(),
            genesis,
            roster,
            conduct,
        }
    }

    /// Lets each transaction wait only at the node where it is made, as in a DAG.
    pub fn with_own_pools(mut self, seed: Seed) -> Self {
        self.load.own = Some(OwnPools::new(self.conduct.len(), seed.stream("redirects", 0)));
        self
    }

    /// Whether a node follows the protocol.
    #[inline]
    pub fn is_honest(&self, node: NodeId) -> bool {
        matches!(self.conduct[node.index()], Conduct::Honest)
    }

    /// Whether any epoch so far has had the node as a member.
    pub fn has_joined(&self, node: NodeId) -> bool {
        self.has_joined[node.index()]
    }

    /// The epoch that was added last.
    pub fn latest_epoch(&self) -> &Epoch {
        &self.epochs[self.epochs.len() - 1]
    }

    /// Whether a node with that last commit votes now, or will once it has caught up.
    pub fn takes_part(&self, node: NodeId, tip: &Block) -> bool {
        self.epochs[tip.next_epoch as usize].has(node) || self.latest_epoch().has(node)
    }

    /// Those among the latest members or, for a node that leaves, among the members of its epoch.
    pub fn neighbours(&self, node: NodeId, tip: &Block) -> &[NodeId] {
        let (latest, own) = (self.latest_epoch(), &self.epochs[tip.next_epoch as usize]);
        &if latest.has(node) { latest } else { own }.neighbours[node.index()]
    }

    #[inline]
    pub(super) fn is_at_goal(&self, [height, txs]: Extent) -> bool {
        height >= self.goal[0] || txs >= self.goal[1]
    }
}
