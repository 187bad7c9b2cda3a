//! Ctrl-C, a scheduler's time limit and a closed terminal, which all end a study in good order.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag::{register, register_conditional_shutdown};

use crate::INTERRUPTED;

/// A flag that any of them sets. Only a second Ctrl-C ends the process at once, as the others
/// often come twice: once for the process, and once for its group.
pub(crate) fn interrupt_flag() -> Arc<AtomicBool> {
    let (flag, was_pressed) = (Arc::<AtomicBool>::default(), Arc::<AtomicBool>::default());
    // Without a handler, a signal only keeps its usual effect.
    register_conditional_shutdown(SIGINT, INTERRUPTED.into(), was_pressed.clone()).ok();
    register(SIGINT, was_pressed).ok();
    for signal in [SIGINT, SIGTERM].into_iter().chain(hang_up()) {
        register(signal, flag.clone()).ok();
    }
    flag
}

/// None under `nohup`, whose study must outlive its terminal. No safe call can tell that.
#[cfg(unix)]
#[expect(unsafe_code)]
fn hang_up() -> Option<i32> {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only fills it in.
    let action = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action);
        action
    };
    (action.sa_sigaction != libc::SIG_IGN).then_some(libc::SIGHUP)
}

#[cfg(not(unix))]
fn hang_up() -> Option<i32> {
    None
}
