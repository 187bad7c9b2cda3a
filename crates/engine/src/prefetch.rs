//! Asking the processor for memory ahead of time.

/// Starts to load the cache line that `value` begins in. It changes nothing but speed.
///
/// A large network does not fit in the cache, and each event needs a few scattered lines. Asking
/// for those of many events at once lets the waits overlap.
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    // SAFETY: every x86-64 processor has SSE, and the instruction neither faults nor writes.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = value;
}
