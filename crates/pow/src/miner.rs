//! One miner: publish at the deadline, receive, choose a tip, and move the deadline.

use std::collections::VecDeque;
use std::marker::PhantomData;

use chainsim_engine::{Context, NodeId, Protocol, Rng, Time, TimerId};
use chainsim_ledger::{BlockId, TxId};

use crate::attacker::Attacker;
use crate::chain::Chain;
use crate::diffusion::{Diffusion, Hops};
use crate::race::{Outlook, Race, shifted};
use crate::record::{Recorder, Seen};
use crate::{Behaviour, Cause};

pub(crate) enum Alarm {
    Deadline,
    /// The consensus delay of a block is over.
    Agreed(BlockId),
    /// Every message of this instant is in.
    Arrivals,
}

pub(crate) struct Miner<'a, D> {
    /// What it mines on.
    pub(crate) tip: BlockId,
    pub(crate) attacker: Option<Box<Attacker>>,
    /// For compact blocks, if there are any.
    pub(crate) compact_rng: Option<Rng>,
    pub(crate) hops: Hops,
    race: Race,
    pending: Option<(TimerId, Time)>,
    mined: u64,
    run: PhantomData<(&'a (), D)>,
}

impl<'a, D: Diffusion> Protocol for Miner<'a, D> {
    type Message = D::Message;
    type Timer = Alarm;
    type Network = D::Network;
    type Shared = Chain<'a>;
    type Observation = Seen;
    type Observer = Recorder<'a>;

    #[inline]
    fn on_timer(&mut self, alarm: Alarm, cx: &mut Context<Self>) {
        match alarm {
            Alarm::Deadline => self.build(cx),
            Alarm::Agreed(block) => self.on_agreed(block, cx),
            Alarm::Arrivals => self.on_arrivals(cx),
        }
    }

    #[inline(always)]
    fn on_message(&mut self, from: NodeId, message: D::Message, cx: &mut Context<Self>) {
        D::receive(self, from, message, cx);
    }

    fn on_lost(&mut self, _: NodeId, message: D::Message, cx: &mut Context<Self>) {
        D::lose(message, cx);
    }
}

impl<D: Diffusion> Miner<'_, D> {
    pub(crate) fn new(behaviour: Option<Box<dyn Behaviour>>, compact_rng: Option<Rng>) -> Self {
        let attacker = behaviour.map(|behaviour| Box::new(Attacker::new(behaviour)));
        Self {
            tip: BlockId::default(),
            attacker,
            compact_rng,
            hops: Hops::default(),
            race: Race::default(),
            pending: None,
            mined: 0,
            run: PhantomData,
        }
    }

    /// When it will find its next block, if a tip with that outlook would not move that.
    pub(crate) fn deadline_under(&self, outlook: &Outlook) -> Option<Time> {
        outlook
            .is_steadily(&self.race.outlook)
            .then(|| self.pending.map_or(Time::NEVER, |(_, time)| time))
    }

    /// The best published chain that it knows.
    pub(crate) fn public_tip(&self) -> BlockId {
        self.attacker.as_ref().map_or(self.tip, |attacker| attacker.public_tip)
    }

    /// Starts from the best published chain, with every published block.
    pub(crate) fn join(&mut self, hash_rate: f64, cx: &mut Context<Self>) {
        let me = cx.node();
        for block in cx.shared().tree.blocks() {
            if cx.shared().is_published(block) {
                cx.shared_mut().hand_down(me, block);
                D::keep(block, cx);
            }
        }
        let chain = cx.shared_mut();
        chain.is_member[me.index()] = true;
        (self.tip, self.race.hash_rate) = (chain.best, hash_rate);
        if let Some(pools) = chain.pools_mut() {
            pools.reset(me);
            chain.switch_bodies(me, chain.tree.root(), self.tip);
        }
        if let Some(attacker) = &mut self.attacker {
            (attacker.public_tip, attacker.withheld) = (self.tip, VecDeque::new());
        }
        self.draw(cx);
        self.rest_or_mine(cx);
    }

    /// Its blocks in flight still arrive.
    pub(crate) fn leave(&mut self, cx: &mut Context<Self>) {
        let (me, chain) = (cx.node(), cx.shared_mut());
        chain.is_member[me.index()] = false;
        chain.held[me.index()].clear();
        if let Some(pools) = chain.pools_mut() {
            pools.reset(me);
        }
        self.race.hash_rate = 0.0;
        self.reschedule(cx);
    }

    pub(crate) fn set_hash_rate(&mut self, hash_rate: f64, cx: &mut Context<Self>) {
        let old = self.race.hash_rate;
        if hash_rate != old {
            cx.observe(Seen::HashPower { old, new: hash_rate });
            self.move_deadline(Cause::HashPower, cx, |race| race.hash_rate = hash_rate);
        }
    }

    /// Builds on the tip as it is now, publishes and adopts at once, and draws again.
    #[inline(always)]
    pub(crate) fn build(&mut self, cx: &mut Context<Self>) {
        if self.attacker.is_some() || cx.shared().model.settings.consensus_delay.is_some() {
            return self.build_unpublished(cx);
        }
        let (me, now, chain) = (cx.node(), cx.now(), cx.shared_mut());
        let block = chain.mine(self.tip, (me, self.mined), now, now);
        chain.publish(block);
        chain.tree.learn(me, block);
        if chain.wants_pause() {
            cx.pause();
        }
        cx.observe(Seen::Spreading(block));
        cx.observe(Seen::Connected(block));
        self.mined += 1;
        self.move_tip(block, cx);
        cx.observe(Seen::Mined(block));
        D::keep(block, cx);
        D::publish(block, cx);
        self.draw(cx);
    }

    #[inline(never)]
    fn build_unpublished(&mut self, cx: &mut Context<Self>) {
        let (me, now, delay) = (cx.node(), cx.now(), cx.shared().model.settings.consensus_delay);
        let claimed = shifted(now, self.clock_error(cx.shared()));
        let block = cx.shared_mut().mine(self.tip, (me, self.mined), now, claimed);
        self.mined += 1;
        cx.observe(Seen::Mined(block));
        if let Some(attacker) = &mut self.attacker {
            attacker.withheld.push_back(block);
            self.move_tip(block, cx);
        } else if let Some(delay) = delay {
            let agreed = now + delay.sample_span(cx.rng());
            cx.shared_mut().facts[block].mined_at = agreed;
            cx.set_timer(agreed, Alarm::Agreed(block));
        }
        if cx.shared().wants_pause() {
            cx.pause();
        }
        self.draw(cx);
        self.scheme(true, cx);
    }

    #[inline(never)]
    fn on_agreed(&mut self, block: BlockId, cx: &mut Context<Self>) {
        let tip = Self::publish_late(self.tip, block, cx);
        self.adopt(tip, cx);
    }

    /// Publishes a block that the miner has not connected. Returns its new public tip.
    pub(crate) fn publish_late(tip: BlockId, block: BlockId, cx: &mut Context<Self>) -> BlockId {
        let chain = cx.shared_mut();
        chain.publish(block);
        if chain.wants_pause() {
            cx.pause();
        }
        cx.observe(Seen::Spreading(block));
        cx.observe(Seen::Published(block));
        let tip = Self::connect(tip, block, cx);
        D::publish(block, cx);
        tip
    }

    /// Takes a block that only extends its chain, if this is one.
    #[inline(always)]
    pub(crate) fn accept_routinely(
        &mut self,
        block: BlockId,
        from: NodeId,
        cx: &mut Context<Self>,
    ) -> bool {
        let (me, chain) = (cx.node(), cx.shared());
        let is_routine = chain.facts[block].follows == Some(self.tip)
            && self.attacker.is_none()
            && chain.held[me.index()].is_empty();
        if is_routine {
            match cx.is_apart() {
                true => chain.tree.learn_beside_others(me, block),
                false => cx.shared_mut().tree.learn(me, block),
            }
            cx.observe(Seen::Connected(block));
            let old = std::mem::replace(&mut self.tip, block);
            cx.observe(Seen::Received { block, from });
            cx.observe(Seen::TipChanged { old, new: block });
            D::pass_on(block, cx);
        }
        is_routine
    }

    /// Takes a block that it lacks, with any ancestors that it lacks.
    pub(crate) fn accept(&mut self, block: BlockId, cx: &mut Context<Self>) {
        let (me, tree, before) = (cx.node(), &cx.shared().tree, self.public_tip());
        let missing: Vec<_> =
            tree.lineage(block).skip(1).take_while(|&block| !tree.knows(me, block)).collect();
        let mut tip = before;
        for block in missing.into_iter().rev().chain([block]) {
            if !cx.shared().tree.knows(me, block) {
                tip = Self::connect(tip, block, cx);
            }
        }
        match &mut self.attacker {
            None => self.adopt(tip, cx),
            Some(attacker) if tip != before => {
                attacker.public_tip = tip;
                self.scheme(false, cx);
            }
            Some(_) => {}
        }
    }

    /// Connects a block whose parent the node has, then those held for it. Returns the new tip.
    fn connect(mut tip: BlockId, block: BlockId, cx: &mut Context<Self>) -> BlockId {
        let me = cx.node();
        let (mut next, mut ready) = (Some(block), VecDeque::new());
        while let Some(block) = next {
            D::keep(block, cx);
            cx.observe(Seen::Connected(block));
            let chain = cx.shared_mut();
            chain.tree.learn(me, block);
            tip = chain.choose(me, tip, block);
            ready.extend(chain.take_held_children(me, block));
            next = ready.pop_front();
        }
        tip
    }

    pub(crate) fn adopt(&mut self, tip: BlockId, cx: &mut Context<Self>) {
        let (old, tree) = (self.tip, &cx.shared().tree);
        if tip == old {
            return;
        }
        let dropped = tree.header(old).height - tree.header(tree.common_ancestor(old, tip)).height;
        self.move_tip(tip, cx);
        cx.observe(Seen::TipChanged { old, new: tip });
        if dropped > 0 && self.attacker.is_none() {
            cx.observe(Seen::Reorganised { old, tip, dropped });
        }
        D::pass_on(tip, cx);
        // The race is memoryless, so a new tip with the same difficulty moves nothing.
        if !cx.shared().facts[tip].outlook.is_steadily(&self.race.outlook) {
            let cause = if dropped == 0 { Cause::Retarget } else { Cause::Reorganisation };
            let outlook = self.outlook(cx.shared());
            self.move_deadline(cause, cx, |race| race.outlook = outlook);
        }
    }

    #[inline(always)]
    fn move_tip(&mut self, tip: BlockId, cx: &mut Context<Self>) {
        let (me, old) = (cx.node(), std::mem::replace(&mut self.tip, tip));
        if cx.shared().body_source.is_some() {
            let evicted = cx.shared_mut().switch_bodies(me, old, tip);
            cx.observe(Seen::Evicted(evicted));
        }
    }

    /// Puts a transaction in its pool.
    #[inline]
    pub(crate) fn pool(tx: TxId, cx: &mut Context<Self>) {
        let me = cx.node();
        let evicted = cx.shared_mut().pools_mut().map_or(0, |pools| pools.offer(me, tx));
        cx.observe(Seen::Evicted(evicted));
    }

    fn clock_error(&self, chain: &Chain<'_>) -> f64 {
        let Some(attacker) = &self.attacker else { return 0.0 };
        let height = chain.tree.header(self.tip).height;
        attacker
            .behaviour
            .clock_error(height + 1)
            .min(chain.model.timestamp_limits(height).ahead.secs())
    }

    /// A rule may read the block's own timestamp, so a false clock shifts its steps.
    #[inline(always)]
    fn outlook(&self, chain: &Chain<'_>) -> Outlook {
        let outlook = &chain.facts[self.tip].outlook;
        if self.attacker.is_none() {
            outlook.clone()
        } else {
            outlook.shifted(-self.clock_error(chain))
        }
    }

    /// Keeps the draw, and finds when what is left of it runs out after a change.
    #[inline(never)]
    fn move_deadline(
        &mut self,
        cause: Cause,
        cx: &mut Context<Self>,
        change: impl FnOnce(&mut Race),
    ) {
        let now = cx.now();
        let state =
            |miner: &Self| (miner.race.outlook.difficulty_at(now), miner.pending.map(|p| p.1));
        let old = state(self);
        self.race.spend(now);
        change(&mut self.race);
        self.reschedule(cx);
        let new = state(self);
        if old.1.is_some() || new.1.is_some() {
            cx.observe(Seen::DeadlineMoved { cause, tip: self.tip, old, new });
        }
    }

    #[inline(always)]
    fn draw(&mut self, cx: &mut Context<Self>) {
        self.race.outlook = self.outlook(cx.shared());
        self.race.restart(cx.now(), cx.rng().exponential());
        self.pending = self.race.deadline().map(|time| (cx.set_timer(time, Alarm::Deadline), time));
    }

    fn reschedule(&mut self, cx: &mut Context<Self>) {
        if let Some((timer, _)) = self.pending {
            cx.cancel(timer);
        }
        self.pending = self.race.deadline().map(|time| (cx.set_timer(time, Alarm::Deadline), time));
    }
}
