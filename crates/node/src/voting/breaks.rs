//! Settings that break a protocol on purpose.

use chainsim_model::{Finding, Measurements};

/// The unsafe settings that a scenario has turned on.
#[derive(Default)]
pub struct Breaks {
    /// The votes of the mean stake that make a quorum.
    pub quorum: Option<u32>,
    /// Each other setting: whether it is on, and a clause that says what it does.
    pub rules: Vec<(bool, &'static str)>,
}

impl Breaks {
    /// Adds a finding if there are any. It stands next to the violation that it may explain.
    pub fn report(&self, Measurements { findings, .. }: &mut Measurements) {
        let quorum = self.quorum.map(|quorum| format!("a quorum is {quorum} votes"));
        let rules = self.rules.iter().filter(|rule| rule.0).map(|rule| rule.1.to_owned());
        let all = Vec::from_iter(quorum.into_iter().chain(rules)).join(", and ");
        if !all.is_empty() {
            let at = findings.iter().take_while(|found| found.kind == "safety-violation").count();
            let text = format!("Unsafe settings were on: {all}.");
            findings.insert(at, Finding::new("unsafe-settings", text));
        }
    }
}
