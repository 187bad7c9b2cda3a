//! What happens to the network as a whole: slots, and new transactions.

use chainsim_engine::{NodeId, Rng, Seed, Simulation, Time};
use chainsim_ledger::{Fate, Source, Transfer, TxModel};
use chainsim_model::{Turns, whole_stakes};

use crate::diffusion::Diffusion;
use crate::leader::Election;
use crate::miner::Miner;
use crate::model::PowModel;
use crate::record::Seen;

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
    pub(crate) txs: Option<Source>,
    payments: Rng,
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
            txs: model.workload(TxModel::Full).map(|workload| Source::new(workload, seed)),
            payments: seed.stream("payments", 0),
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
        self.txs
            .iter_mut()
            .for_each(|txs| txs.set_creators(&self.online, &self.model.network.tx_weights()));
    }

    fn next_tx(&self) -> Time {
        self.txs.as_ref().map_or(Time::NEVER, Source::due)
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
    pub(crate) fn fire<D: Diffusion>(&mut self, sim: &mut Simulation<Miner<'_, D>>) {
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
                    sim.parts_mut().0.defer_all();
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

    fn make_tx<D: Diffusion>(&mut self, sim: &mut Simulation<Miner<'_, D>>) {
        let (Some(workload), Some(txs)) = (self.model.workload(TxModel::Full), &mut self.txs)
        else {
            return;
        };
        let (made, rng, count) = (txs.make(), &mut self.payments, self.online.len() as u64);
        let (tx, value) = (workload.price(made.bytes, rng), workload.value.sample(rng));
        // A file may name a node that is down.
        let place = self
            .online
            .binary_search(&made.creator)
            .map_or_else(|_| rng.below(count), |place| place as u64);
        let other_place = (place + 1 + rng.below(count.saturating_sub(1))) % count.max(1);
        let [sender, recipient] = [place, other_place]
            .map(|place| self.online.get(place as usize).copied().unwrap_or_default());
        let verdict = match self.model.capacity().holds(&tx) {
            true => (count == 0).then_some(Fate::Dropped),
            false => Some(Fate::Rejected),
        };
        let transfer = Transfer {
            tx,
            created: sim.now(),
            height: sim.shared().height() + 1,
            sender,
            recipient,
            value,
        };
        sim.act(sender, |_, cx| {
            let id = cx
                .shared_mut()
                .pools_mut()
                .expect("full transactions have pools")
                .add(transfer, verdict);
            cx.observe(Seen::TxCreated(id));
            if verdict.is_none() {
                Miner::pool(id, cx);
                D::spread(id, cx);
            }
        });
    }
}
