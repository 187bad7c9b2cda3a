//! How the engine and the runner drive an [`AnyNetwork`].

use chainsim_engine::{
    Arrival, Crossing, Delivery, Division, NodeId, Outbox, Span, Stamp, Threads, Time, Traffic,
    Transport, Wrapping,
};
use chainsim_model::Fault;
use chainsim_network::{Carried, Gossipsub, Links, NetworkChange, NetworkModel, Parcel, Usage};

use super::{Address, AnyNetwork, Packet, Sealed};

impl<M: Carried> Transport<M> for AnyNetwork<M> {
    type Packet = Packet<M>;

    const IS_DIVISIBLE: bool = true;

    fn divide(&mut self, threads: &Threads) -> Option<Division<Self>> {
        if self.peers.skips_copies || self.gossipsub.is_some() {
            return None;
        }
        let division = self.links.split(threads)?;
        let mut division = division.map(|links| Self::over(links, self.peers.clone()));
        for node in &self.peers.equivocators {
            division.group_of.push(division.group_of[node.index()]);
        }
        Some(division)
    }

    fn take_in(&mut self, out: &mut impl Outbox<Packet<M>>, sent: &[Crossing<Packet<M>>]) {
        for crossing in sent {
            match (&mut self.links, &crossing.packet) {
                (Links::Direct(direct), Packet::Bare(packet)) => {
                    direct.take_one(&mut Wrapping(out, Packet::Bare), crossing.with(packet));
                }
                (links, Packet::Sealed(packet)) => {
                    links.take_one(&mut Wrapping(out, Packet::Sealed), crossing.with(packet));
                }
                _ => unreachable!("only links lead to another group"),
            }
        }
    }

    fn send(&mut self, out: &mut impl Outbox<Packet<M>>, delivery: Delivery<M>, bytes: u64) {
        let address = Address { to: Some(delivery.to), epoch: 0 };
        self.post(out, self.author(delivery.from), address, delivery.message, Parcel::of(bytes));
    }

    fn broadcast(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        from: NodeId,
        message: M,
        bytes: u64,
    ) {
        self.post(out, self.author(from), Address::default(), message, Parcel::of(bytes));
    }

    #[inline(always)]
    fn open(&mut self, packet: &mut Packet<M>, stamp: Stamp) -> Arrival<M> {
        match (&mut self.links, packet) {
            (Links::Direct(direct), Packet::Bare(packet)) => direct.open(packet, stamp),
            (_, Packet::Merged(packet)) => self.merged.open(packet),
            (_, packet) => {
                // Rebuilt, so that the arrivals of the other arms need not pass through memory.
                let Arrival { delivery, lost, again } = self.open_other(packet, stamp);
                Arrival { delivery: delivery.map(|copy| Delivery { ..copy }), lost, again }
            }
        }
    }

    #[inline(always)]
    fn pass_on(&mut self, out: &mut impl Outbox<Packet<M>>) -> Option<Traffic> {
        if self.has_pending { self.send_pending(out) } else { None }
    }

    #[inline]
    fn identity(&self, node: NodeId) -> NodeId {
        let twin = node.index().checked_sub(self.peers.twins.len());
        twin.map_or(node, |twin| self.peers.equivocators[twin])
    }

    fn message<'a>(&'a self, packet: &'a Packet<M>) -> Option<&'a M> {
        match (&self.links, packet) {
            (Links::Direct(direct), Packet::Bare(packet)) => direct.message(packet),
            (links, Packet::Sealed(packet)) => Some(&links.message(packet)?.0.message),
            (_, Packet::Local(delivery)) => Some(&delivery.message),
            (_, Packet::Gossipsub(packet)) => {
                Some(&self.gossipsub.as_ref()?.message(packet)?.0.message)
            }
            (_, Packet::Merged(packet)) => Some(self.merged.single(packet)?.0),
            (_, Packet::Bare(_)) => unreachable!("a mesh seals every message"),
        }
    }

    fn receivers(&self, packet: &Packet<M>, stamp: Stamp) -> Vec<(Stamp, NodeId)> {
        match (&self.links, packet) {
            (Links::Direct(direct), Packet::Bare(packet)) => direct.receivers(packet, stamp),
            (links, Packet::Sealed(packet)) => links.receivers(packet, stamp),
            (_, Packet::Gossipsub(packet)) => {
                self.gossipsub.as_ref().map_or(Vec::new(), |own| own.receivers(packet, stamp))
            }
            (_, Packet::Merged(packet)) => {
                Vec::from_iter(self.merged.single(packet).map(|(_, to)| (stamp, to)))
            }
            _ => Vec::new(),
        }
    }

    fn merged_copies(&self) -> Vec<(Stamp, NodeId, &M)> {
        self.merged.copies()
    }

    fn compute(&mut self, node: NodeId, now: Time, work: Span) -> Time {
        let node = self.identity(node);
        match &mut self.gossipsub {
            Some(gossipsub) => gossipsub.compute(node, now, work),
            None => Transport::<Sealed<M>>::compute(&mut self.links, node, now, work),
        }
    }

    fn stored_messages(&self) -> Option<Vec<&M>> {
        let sealed = self.gossipsub.as_ref()?.stored_messages()?;
        Some(sealed.into_iter().map(|sealed| &sealed.0.message).collect())
    }
}

impl<M: Carried> NetworkModel for AnyNetwork<M> {
    fn apply_change(&mut self, change: &NetworkChange) {
        self.links.apply_change(change);
        self.gossipsub.iter_mut().for_each(|gossipsub| gossipsub.apply_change(change));
    }

    fn apply_fault(&mut self, fault: &Fault) {
        self.links.apply_fault(fault);
        self.gossipsub.iter_mut().for_each(|gossipsub| gossipsub.apply_fault(fault));
        self.has_pending = true;
        self.fault_changes += 1;
    }

    fn set_online(&mut self, node: NodeId, is_online: bool) {
        self.peers.is_online[node.index()] = is_online;
        let speaks = self.speaks(node);
        self.links.set_relaying(node, speaks);
        self.gossipsub.iter_mut().for_each(|gossipsub| gossipsub.set_online(node, speaks));
        self.has_pending = true;
    }

    fn stored_copies(&self) -> usize {
        let direct = self.links.stored_copies() + self.merged.count() * self.peers.twins.len();
        self.gossipsub.as_ref().map_or(direct, |own| own.stored_copies())
    }

    fn usage(parts: &[&Self], end: Time) -> Usage {
        match &parts[0].gossipsub {
            Some(gossipsub) => Gossipsub::usage(&[gossipsub], end),
            None => Links::usage(&Vec::from_iter(parts.iter().map(|part| &part.links)), end),
        }
    }
}
