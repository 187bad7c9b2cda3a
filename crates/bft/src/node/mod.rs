//! One node: it receives, forwards and checks messages, and hands them to its replica.
//!
//! An equivocator runs two honest replicas, its *faces*. Both hear the honest nodes, and each
//! speaks to half of them. That makes two blocks and two votes wherever a protocol can have them.

mod host;
mod replica;
mod sending;
mod sync;

use std::rc::Rc;

use chainsim_engine::{Context, NodeId, Protocol};
use chainsim_network::Links;
use chainsim_node::Conduct;

use crate::algorithms::Alarm;
use crate::block::Block;
use crate::message::Message;
use crate::record::{Recorder, Seen};
use crate::world::World;
pub(crate) use host::Host;
pub(crate) use replica::{Phase, Replica};

pub(crate) type Cx<'a> = Context<Node<'a>>;

pub(crate) enum Timer {
    Checked(Message),
    /// It is void unless the replica is still in that generation.
    Replica {
        face: Option<bool>,
        generation: u32,
        task: Task,
    },
}

pub(crate) enum Task {
    Alarm(Alarm, u32),
    Rested,
    /// A transaction may have arrived.
    Work,
    Built(Rc<Block>),
    /// The missing blocks of a chain that is decided have come from that peer.
    Fetched(NodeId, Rc<Block>),
    /// That version of the configuration has come.
    Config(u32),
    Sync(sync::Step),
}

pub(crate) struct Node<'a> {
    pub(crate) replica: Replica,
    twin: Option<Box<Replica>>,
    run: std::marker::PhantomData<&'a ()>,
}

impl<'a> Protocol for Node<'a> {
    type Message = Message;
    type Timer = Timer;
    type Network = Links;
    type Shared = World<'a>;
    type Observation = Seen;
    type Observer = Recorder<'a>;

    #[inline(always)]
    fn on_message(&mut self, from: NodeId, message: Message, cx: &mut Cx<'a>) {
        if !cx.shared().checks_apart {
            self.deliver(&message, cx);
        } else {
            self.check(&message, from, cx);
        }
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut Cx<'a>) {
        match timer {
            Timer::Checked(message) => self.deliver(&message, cx),
            Timer::Replica { face, generation, task } => match &mut self.twin {
                Some(twin) if face == Some(true) => twin.on_task(generation, task, cx),
                _ => self.replica.on_task(generation, task, cx),
            },
        }
    }
}

impl<'a> Node<'a> {
    pub(crate) fn new(node: NodeId, genesis: &Rc<Block>, world: &World<'_>) -> Self {
        let is_liar = matches!(world.model.conduct[node.index()], Conduct::Equivocate { .. });
        let replica = |face| Replica::new(node, face, genesis, world);
        Self {
            replica: replica(is_liar.then_some(false)),
            twin: is_liar.then(|| Box::new(replica(Some(true)))),
            run: std::marker::PhantomData,
        }
    }

    pub(crate) fn replicas(&self) -> impl Iterator<Item = &Replica> {
        std::iter::once(&self.replica).chain(self.twin.as_deref())
    }

    pub(crate) fn for_each(&mut self, cx: &mut Cx<'a>, action: impl Fn(&mut Replica, &mut Cx<'a>)) {
        action(&mut self.replica, cx);
        if let Some(twin) = &mut self.twin {
            action(twin, cx);
        }
    }

    #[inline(never)]
    fn check(&self, message: &Message, from: NodeId, cx: &mut Cx<'a>) {
        if sending::forward_if_new(message, from, cx)
            && self.replicas().any(|replica| Self::is_for(replica, message, cx))
        {
            cx.work([sending::check_time(message, cx)], Timer::Checked(message.clone()));
        }
    }

    #[inline(always)]
    fn deliver(&mut self, message: &Message, cx: &mut Cx<'a>) {
        if message.face.is_some() || self.twin.is_some() {
            return self.deliver_to_faces(message, cx);
        }
        if cx.shared().is_watched {
            Self::report(message, cx);
        }
        self.replica.receive(message, cx);
    }

    #[inline(never)]
    fn report(message: &Message, cx: &mut Cx<'a>) {
        cx.observe(Seen::received(message));
    }

    fn is_for(replica: &Replica, message: &Message, cx: &Cx<'a>) -> bool {
        message.face.is_none_or(|face| {
            cx.shared().sides.hears(cx.node(), replica.state.face, message.author, face)
        })
    }

    #[inline(never)]
    fn deliver_to_faces(&mut self, message: &Message, cx: &mut Cx<'a>) {
        if self.replicas().any(|replica| Self::is_for(replica, message, cx)) {
            Self::report(message, cx);
        }
        self.for_each(cx, |replica, cx| {
            if Self::is_for(replica, message, cx) {
                replica.receive(message, cx);
            }
        });
    }
}
