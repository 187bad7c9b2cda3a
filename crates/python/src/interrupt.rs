//! Long work without the GIL, which Ctrl-C still ends.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use chainsim::Error;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

const LOOK_EVERY: Duration = Duration::from_millis(50);

/// Waits for another thread's answer. A signal sets `flag`, and is raised once that thread stops.
pub(crate) fn wait<T: Send>(
    py: Python<'_>,
    flag: &AtomicBool,
    mut answer: Receiver<Result<T, Error>>,
) -> PyResult<T> {
    let mut signal = Ok(());
    loop {
        let received;
        (received, answer) = py.detach(move || (answer.recv_timeout(LOOK_EVERY), answer));
        match received {
            Ok(result) => {
                flag.store(false, Relaxed);
                return signal.and(result.map_err(crate::raise));
            }
            Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err("the simulation failed, or has been closed"));
            }
            Err(RecvTimeoutError::Timeout) if signal.is_ok() => {
                signal = py.check_signals().inspect_err(|_| flag.store(true, Relaxed));
            }
            Err(RecvTimeoutError::Timeout) => {}
        }
    }
}

/// Does work that watches `flag`.
pub(crate) fn interruptibly<T: Send>(
    py: Python<'_>,
    flag: &AtomicBool,
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> PyResult<T> {
    let (reply, answer) = channel();
    std::thread::scope(|scope| {
        scope.spawn(move || reply.send(work()).ok());
        wait(py, flag, answer)
    })
}
