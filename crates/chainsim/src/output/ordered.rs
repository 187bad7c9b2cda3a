//! One file that many runs write at once, and that comes out in the order of the runs.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Seek, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tempfile::SpooledTempFile;

use crate::locking::lock;

const BUFFER_BYTES: usize = 256 << 10;
/// What a run writes ahead of its turn goes to a temporary file beyond this.
const SPOOL_BYTES: usize = 4 << 20;

struct State<W> {
    output: W,
    /// The run that writes straight to the output.
    turn: u32,
    /// What later runs have written, and whether they have ended.
    spools: BTreeMap<u32, (SpooledTempFile, bool)>,
    failure: Option<io::Error>,
}

pub(super) struct Ordered<W> {
    state: Mutex<State<W>>,
    has_failed: AtomicBool,
}

impl<W: Write> State<W> {
    fn spool(&mut self, run: u32) -> &mut (SpooledTempFile, bool) {
        self.spools.entry(run).or_insert_with(|| (SpooledTempFile::new(SPOOL_BYTES), false))
    }
}

impl<W: Write + Send> Ordered<W> {
    pub(super) fn new(output: W) -> Self {
        let state = State { output, turn: 0, spools: BTreeMap::new(), failure: None };
        Self { state: Mutex::new(state), has_failed: AtomicBool::new(false) }
    }

    /// A run's writer. It never fails: a failure is kept for [`Self::check`].
    pub(super) fn writer(&self, run: u32) -> impl Write + Send + '_ {
        BufWriter::with_capacity(BUFFER_BYTES, RunWriter { file: self, run })
    }

    pub(super) fn end_run(&self, run: u32) {
        self.attempt(|state| {
            if run != state.turn {
                state.spool(run).1 = true;
                return Ok(());
            }
            loop {
                state.turn += 1;
                let Some((mut spool, has_ended)) = state.spools.remove(&state.turn) else {
                    return Ok(());
                };
                spool.rewind()?;
                io::copy(&mut spool, &mut state.output)?;
                if !has_ended {
                    return Ok(());
                }
            }
        });
    }

    /// Forgets what a run has written ahead of its turn.
    pub(super) fn retract(&self, run: u32) {
        lock(&self.state).spools.remove(&run);
    }

    pub(super) fn has_failed(&self) -> bool {
        self.has_failed.load(Relaxed)
    }

    /// The first failure, if there was one.
    pub(super) fn check(&self) -> io::Result<()> {
        lock(&self.state).failure.take().map_or(Ok(()), Err)
    }

    pub(super) fn into_output(self) -> io::Result<W> {
        self.check()?;
        Ok(self.state.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner).output)
    }

    fn attempt(&self, action: impl FnOnce(&mut State<W>) -> io::Result<()>) {
        let mut state = lock(&self.state);
        if !self.has_failed()
            && let Err(failure) = action(&mut state)
        {
            state.failure = Some(failure);
            self.has_failed.store(true, Relaxed);
        }
    }
}

struct RunWriter<'a, W> {
    file: &'a Ordered<W>,
    run: u32,
}

impl<W: Write + Send> Write for RunWriter<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.attempt(|state| match self.run == state.turn {
            true => state.output.write_all(bytes),
            false => state.spool(self.run).0.write_all(bytes),
        });
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_come_out_in_order_however_they_interleave() {
        let file = Ordered::new(Vec::new());
        let write = |run, text: &str| file.writer(run).write_all(text.as_bytes()).unwrap();
        write(2, "c");
        write(1, "b");
        file.end_run(1);
        write(0, "a");
        file.end_run(0);
        write(3, "e");
        write(2, "d");
        file.end_run(3);
        file.end_run(2);
        assert_eq!(file.into_output().unwrap(), b"abcde");
    }
}
