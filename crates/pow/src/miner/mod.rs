//! One miner: publish at the deadline, receive, choose a tip, and move the deadline.

use std::collections::VecDeque;
use std::marker::PhantomData;

use chainsim_node::engine::{Context, NodeId, Protocol, Rng, Seed, Time, TimerId};
use chainsim_node::forks::{
    BlockChannel, BlockStore, Blocks, Follower, Ghost, Inbox, PublicChain, Wait,
};
use chainsim_node::ledger::{BlockId, TxId};

use crate::behaviour::Behaviour;
use crate::body::BodySource;
use crate::chain::Chain;
use crate::events::Cause;
use crate::importance::Tilt;
use crate::race::{Outlook, Race, shifted};
use crate::record::Recorder;
use crate::seen::Seen;
use crate::ties;

mod attacker;

pub(crate) enum Alarm {
    Deadline,
    /// The consensus delay of a block is over.
    Agreed(BlockId),
    Channel(Wait),
}

impl From<Wait> for Alarm {
    fn from(wait: Wait) -> Self {
        Self::Channel(wait)
    }
}

pub(crate) struct Miner<'a, C> {
    /// What it mines on.
    tip: BlockId,
    pub(crate) attacker: Option<Box<Attacker>>,
    inbox: Inbox,
    race: Race,
    pending: Option<(TimerId, Time)>,
    mined: u64,
    pub(crate) rare: Box<Rare>,
    run: PhantomData<(&'a (), C)>,
}

/// What a miner does not need for most blocks.
pub(crate) struct Rare {
    pub(crate) ghost: Ghost,
    /// If the block that was seen first may lose a tie.
    coin: Option<Rng>,
    bodies: BodySource,
}

/// A private branch beside the public one.
pub(crate) struct Attacker {
    behaviour: Box<dyn Behaviour>,
    /// The best published chain that it knows.
    public_tip: BlockId,
    pub(crate) withheld: VecDeque<BlockId>,
    is_resting: bool,
    tilt: Tilt,
}

impl<'a, C: BlockChannel> Protocol for Miner<'a, C> {
    type Message = C::Message;
    type Timer = Alarm;
    type Network = C::Network;
    type Shared = Chain<'a>;
    type Observation = Seen;
    type Observer = Recorder<'a>;

    const IS_READ_WHOLE: bool = true;

    #[inline]
    fn on_timer(&mut self, alarm: Alarm, cx: &mut Context<Self>) {
        match alarm {
            Alarm::Deadline => self.build(cx),
            Alarm::Agreed(block) => self.on_agreed(block, cx),
            Alarm::Channel(wait) => C::on_wait(self, wait, cx),
        }
    }

    #[inline(always)]
    fn on_message(&mut self, from: NodeId, message: C::Message, cx: &mut Context<Self>) {
        C::receive(self, from, message, cx);
    }

    /// It is [`accept_routinely`](Follower::accept_routinely) for all miners.
    #[inline(always)]
    fn on_broadcast(
        miners: &mut [Self],
        from: NodeId,
        message: &C::Message,
        cx: &mut Context<Self>,
    ) -> bool {
        let Chain { store, takes_broadcasts_whole, .. } = cx.shared();
        let block = C::published(message).filter(|_| *takes_broadcasts_whole && !store.defers_all);
        let Some((block, parent)) =
            block.and_then(|block| Some((block, store.facts[block].follows?)))
        else {
            return false;
        };
        // The sender is on its block already, and may be on a later one.
        let own = std::mem::replace(&mut miners[from.index()].tip, parent);
        let is_routine = miners.iter().all(|miner| miner.tip == parent && miner.inbox.is_empty());
        if is_routine {
            miners.iter_mut().for_each(|miner| miner.tip = block);
            cx.learn_everywhere(block);
            cx.observe(Seen::ConnectedEverywhere { block, miner: from });
        }
        miners[from.index()].tip = own;
        is_routine
    }

    fn on_lost(&mut self, _: NodeId, message: C::Message, cx: &mut Context<Self>) {
        C::lose(message, cx);
    }

    fn on_missed(&mut self, alarm: Alarm) {
        if let Alarm::Channel(wait) = alarm {
            self.inbox.give_up(wait);
        }
    }
}

impl<C: BlockChannel> Follower for Miner<'_, C> {
    fn inbox(&self) -> &Inbox {
        &self.inbox
    }

    #[inline(always)]
    fn inbox_mut(&mut self) -> &mut Inbox {
        &mut self.inbox
    }

    fn tip(&self) -> BlockId {
        self.tip
    }

    fn public_tip(&self) -> BlockId {
        self.attacker.as_ref().map_or(self.tip, |attacker| attacker.public_tip)
    }

    fn is_attacker(&self) -> bool {
        self.attacker.is_some()
    }

    #[inline(always)]
    fn accept_routinely(&mut self, block: BlockId, from: NodeId, cx: &mut Context<Self>) -> bool {
        let store = &cx.shared().store;
        let is_routine = store.facts[block].follows == Some(self.tip)
            && !store.defers_all
            && self.attacker.is_none()
            && self.inbox.is_empty();
        if is_routine {
            cx.learn(block);
            cx.observe(Seen::Connected(block));
            let old = std::mem::replace(&mut self.tip, block);
            cx.observe(Seen::Received { block, from });
            cx.observe(Seen::TipChanged { old, new: block });
            C::pass_on(block, cx);
        }
        is_routine
    }

    fn report_receipt(block: BlockId, from: NodeId, cx: &mut Context<Self>) {
        cx.observe(Seen::Received { block, from });
    }

    fn accept(&mut self, block: BlockId, cx: &mut Context<Self>) {
        let (me, tree, before) = (cx.node(), &cx.shared().store.tree, self.public_tip());
        let missing: Vec<_> =
            tree.lineage(block).skip(1).take_while(|&block| !tree.knows(me, block)).collect();
        let mut tip = before;
        for block in missing.into_iter().rev().chain([block]) {
            if !cx.shared().store.tree.knows(me, block) {
                tip = self.connect(tip, block, cx);
            }
        }
        match &mut self.attacker {
            None => self.adopt(tip, cx),
            Some(attacker) if tip != before => {
                attacker.public_tip = tip;
                self.follow_behaviour(false, cx);
            }
            Some(_) => {}
        }
    }

    #[inline]
    fn accept_tx(tx: TxId, cx: &mut Context<Self>) {
        let evicted = cx.pool_tx(tx);
        cx.observe(Seen::Evicted(evicted));
    }
}

impl<C: BlockChannel> Miner<'_, C> {
    pub(crate) fn new(
        node: NodeId,
        behaviour: Option<Box<dyn Behaviour>>,
        chain: &Chain<'_>,
        seed: Seed,
    ) -> Self {
        let (model, label, tip) =
            (chain.model, chain.model.members().label(node), BlockId::default());
        let attacker = behaviour.map(|behaviour| {
            Box::new(Attacker {
                behaviour,
                public_tip: tip,
                withheld: VecDeque::new(),
                is_resting: false,
                tilt: Tilt::None,
            })
        });
        Self {
            tip,
            attacker,
            inbox: Inbox::new(
                chain.store.compact.is_some().then(|| seed.stream("compact blocks", label)),
            ),
            race: Race::default(),
            pending: None,
            mined: 0,
            rare: Box::new(Rare {
                ghost: Ghost::default(),
                coin: ties::are_open(model).then(|| seed.stream("coins", label)),
                bodies: BodySource::new(model, label, seed),
            }),
            run: PhantomData,
        }
    }

    /// When it will find its next block, if a tip with that outlook would not move that.
    pub(crate) fn deadline_under(&self, outlook: &Outlook) -> Option<Time> {
        outlook
            .is_steadily(&self.race.outlook)
            .then(|| self.pending.map_or(Time::NEVER, |(_, time)| time))
    }

    /// Starts from the best published chain, with every published block.
    pub(crate) fn join(&mut self, hash_rate: f64, public: &PublicChain, cx: &mut Context<Self>) {
        for block in cx.shared().store.tree.blocks() {
            if public.has(block, &cx.shared().store) {
                cx.learn(block);
                C::keep(block, cx);
            }
        }
        self.tip = public.best;
        self.rare.ghost = public.ghost.clone();
        self.race.hash_rate = hash_rate;
        if let store @ BlockStore { pools: Some(_), .. } = &cx.shared().store {
            let whole_chain = store.switch(store.tree.root(), self.tip);
            cx.reset_pool();
            cx.switch_pool(&whole_chain);
        }
        if let Some(attacker) = &mut self.attacker {
            attacker.public_tip = self.tip;
            attacker.withheld.clear();
        }
        self.draw(cx);
        self.rest_or_mine(cx);
    }

    /// Its blocks in flight still arrive.
    pub(crate) fn leave(&mut self, cx: &mut Context<Self>) {
        self.inbox.clear();
        cx.reset_pool();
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

    /// It is no change of hash power, and so no event.
    pub(crate) fn set_tilt(&mut self, tilt: f64, cx: &mut Context<Self>) {
        if tilt != self.race.tilt {
            self.race.spend(cx.now());
            self.race.tilt = tilt;
            self.reschedule(cx);
        }
    }

    /// Adds a block on the tip as it is now. Nobody has it yet.
    #[inline(always)]
    fn mine(&mut self, [claimed, exists_at]: [Time; 2], cx: &mut Context<Self>) -> BlockId {
        let (me, chain, parent) = (cx.node(), cx.shared(), self.tip);
        let body = chain.has_bodies.then(|| self.rare.bodies.make(me, parent, chain));
        let mut header = chain.header_after(parent, me, [cx.now(), claimed]);
        header.cites_uncles = body.as_ref().is_some_and(|body| !body.uncles.is_empty());
        let origin = (me, self.mined);
        self.mined += 1;
        cx.add_block(
            parent,
            header,
            #[inline(always)]
            |chain, block| chain.facts_of([parent, block], origin, exists_at, body),
        )
    }

    /// Mines, publishes and adopts at once, and draws again.
    #[inline(always)]
    pub(crate) fn build(&mut self, cx: &mut Context<Self>) {
        if self.attacker.is_some() || cx.shared().model.settings.consensus_delay.is_some() {
            return self.build_unpublished(cx);
        }
        let block = self.mine([cx.now(); 2], cx);
        cx.learn(block);
        cx.make_public(block);
        cx.observe(Seen::Spreading(block));
        cx.offer_pause();
        cx.observe(Seen::Connected(block));
        self.move_tip(block, cx);
        cx.observe(Seen::Mined(block));
        C::keep(block, cx);
        C::publish(block, cx);
        self.draw(cx);
    }

    #[inline(never)]
    fn build_unpublished(&mut self, cx: &mut Context<Self>) {
        let (now, delay) = (cx.now(), cx.shared().model.settings.consensus_delay);
        let claimed = shifted(now, self.clock_error(cx.shared()));
        let agreed = delay.map_or(now, |delay| now + delay.sample_span(cx.rng()));
        let block = self.mine([claimed, agreed], cx);
        cx.observe(Seen::Mined(block));
        if let Some(attacker) = &mut self.attacker {
            attacker.withheld.push_back(block);
            self.move_tip(block, cx);
        } else {
            cx.set_timer(agreed, Alarm::Agreed(block));
        }
        cx.offer_pause();
        self.draw(cx);
        self.follow_behaviour(true, cx);
    }

    #[inline(never)]
    fn on_agreed(&mut self, block: BlockId, cx: &mut Context<Self>) {
        let tip = self.publish_late(block, cx);
        self.adopt(tip, cx);
    }

    /// Publishes a block that the miner has not connected. Returns its new public tip.
    fn publish_late(&mut self, block: BlockId, cx: &mut Context<Self>) -> BlockId {
        cx.make_public(block);
        cx.observe(Seen::Spreading(block));
        cx.offer_pause();
        cx.observe(Seen::Published(block));
        let tip = self.connect(self.public_tip(), block, cx);
        C::publish(block, cx);
        tip
    }

    /// Connects a block whose parent the node has, then those held for it. Returns the new tip.
    fn connect(&mut self, mut tip: BlockId, block: BlockId, cx: &mut Context<Self>) -> BlockId {
        let (mut next, mut ready) = (Some(block), VecDeque::new());
        while let Some(block) = next {
            C::keep(block, cx);
            cx.observe(Seen::Connected(block));
            cx.learn(block);
            tip = self.choose(cx.node(), [tip, block], cx.shared());
            ready.extend(self.inbox.take_children(block, &cx.shared().store.tree));
            next = ready.pop_front();
        }
        tip
    }

    /// The miner's tip after it has connected a block.
    #[inline]
    fn choose(&mut self, me: NodeId, [tip, arrived]: [BlockId; 2], chain: &Chain<'_>) -> BlockId {
        let (BlockStore { tree, choice, .. }, Rare { ghost, coin, bodies }) =
            (&chain.store, &mut *self.rare);
        let mut chosen = choice.choose(tree, (me, ghost), [tip, arrived]);
        // In a tie, an attacker's public tip stays the others' block.
        if chosen == tip
            && (self.attacker.is_none() || tree.header(arrived).miner != Some(me))
            && let Some(coin) = coin
            && choice.compare(&tree.view(Some(me)), arrived, tip) == arrived
            && ties::switches(me, [tree.header(tip), tree.header(arrived)], chain.model, coin)
        {
            chosen = arrived;
        }
        if chosen != arrived {
            bodies.pass_over(arrived, chosen, chain);
        }
        chosen
    }

    fn adopt(&mut self, tip: BlockId, cx: &mut Context<Self>) {
        let (old, tree) = (self.tip, &cx.shared().store.tree);
        if tip == old {
            return;
        }
        let dropped = tree.header(old).height - tree.header(tree.common_ancestor(old, tip)).height;
        self.move_tip(tip, cx);
        cx.observe(Seen::TipChanged { old, new: tip });
        if dropped > 0 && self.attacker.is_none() {
            cx.observe(Seen::Reorganised { old, tip, dropped });
        }
        C::pass_on(tip, cx);
        // The race is memoryless, so a new tip with the same difficulty moves nothing.
        if !cx.shared().store.facts[tip].outlook.is_steadily(&self.race.outlook) {
            let cause = if dropped == 0 { Cause::Retarget } else { Cause::Reorganisation };
            let outlook = self.outlook(cx.shared());
            self.move_deadline(cause, cx, |race| race.outlook = outlook);
        }
    }

    #[inline(always)]
    fn move_tip(&mut self, tip: BlockId, cx: &mut Context<Self>) {
        let old = std::mem::replace(&mut self.tip, tip);
        if cx.shared().has_bodies {
            self.switch_bodies(old, cx);
        }
    }

    /// The blocks that the miner has dropped may become uncles, and return their transactions.
    #[inline(never)]
    fn switch_bodies(&mut self, old: BlockId, cx: &mut Context<Self>) {
        let (me, chain) = (cx.node(), cx.shared());
        let switch = chain.store.switch(old, self.tip);
        for &block in switch[0].iter().rev().filter(|&&block| chain.store.tree.knows(me, block)) {
            self.rare.bodies.pass_over(block, self.tip, chain);
        }
        let evicted = cx.switch_pool(&switch);
        cx.observe(Seen::Evicted(evicted));
    }

    fn clock_error(&self, chain: &Chain<'_>) -> f64 {
        let Some(attacker) = &self.attacker else { return 0.0 };
        let height = chain.store.tree.header(self.tip).height;
        attacker
            .behaviour
            .clock_error(height + 1)
            .min(chain.model.timestamp_limits(height).ahead.secs())
    }

    /// A rule may read the block's own timestamp, so a false clock shifts its steps.
    #[inline(always)]
    fn outlook(&self, chain: &Chain<'_>) -> Outlook {
        let outlook = &chain.store.facts[self.tip].outlook;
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
        self.set_deadline(cx);
    }

    #[inline(always)]
    fn set_deadline(&mut self, cx: &mut Context<Self>) {
        self.pending = None;
        if let Some(time) = self.race.deadline() {
            self.pending = Some((cx.set_timer(time, Alarm::Deadline), time));
        }
    }

    fn reschedule(&mut self, cx: &mut Context<Self>) {
        if let Some((timer, _)) = self.pending {
            cx.cancel(timer);
        }
        self.set_deadline(cx);
    }
}
