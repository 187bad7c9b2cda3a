//! Asking the processor for memory ahead of time.

/// How soon an event will run. Each event is foreseen once from afar, and once from near.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Distance {
    /// Ask for what can be found without reading memory that may be cold.
    Far,
    /// That has arrived by now. Ask for what it points to.
    Near,
}

/// Starts to load the cache line of an address, which need not be valid. It changes nothing but speed.
///
/// A large network does not fit in the cache, and each event needs a few scattered lines. Asking
/// for those of many events at once lets the waits overlap.
#[inline(always)]
#[allow(clippy::not_unsafe_ptr_arg_deref, reason = "the address is never read")]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    // SAFETY: every x86-64 processor has SSE, and the instruction neither faults nor writes.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
