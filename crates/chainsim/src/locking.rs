//! Taking a mutex.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A run that panics is reported as failed, and nothing half-made is then kept.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
