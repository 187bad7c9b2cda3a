//! Facts that the recorder keeps beside the store's items.

/// A value for each id. Items are generated in any order, so one that was never set is the default.
#[derive(Default)]
pub(super) struct ById<T>(Vec<T>);

impl<T: Copy + Default> ById<T> {
    #[inline]
    pub(super) fn get(&self, id: u32) -> T {
        self.0.get(id as usize).copied().unwrap_or_default()
    }

    pub(super) fn at(&mut self, id: u32) -> &mut T {
        self.0.resize(self.0.len().max(id as usize + 1), T::default());
        &mut self.0[id as usize]
    }

    pub(super) fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (u32, T)> + Clone {
        (0..).zip(self.0.iter().copied())
    }
}
