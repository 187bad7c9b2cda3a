//! One copy of each message, for as long as any node can still send it.

use std::collections::VecDeque;

use chainsim_engine::{NodeId, Span};

/// Ids wrap.
pub(super) type MessageId = u32;

/// In a node's state: it has validated the message, and passed it on.
pub(super) const VALIDATED: u8 = 1 << 7;

pub(super) struct Message<M> {
    pub(super) payload: M,
    pub(super) publisher: NodeId,
    /// None if it goes straight to one node.
    pub(super) topic: Option<u16>,
    pub(super) kind: u8,
    pub(super) bytes: u64,
    pub(super) work: Span,
    /// By node: 0 until its last byte has come, and then one more than its hops.
    pub(super) states: Vec<u8>,
    /// How many subscribers lack it.
    pub(super) missing: u32,
    /// The queues, events and caches that hold it.
    pub(super) references: u32,
}

pub(super) struct Messages<M> {
    first: MessageId,
    all: VecDeque<Option<Message<M>>>,
}

impl<M> Messages<M> {
    pub(super) fn new() -> Self {
        Self { first: 0, all: VecDeque::new() }
    }

    pub(super) fn add(&mut self, message: Message<M>) -> MessageId {
        self.all.push_back(Some(message));
        self.first.wrapping_add(self.all.len() as u32 - 1)
    }

    #[inline]
    pub(super) fn find(&self, id: MessageId) -> Option<&Message<M>> {
        self.all.get(id.wrapping_sub(self.first) as usize)?.as_ref()
    }

    /// One that something holds.
    #[inline]
    pub(super) fn get(&mut self, id: MessageId) -> &mut Message<M> {
        self.all[id.wrapping_sub(self.first) as usize].as_mut().expect("a reference keeps it")
    }

    /// Gives up one reference.
    #[inline]
    pub(super) fn release(&mut self, id: MessageId) {
        let message = self.get(id);
        message.references -= 1;
        if message.references == 0 {
            self.all[id.wrapping_sub(self.first) as usize] = None;
            while self.all.pop_front_if(|message| message.is_none()).is_some() {
                self.first = self.first.wrapping_add(1);
            }
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Message<M>> {
        self.all.iter().flatten()
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Message<M>> {
        self.all.iter_mut().flatten()
    }
}
