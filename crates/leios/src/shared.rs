//! What all nodes of a run can read.

use chainsim_node::engine::Time;
use chainsim_node::network::Topology;
use chainsim_node::store::{Enclosures, HasEnclosures, HasItems};

use crate::parameters::Parameters;
use crate::store::{EbId, IbId, Store, TxId};

pub(crate) struct Shared<'a> {
    pub(crate) parameters: &'a Parameters,
    pub(crate) topology: &'a Topology,
    pub(crate) store: Store,
    /// What each open request for an EB's transactions lists.
    pub(crate) tx_requests: Enclosures<EbId, Vec<TxId>>,
    /// When each IB was done, which its header says.
    pub(crate) ib_times: Enclosures<IbId, Time>,
}

impl<'a> Shared<'a> {
    pub(crate) fn new(parameters: &'a Parameters, topology: &'a Topology) -> Self {
        let (store, tx_requests, ib_times) = Default::default();
        Self { parameters, topology, store, tx_requests, ib_times }
    }
}

impl<T> HasItems<T> for Shared<'_>
where
    Store: HasItems<T>,
{
    fn items(&mut self) -> &mut Vec<T> {
        self.store.items()
    }
}

impl HasEnclosures<EbId, Vec<TxId>> for Shared<'_> {
    fn enclosures(&mut self) -> &mut Enclosures<EbId, Vec<TxId>> {
        &mut self.tx_requests
    }
}

impl HasEnclosures<IbId, Time> for Shared<'_> {
    fn enclosures(&mut self) -> &mut Enclosures<IbId, Time> {
        &mut self.ib_times
    }
}
