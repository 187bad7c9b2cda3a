//! What happens to the network as a whole: slots, and new transactions.

use chainsim_node::engine::{NodeId, Rng, Seed, Simulation, Time};
use chainsim_node::forks::{BlockChannel, Follower, Payments};
use chainsim_node::ledger::TxModel;
use chainsim_node::model::{Turns, whole_stakes};

use crate::leader::Election;
use crate::miner::Miner;
use crate::model::PowModel;
use crate::seen::Seen;

pub(crate) struct Sources<'a> {
    model: &'a PowModel,
    slots_done: u64,
    elections: Rng,
    /// By node.
    stakes: Vec<f64>,
    /// Of a rotation, and the slot at which they began.
    turns: (Turns, u64),
    pub(crate) online: Vec<NodeId>,
    /// Of full transactions.
    pub(crate) txs: Option<Payments<'a>>,
}

impl<'a> Sources<'a> {
    pub(crate) fn new(model: &'a PowModel, seed: Seed) -> Self {
        Self {
            model,
            slots_done: 0,
            elections: seed.stream("leaders", 0),
            stakes: Vec::new(),
            turns: Default::default(),
            online: Vec::new(),
            txs: model
                .workload(TxModel::Full)
                .map(|workload| Payments::new(workload, model.capacity(), seed)),
        }
    }

    pub(crate) fn set_stakes(&mut self, stakes: Vec<f64>) {
        if matches!(self.model.leader, Some(Election::Rotation)) && stakes != self.stakes {
            let holders = stakes.iter().filter(|&&stake| stake > 0.0).count().max(1) as u64;
            let turns = Turns::new(NodeId::all(stakes.len()).zip(whole_stakes(&stakes)));
            self.turns = (turns, self.slots_done - self.slots_done % holders);
        }
        self.stakes = stakes;
    }

    /// Call it when `online` has changed.
    pub(crate) fn choose_creators(&mut self) {
        self.txs.iter_mut().for_each(|txs| {
            txs.source.set_creators(&self.online, &self.model.environment.network.tx_weights())
        });
    }

    fn next_tx(&self) -> Time {
        self.txs.as_ref().map_or(Time::NEVER, |txs| txs.source.due())
    }

    fn next_slot(&self) -> Time {
        match self.model.leader {
            Some(_) => Time::ZERO + self.model.settings.block_interval.0 * (self.slots_done + 1),
            None => Time::NEVER,
        }
    }

    pub(crate) fn due(&self) -> Time {
        self.next_tx().min(self.next_slot())
    }

    /// Call it when the clock is at [`due`](Self::due).
    pub(crate) fn fire<C: BlockChannel>(&mut self, sim: &mut Simulation<Miner<'_, C>>) {
        match &self.model.leader {
            Some(election) if self.next_slot() < self.next_tx() => {
                let mut leaders = match election {
                    Election::Rule(rule) => {
                        rule.elect(self.slots_done, &self.stakes, &mut self.elections)
                    }
                    Election::Rotation => {
                        Vec::from_iter(self.turns.0.at(self.slots_done - self.turns.1))
                    }
                };
                if leaders.len() > 1 {
                    self.elections.shuffle(&mut leaders);
                    sim.parts_mut().0.store.defers_all = true;
                }
                for leader in leaders {
                    assert!(
                        leader.index() < self.stakes.len(),
                        "the leader rule elected no known node"
                    );
                    if sim.is_online(leader) {
                        sim.act(leader, Miner::build);
                    }
                }
                self.slots_done += 1;
            }
            _ => self.make_tx(sim),
        }
    }

    fn make_tx<C: BlockChannel>(&mut self, sim: &mut Simulation<Miner<'_, C>>) {
        let (now, (chain, recorder)) = (sim.now(), sim.parts_mut());
        let height = recorder.public.height(&chain.store) + 1;
        let (Some(txs), Some(pools)) = (&mut self.txs, &mut chain.store.pools) else { return };
        let (id, sender, is_taken) = txs.make(&self.online, (now, height), pools);
        sim.act(sender, |_, cx| {
            cx.observe(Seen::TxCreated(id));
            if is_taken {
                Miner::accept_tx(id, cx);
                C::spread(id, cx);
            }
        });
    }
}
