//! What all nodes of a run share.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::rc::Rc;

use chainsim_engine::{NodeId, Seed, Span, Time};
use chainsim_node::{Committee, Conduct, Load, Sides};

use crate::block::Block;
use crate::config::Config;
use crate::model::BftModel;

/// By node: the members that it passes messages on to, and syncs from.
type Graph = Vec<Vec<NodeId>>;

/// What any node may see of another, for free.
pub(crate) struct Peer {
    pub(crate) tip: Rc<Block>,
    /// A bit for each cause that keeps it offline.
    pub(crate) outages: u8,
    /// The chance that it fails a sync request.
    pub(crate) sync_failure: f64,
}

pub(crate) struct World<'a> {
    pub(crate) model: &'a BftModel,
    /// By version. An epoch is named for the version that holds in it.
    pub(crate) configs: Vec<Rc<Config>>,
    /// By version too.
    pub(crate) graphs: Vec<Rc<Graph>>,
    pub(crate) committees: Vec<Rc<Committee>>,
    /// Those of a mesh, among all nodes that may ever join.
    links: Option<Graph>,
    /// By node, as are the next two.
    stakes: Cow<'a, [u64]>,
    tx_weights: Vec<u64>,
    pub(crate) peers: Vec<Peer>,
    pub(crate) sides: Sides,
    seed: Seed,
    pub(crate) load: Load,
    /// Every block that some node's chain may still need, in the order of their making.
    blocks: VecDeque<Rc<Block>>,
    /// Whether checks are events of their own. If not, their time is added to the link's.
    pub(crate) checks_apart: bool,
    /// Whether anyone wants to know of each message that arrives.
    pub(crate) is_watched: bool,
    /// Timeouts at all nodes since an honest one last committed.
    pub(crate) timeouts: u64,
    /// The run pauses at each commit that reaches this height, or this many transactions.
    pub(crate) pause_at: (u64, u64),
}

impl<'a> World<'a> {
    pub(crate) fn new(
        model: &'a BftModel,
        genesis: &Rc<Block>,
        links: Option<Graph>,
        seed: Seed,
    ) -> Self {
        let peer = |(conduct, node): (&Conduct, NodeId)| Peer {
            tip: genesis.clone(),
            outages: 0,
            sync_failure: match conduct {
                Conduct::BadSync(chance) => {
                    chance.sample(&mut seed.stream("sync failures", model.members().label(node)))
                }
                _ => 0.0,
            },
        };
        let mut world = Self {
            model,
            configs: Vec::new(),
            peers: model.conduct.iter().zip(NodeId::all(model.conduct.len())).map(peer).collect(),
            graphs: Vec::new(),
            committees: Vec::new(),
            links,
            stakes: model.nodes.roster.stakes(seed),
            tx_weights: model.network.tx_weights(),
            sides: Sides::new(model.members(), &model.conduct, seed),
            seed,
            load: Load::new(&model.load, model.members(), seed),
            blocks: VecDeque::from([genesis.clone()]),
            checks_apart: model.network.limits_cores() || model.network.has_hops(),
            is_watched: false,
            timeouts: 0,
            pause_at: (u64::MAX, u64::MAX),
        };
        world.publish(model.first_config(), Time::ZERO);
        world
    }

    /// Transactions from now on must fit its blocks. New members bring a new graph.
    pub(crate) fn publish(&mut self, config: Config, now: Time) {
        self.load.generate_before(now);
        self.load.room = self.model.room(&config);
        let version = self.configs.len();
        let has_same_members =
            self.configs.last().is_some_and(|last| last.members == config.members);
        self.configs.push(Rc::new(config));
        if has_same_members {
            self.graphs.push(self.graphs[version - 1].clone());
            self.committees.push(self.committees[version - 1].clone());
        } else {
            let (members, quorum) =
                (&self.configs[version].members, self.model.settings.r#unsafe.quorum);
            self.committees.push(Rc::new(Committee::new(members, &self.stakes, quorum)));
            self.graphs.push(Rc::new(self.graph_of(version)));
        }
        self.choose_creators(now);
    }

    /// A node of a mesh still relays after it has left.
    fn graph_of(&self, version: usize) -> Graph {
        let Some(links) = &self.links else {
            let rng = &mut self.seed.stream("neighbours", version as u64);
            return self.model.network.draw_neighbours(&self.configs[version].members, rng);
        };
        let joined = |peers: &Vec<NodeId>| {
            peers.iter().copied().filter(|&peer| self.has_joined(peer)).collect()
        };
        links.iter().map(joined).collect()
    }

    /// Clients send their transactions to members that answer, as long as there are any.
    pub(crate) fn choose_creators(&mut self, now: Time) {
        self.load.generate_before(now);
        let members = &self.configs[self.configs.len() - 1].members;
        let live: Vec<_> = members.iter().copied().filter(|&node| self.speaks(node)).collect();
        self.load
            .source
            .set_creators(if live.is_empty() { members } else { &live }, &self.tx_weights);
    }

    /// Whether a node is online, and not silent. To the others, those two look the same.
    pub(crate) fn speaks(&self, node: NodeId) -> bool {
        self.peers[node.index()].outages == 0 && self.model.conduct[node.index()] != Conduct::Silent
    }

    /// Those among the latest members or, for a node that leaves, among the members of its epoch.
    pub(crate) fn neighbours(&self, node: NodeId) -> &[NodeId] {
        let version = match self.latest_config().has(node) {
            true => self.configs.len() - 1,
            false => self.peers[node.index()].tip.config as usize,
        };
        &self.graphs[version][node.index()]
    }

    /// Whether any configuration so far has had the node as a member.
    pub(crate) fn has_joined(&self, node: NodeId) -> bool {
        self.configs.iter().any(|config| config.has(node))
    }

    pub(crate) fn latest_config(&self) -> &Rc<Config> {
        &self.configs[self.configs.len() - 1]
    }

    /// Whether a node votes now, or will once its chain has the latest configuration.
    pub(crate) fn takes_part(&self, node: NodeId) -> bool {
        self.configs[self.peers[node.index()].tip.config as usize].has(node)
            || self.latest_config().has(node)
    }

    /// The honest nodes that take part.
    pub(crate) fn honest(&self) -> impl Iterator<Item = NodeId> + Clone {
        NodeId::all(self.peers.len())
            .filter(|&node| self.model.is_honest(node) && self.takes_part(node))
    }

    /// Makes the transactions that are sent up to now.
    pub(crate) fn generate(&mut self, now: Time) {
        self.load.generate_before(now + Span::NANOSECOND);
    }

    pub(crate) fn keep(&mut self, block: Block) -> Rc<Block> {
        self.blocks.push_back(Rc::new(block));
        self.blocks[self.blocks.len() - 1].clone()
    }

    /// Drops the blocks that lie below `height`, and the transactions before `index`.
    pub(crate) fn forget(&mut self, height: u64, index: u64) {
        while self.blocks.pop_front_if(|block| block.height < height).is_some() {}
        self.load.forget_before(index);
    }
}
