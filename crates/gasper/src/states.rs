//! One state for each epoch of a branch, shared by all nodes. An old one is worked out again from
//! the blocks when it is needed, so that a long leak keeps few.

use std::collections::BTreeMap;
use std::sync::Arc;

use chainsim_node::ledger::BlockId;

use crate::clock::Epoch;
use crate::state::State;
use crate::world::World;

/// The state of one epoch in this many is kept until its blocks are settled.
const KEPT_EVERY: Epoch = 64;

/// An epoch, and the number of the branch's last block before it.
type Key = (Epoch, u32);

/// Each with whether it was used since the last pruning.
pub(crate) type States = BTreeMap<Key, (Arc<State>, bool)>;

pub(crate) fn of_genesis(state: State) -> States {
    States::from([((0, 0), (Arc::new(state), false))])
}

impl World<'_> {
    fn state_key(&self, tip: BlockId, epoch: Epoch) -> Key {
        let last = self.block_at(tip, self.clock.first_slot(epoch).saturating_sub(1));
        (epoch, last.expect("the blocks of a state in use are held").number())
    }

    /// The state of a chain at the start of an epoch.
    pub(crate) fn state(&self, tip: BlockId, epoch: Epoch) -> Arc<State> {
        self.states.with(|states| {
            let mut known = (0..=epoch).rev().filter_map(|earlier| {
                let (state, is_used) = states.get_mut(&self.state_key(tip, earlier))?;
                *is_used |= earlier == epoch;
                Some(state.clone())
            });
            let mut state = known.next().expect("the state of the settled epoch is kept");
            while state.epoch < epoch {
                let key = self.state_key(tip, state.epoch + 1);
                state = Arc::new(self.end_epoch(&state, BlockId::of_number(key.1)));
                if state.epoch == epoch || state.epoch.is_multiple_of(KEPT_EVERY) {
                    states.insert(key, (state.clone(), true));
                }
            }
            state
        })
    }

    /// `last` is the branch's last block at the end of the state's epoch.
    fn end_epoch(&self, state: &State, last: BlockId) -> State {
        let mut flags = [(); 2].map(|()| vec![0; state.seats.len()]);
        for (batch, earned) in self.included_since(last, state.epoch.saturating_sub(1)) {
            let of_epoch =
                &mut flags[usize::from(self.clock.epoch(batch.vote.slot) == state.epoch)];
            let duties = self.validators.duties(batch.vote.slot);
            batch.voters.ones().for_each(|voter| of_epoch[duties[voter].seat as usize] |= earned);
        }
        let quotient = self.model.settings.inactivity_quotient;
        state.end_epoch([&flags[0], &flags[1]], |epoch| self.checkpoint(last, epoch), quotient)
    }

    /// Forgets the states that have lain unused since the last call, but for those from which the
    /// others can be worked out. All chains in use have the state of `settled`.
    pub(crate) fn prune_states(&self, settled: Epoch) {
        self.states.with(|states| {
            states.retain(|&(epoch, _), (_, is_used)| {
                let is_wanted = std::mem::take(is_used) || epoch.is_multiple_of(KEPT_EVERY);
                epoch == settled || epoch > settled && is_wanted
            });
        });
    }
}
