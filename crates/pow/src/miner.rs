//! One miner: publish at the deadline, receive, choose a tip, and move the deadline.

use std::collections::VecDeque;
use std::marker::PhantomData;

use chainsim_engine::{Context, NodeId, Protocol, Time, TimerId};
use chainsim_ledger::BlockId;
use chainsim_network::Direct;

use crate::chain::Chain;
use crate::race::Race;
use crate::recorder::{Recorder, Seen};
use crate::settings::MissingParent;
use crate::{Cause, ForkChoice};

#[derive(Clone, Copy)]
pub(crate) struct Message {
    pub(crate) block: BlockId,
    intent: Intent,
}

#[derive(Clone, Copy, PartialEq)]
enum Intent {
    /// Here is my new block.
    Publish,
    /// Here is a block with all its ancestors.
    Share,
    /// Send me this block's ancestors: one of them was lost.
    Ask,
    /// I am back. Here is my chain; send me yours.
    Greet,
}

#[derive(Default)]
pub(crate) struct Miner<'a> {
    pub(crate) tip: BlockId,
    race: Race,
    pending: Option<(TimerId, Time)>,
    mined: u64,
    run: PhantomData<&'a ()>,
}

impl<'a> Protocol for Miner<'a> {
    type Message = Message;
    type Timer = ();
    type Network = Direct;
    type Shared = Chain<'a>;
    type Observation = Seen;
    type Observer = Recorder<'a>;

    /// The deadline has come: build on the tip as it is now, adopt at once, and draw again.
    #[inline]
    fn on_timer(&mut self, (): (), cx: &mut Context<Self>) {
        let (me, now) = (cx.node(), cx.now());
        let chain = cx.shared_mut();
        let block = chain.mine(self.tip, me, self.mined, now);
        chain.connect(me, block, now);
        if chain.wants_pause() {
            cx.pause();
        }
        (self.tip, self.mined) = (block, self.mined + 1);
        cx.observe(Seen::Mined(block));
        cx.broadcast(Message { block, intent: Intent::Publish }, 0);
        self.draw(cx);
    }

    #[inline(always)]
    fn on_message(&mut self, from: NodeId, message: Message, cx: &mut Context<Self>) {
        let (me, now, block) = (cx.node(), cx.now(), message.block);
        let chain = cx.shared_mut();
        let is_routine = chain.facts[block].follows == Some(self.tip)
            && message.intent == Intent::Publish
            && chain.held[me.index()].is_empty();
        if !is_routine {
            return self.on_other_message(from, message, cx);
        }
        chain.connect(me, block, now);
        let old = std::mem::replace(&mut self.tip, block);
        cx.observe(Seen::Received { block, from });
        cx.observe(Seen::TipChanged { old, new: block });
    }

    fn on_lost(&mut self, _: NodeId, Message { block, intent }: Message, cx: &mut Context<Self>) {
        let (to, chain) = (cx.node(), cx.shared_mut());
        let is_missed = chain.is_member[to.index()] && !chain.tree.knows(to, block);
        if intent == Intent::Publish && is_missed {
            chain.lose(to, block);
        }
    }
}

impl Miner<'_> {
    /// Starts from the best published chain, with every published block.
    pub(crate) fn join(&mut self, hash_rate: f64, cx: &mut Context<Self>) {
        let me = cx.node();
        let chain = cx.shared_mut();
        chain.tree.blocks().for_each(|block| chain.tree.learn(me, block));
        chain.is_member[me.index()] = true;
        (self.tip, self.race.hash_rate) = (chain.best, hash_rate);
        self.draw(cx);
    }

    /// Its blocks in flight still arrive.
    pub(crate) fn leave(&mut self, cx: &mut Context<Self>) {
        let me = cx.node().index();
        cx.shared_mut().is_member[me] = false;
        cx.shared_mut().held[me].clear();
        self.race.hash_rate = 0.0;
        self.reschedule(cx);
    }

    pub(crate) fn set_hash_rate(&mut self, hash_rate: f64, cx: &mut Context<Self>) {
        let old = self.race.hash_rate;
        if hash_rate != old {
            cx.observe(Seen::HashPower { old, new: hash_rate });
            self.move_deadline(Cause::HashPower, cx, |race, _| race.hash_rate = hash_rate);
        }
    }

    /// Sends its chain to everyone, after links have come back.
    pub(crate) fn share_tip(&self, cx: &mut Context<Self>) {
        cx.broadcast(Message { block: self.tip, intent: Intent::Share }, 0);
    }

    /// Trades chains with everyone, after a crash.
    pub(crate) fn greet(&self, cx: &mut Context<Self>) {
        cx.broadcast(Message { block: self.tip, intent: Intent::Greet }, 0);
    }

    #[inline(never)]
    fn on_other_message(&mut self, from: NodeId, message: Message, cx: &mut Context<Self>) {
        let (me, Message { block, intent }) = (cx.node(), message);
        match intent {
            Intent::Ask => return cx.send(from, Message { block, intent: Intent::Share }, 0),
            Intent::Greet => cx.send(from, Message { block: self.tip, intent: Intent::Share }, 0),
            Intent::Publish | Intent::Share => {}
        }
        if cx.shared().tree.knows(me, block) {
            return;
        }
        cx.observe(Seen::Received { block, from });
        let chain = cx.shared_mut();
        if chain.tree.knows(me, chain.tree.parent(block)) {
            let tip = connect(self.tip, block, cx);
            self.adopt(tip, cx);
        } else if intent != Intent::Publish || chain.missing_parent == MissingParent::Pull {
            self.accept_with_ancestors(block, cx);
        } else if chain.lost.contains(&(me, chain.tree.parent(block))) {
            chain.lose(me, block);
            cx.send(from, Message { block, intent: Intent::Ask }, 0);
        } else {
            chain.held[me.index()].push(block);
        }
    }

    fn accept_with_ancestors(&mut self, block: BlockId, cx: &mut Context<Self>) {
        let (me, tree) = (cx.node(), &cx.shared().tree);
        let ancestors = std::iter::successors(Some(block), |&block| tree.view(None).parent(block));
        let missing: Vec<_> = ancestors.take_while(|&block| !tree.knows(me, block)).collect();
        let mut tip = self.tip;
        for block in missing.into_iter().rev() {
            if !cx.shared().tree.knows(me, block) {
                tip = connect(tip, block, cx);
            }
        }
        self.adopt(tip, cx);
    }

    fn adopt(&mut self, tip: BlockId, cx: &mut Context<Self>) {
        let old = std::mem::replace(&mut self.tip, tip);
        if tip == old {
            return;
        }
        cx.observe(Seen::TipChanged { old, new: tip });
        // The race is memoryless, so a new tip with the same difficulty moves nothing.
        if !cx.shared().facts[tip].outlook.is_steadily(&self.race.outlook) {
            let extends = cx.shared().tree.common_ancestor(old, tip) == old;
            let cause = if extends { Cause::Retarget } else { Cause::Reorganisation };
            self.move_deadline(cause, cx, |race, chain| {
                race.outlook = chain.facts[tip].outlook.clone()
            });
        }
    }

    /// Keeps the draw, and finds when what is left of it runs out after a change.
    #[inline(never)]
    fn move_deadline(
        &mut self,
        cause: Cause,
        cx: &mut Context<Self>,
        change: impl FnOnce(&mut Race, &Chain),
    ) {
        let now = cx.now();
        let state =
            |miner: &Self| (miner.race.outlook.difficulty_at(now), miner.pending.map(|p| p.1));
        let old = state(self);
        self.race.spend(now);
        change(&mut self.race, cx.shared());
        self.reschedule(cx);
        let new = state(self);
        if old.1.is_some() || new.1.is_some() {
            cx.observe(Seen::DeadlineMoved { cause, tip: self.tip, old, new });
        }
    }

    #[inline]
    fn draw(&mut self, cx: &mut Context<Self>) {
        self.race.outlook.clone_from(&cx.shared().facts[self.tip].outlook);
        self.race.restart(cx.now(), cx.rng().exponential());
        self.pending = self.race.deadline().map(|time| (cx.set_timer(time, ()), time));
    }

    fn reschedule(&mut self, cx: &mut Context<Self>) {
        if let Some((timer, _)) = self.pending {
            cx.cancel(timer);
        }
        self.pending = self.race.deadline().map(|time| (cx.set_timer(time, ()), time));
    }
}

/// Connects a block whose parent the node has, then those held for it. Returns the new tip.
fn connect(mut tip: BlockId, block: BlockId, cx: &mut Context<Miner<'_>>) -> BlockId {
    let (me, now) = (cx.node(), cx.now());
    let chain = cx.shared_mut();
    let (mut next, mut ready) = (Some(block), VecDeque::new());
    while let Some(block) = next {
        chain.connect(me, block, now);
        tip = chain.choice.choose(&chain.tree.view(Some(me)), tip, block);
        ready.extend(chain.take_held_children(me, block));
        next = ready.pop_front();
    }
    tip
}
