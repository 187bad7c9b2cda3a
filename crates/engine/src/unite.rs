//! Making one group of all, when threads no longer pay.

use std::mem::take;

use crate::agenda::Event;
use crate::group::Seat;
use crate::{NodeId, Protocol, Simulation, Span, Transport};

impl<P: Protocol> Simulation<P> {
    /// The run goes on as if it had never been divided. Nothing may be crossing between groups.
    pub(crate) fn unite(&mut self) {
        self.hold(0);
        let (now, group_of) = (self.now(), take(&mut self.group_of));
        let mut nodes: Vec<_> =
            self.groups.iter_mut().map(|group| take(&mut group.nodes).into_iter()).collect();
        let others = self.groups.split_off(1);
        let whole = &mut self.groups[0];
        let mut networks = Vec::new();
        let mut entries = Vec::new();
        for (mut other, group) in others.into_iter().zip(1..) {
            for node in NodeId::all(group_of.len()).filter(|node| group_of[node.index()] == group) {
                whole.seats[node.index()] = other.seats[node.index()];
                whole.cx.streams[node.index()] = other.cx.streams[node.index()].clone();
                whole.cx.agenda.take_counter(&other.cx.agenda, node);
            }
            entries.push(whole.cx.agenda.take_timers(&mut other.cx.agenda));
            networks.push(other.cx.network);
        }
        let packets = entries.iter_mut().map(|entries| {
            entries
                .iter_mut()
                .filter_map(|entry| match &mut entry.event {
                    Event::Packet(packet) => Some(packet),
                    _ => None,
                })
                .collect()
        });
        whole.cx.network.unite(networks.into_iter().zip(packets).collect(), &group_of, now);
        entries
            .into_iter()
            .flatten()
            .for_each(|entry| whole.cx.agenda.queue.push(entry.stamp, entry.event));
        for (Seat { place, .. }, &group) in whole.seats.iter_mut().zip(&group_of) {
            *place = whole.nodes.len() as u32;
            whole.nodes.extend(nodes[usize::from(group)].next());
        }
        whole.cx.agenda.crossings.clear();
        self.lookahead = Span::FOREVER;
        self.pool = None;
    }
}
