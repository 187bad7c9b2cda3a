//! What happens to the network as a whole: slots, and new transactions.

use chainsim_engine::{NodeId, Rng, Seed, Simulation, Span, Time};
use chainsim_ledger::{Fate, Transfer, TxModel};
use chainsim_settings::Rate;

use crate::diffusion::Diffusion;
use crate::miner::Miner;
use crate::model::PowModel;
use crate::record::Seen;

pub(crate) struct Sources<'a> {
    model: &'a PowModel,
    slots_done: u64,
    elections: Rng,
    /// By node.
    pub(crate) stakes: Vec<f64>,
    pub(crate) online: Vec<NodeId>,
    /// Of full transactions.
    rate: f64,
    next_tx: Time,
    tx_draws: Rng,
}

impl<'a> Sources<'a> {
    pub(crate) fn new(model: &'a PowModel, seed: Seed) -> Self {
        let mut sources = Self {
            model,
            slots_done: 0,
            elections: seed.stream("leaders", 0),
            stakes: Vec::new(),
            online: Vec::new(),
            rate: 0.0,
            next_tx: Time::NEVER,
            tx_draws: seed.stream("transactions", 0),
        };
        if let Some(workload) = model.workload(TxModel::Full) {
            sources.set_rate(workload.rate, Time::ZERO);
        }
        sources
    }

    /// The process is memoryless, so a change may draw afresh.
    pub(crate) fn set_rate(&mut self, Rate(rate): Rate, now: Time) {
        if std::mem::replace(&mut self.rate, rate) != rate {
            self.draw_next_tx(now);
        }
    }

    fn draw_next_tx(&mut self, now: Time) {
        let gap = Span::from_secs_f64(self.tx_draws.exponential() / self.rate);
        self.next_tx = if self.rate > 0.0 { now + gap } else { Time::NEVER };
    }

    fn next_slot(&self) -> Time {
        match self.model.leader {
            Some(_) => Time::ZERO + self.model.settings.block_interval.0 * (self.slots_done + 1),
            None => Time::NEVER,
        }
    }

    pub(crate) fn due(&self) -> Time {
        self.next_tx.min(self.next_slot())
    }

    /// Call it when the clock is at [`due`](Self::due).
    pub(crate) fn fire<D: Diffusion>(&mut self, sim: &mut Simulation<Miner<'_, D>>) {
        match &self.model.leader {
            Some(rule) if self.next_slot() < self.next_tx => {
                let mut leaders = rule.elect(self.slots_done, &self.stakes, &mut self.elections);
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
        let workload = self.model.workload(TxModel::Full).expect("only full transactions are due");
        let (rng, count) = (&mut self.tx_draws, self.online.len() as u64);
        let (tx, value, place) = (workload.draw(rng), workload.value.sample(rng), rng.below(count));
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
        self.draw_next_tx(sim.now());
    }
}
