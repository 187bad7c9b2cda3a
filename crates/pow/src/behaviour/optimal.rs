//! A miner that plays a table: the best that the decision process has, or a user's.

use std::sync::Arc;

use chainsim_node::settings::{Fraction, InputFile, Result, Shorthand, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::decision_process::Process;
use super::policy::{LONGEST_FORK, Policy};
use super::withholding::{Player, TRIAL_NAME};
use super::{Attack, Behaviour, Move, Role, Situation, Trials};

const PATH: &str = "behaviour.optimal";
const USUAL_FORK: usize = 80;
/// Above this share, branches often outgrow the usual `max-fork`.
const LONG_FORKS_ABOVE: f64 = 0.42;

/// Plays the policy that earns most in a network without delay.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Optimal {
    /// As for `selfish`.
    gamma: Option<Fraction>,
    /// The γ that it plans for. By default `gamma`, or else 0.
    assumed_gamma: Option<Fraction>,
    /// The share of the hash power that it plans for, below a half. By default its own at the start.
    assumed_share: Option<Fraction>,
    /// The longest branch that it plans for, from 2 to 400.
    max_fork: usize,
    /// A table to play instead: a CSV file, or a list of rows of own, public, fork and action.
    #[schemars(with = "Option<Shorthand<InputFile, Vec<Vec<Json>>>>")]
    policy: Json,
}

impl Default for Optimal {
    fn default() -> Self {
        Self {
            gamma: None,
            assumed_gamma: None,
            assumed_share: None,
            max_fork: USUAL_FORK,
            policy: Json::Null,
        }
    }
}

/// A policy, with what it earns in the decision process.
pub(crate) struct Plan {
    policy: Policy,
    pub(crate) share: Option<f64>,
    /// Each is a key of the behaviour, and what the user should know of it.
    pub(crate) notices: Vec<(&'static str, String)>,
}

impl Plan {
    pub(crate) fn to_csv(&self) -> String {
        self.policy.to_csv()
    }
}

#[derive(Clone)]
struct Planner {
    plan: Arc<Plan>,
    gamma: Option<f64>,
    player: Player,
}

impl Optimal {
    /// For an entry of `nodes` whose miners each have that share. Also returns the behaviour with
    /// its defaults filled in.
    pub(crate) fn plan(mut self, group: &Value, own_share: f64) -> Result<(Attack, Json)> {
        let refuse = |key, cause: String| Err(group.error_at(&format!("{PATH}.{key}"), cause));
        let table = group.get(&format!("{PATH}.policy"));
        let alpha = self.assumed_share.map_or(own_share, |given| given.0);
        if !(2..=LONGEST_FORK).contains(&self.max_fork) {
            return refuse("max-fork", format!("must be from 2 to {LONGEST_FORK}"));
        } else if !(alpha > 0.0 && alpha < 0.5) && (table.is_none() || self.assumed_share.is_some())
        {
            let own = if self.assumed_share.is_none() {
                format!("; the miner's own is {alpha}")
            } else {
                String::new()
            };
            return refuse("assumed-share", format!("must be above 0 and below 1/2{own}"));
        }
        let mut notices = Vec::new();
        let gamma = self.assumed_gamma.or(self.gamma).map(|given| given.0).unwrap_or_else(|| {
            notices.push(("assumed-gamma", "is taken to be 0, as the network decides ties".into()));
            0.0
        });
        let (process, longest) = (Process { alpha, gamma }, self.max_fork);
        let (policy, share) = match table {
            Some(table) => {
                let policy = Policy::read(table).map_err(|e| e.under(&format!("{PATH}.policy")))?;
                table.file().into_iter().for_each(|file| self.policy = json!(file));
                let why = "has no effect, as a `policy` is given";
                notices.extend((longest != USUAL_FORK).then(|| ("max-fork", why.into())));
                let share = process.share_of(&policy);
                (policy, share)
            }
            None => {
                let why = format!(
                    "is {longest}, and at a share above {LONG_FORKS_ABOVE} longer branches would earn a little more"
                );
                notices.extend(
                    (alpha > LONG_FORKS_ABOVE && longest < LONGEST_FORK)
                        .then_some(("max-fork", why)),
                );
                let (policy, share) = process.solve(longest);
                (policy, Some(share))
            }
        };
        // Later digits depend on where the sweeps started, and so on whether the policy was loaded.
        let share =
            share.filter(|share| share.is_finite()).map(|share| (share * 1e7).round() / 1e7);
        let plan = Arc::new(Plan { policy, share, notices });
        let planner = Planner {
            plan: plan.clone(),
            gamma: self.gamma.map(|given| given.0),
            player: Player::default(),
        };
        Ok((Attack::of(planner, Role::Plays(plan)), json!({"optimal": self})))
    }
}

impl Behaviour for Planner {
    fn decide(&mut self, situation: &Situation, ties: &mut Trials) -> Move {
        self.player.play(situation, ties, |state, _| self.plan.policy.action(state))
    }

    fn tie_share(&self) -> Option<f64> {
        self.gamma
    }

    fn trial_name(&self) -> Option<&'static str> {
        Some(TRIAL_NAME)
    }
}
