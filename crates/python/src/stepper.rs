//! A run gone through by hand. It lives on a thread of its own, as a run cannot change threads.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{Sender, channel};

use chainsim::engine::{Span, Time};
use chainsim::{Error, Study};
use pyo3::prelude::*;
use serde_json::{Value as Json, json};

use crate::interrupt::wait;
use crate::raise;
use crate::study::{Scenario, figures};

type Reply = Sender<Result<Json, Error>>;
type Action = Box<dyn FnOnce(&mut chainsim::Stepper<'_>) -> Result<Json, Error> + Send>;

#[pyclass(frozen)]
pub(crate) struct Stepper {
    /// A request with no action ends the run.
    requests: Sender<(Option<Action>, Reply)>,
    flag: Arc<AtomicBool>,
}

impl Stepper {
    fn request(&self, py: Python<'_>, action: Option<Action>) -> PyResult<String> {
        let (reply, answer) = channel();
        // If the thread has ended, the reply is dropped, and `wait` says so.
        self.requests.send((action, reply)).ok();
        Ok(wait(py, &self.flag, answer)?.to_string())
    }

    fn ask<T: Into<Json>>(
        &self,
        py: Python<'_>,
        action: impl FnOnce(&mut chainsim::Stepper<'_>) -> Result<T, Error> + Send + 'static,
    ) -> PyResult<String> {
        self.request(py, Some(Box::new(|run| action(run).map(Into::into))))
    }
}

#[pymethods]
impl Stepper {
    #[new]
    fn new(scenario: &Scenario, run: u32) -> PyResult<Self> {
        let flag = Arc::<AtomicBool>::default();
        let study = Study::new(&scenario.0).map_err(raise)?.interrupt_on(flag.clone());
        let (requests, inbox) = channel::<(Option<Action>, Reply)>();
        std::thread::spawn(move || {
            let mut stepper = study.step(run);
            for (action, reply) in inbox {
                let Some(action) = action else {
                    reply.send(Ok(figures(&stepper.finish()))).ok();
                    return;
                };
                reply.send(action(&mut stepper)).ok();
            }
        });
        Ok(Self { requests, flag })
    }

    fn state(&self, py: Python<'_>) -> PyResult<String> {
        self.ask(py, |run| {
            let (at, stop) = (run.position(), run.stop().map(|stop| stop.name()));
            Ok(json!({"time_s": at.time.secs(), "height": at.height, "stop": stop}))
        })
    }

    fn names(&self, py: Python<'_>) -> PyResult<String> {
        self.ask(py, |run| Ok(run.roster().names().iter().map(|name| &**name).collect::<Json>()))
    }

    fn step(&self, py: Python<'_>) -> PyResult<String> {
        self.ask(py, |run| {
            run.step();
            Ok(())
        })
    }

    fn run_until(&self, py: Python<'_>, time_s: f64) -> PyResult<String> {
        self.ask(py, move |run| {
            run.run_until(Time::from_nanos(Span::from_secs_f64(time_s).nanos()));
            Ok(())
        })
    }

    fn node(&self, py: Python<'_>, name: String) -> PyResult<String> {
        self.ask(py, move |run| run.node(&name))
    }

    fn pending_messages(&self, py: Python<'_>) -> PyResult<String> {
        self.ask(py, |run| {
            let names = run.roster().names();
            let messages = run.pending_messages().into_iter().map(|sent| {
                let [from, to] = [sent.from, sent.to].map(|node| &*names[node.index()]);
                json!([sent.time.secs(), from, to, sent.message])
            });
            Ok(messages.collect::<Json>())
        })
    }

    fn crash(&self, py: Python<'_>, name: String) -> PyResult<String> {
        self.ask(py, move |run| run.crash(&name))
    }

    fn recover(&self, py: Python<'_>, name: String) -> PyResult<String> {
        self.ask(py, move |run| run.recover(&name))
    }

    fn finish(&self, py: Python<'_>) -> PyResult<String> {
        self.request(py, None)
    }
}
