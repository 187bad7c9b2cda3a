//! What traces and figures call each kind of item, task and refusal.

use crate::seen::{Refusal, TaskKind};
use crate::store::Kind;

pub(super) const KINDS: usize = Kind::ALL.len();

/// How the figures of each kind start, by [`Kind`].
pub(crate) const PREFIXES: [&str; KINDS] = ["tx", "rb", "ib", "eb", "vote"];

pub(super) struct TaskLabel {
    pub(super) in_trace: &'static str,
    pub(super) figure: &'static str,
    pub(super) item: Kind,
}

const fn task(in_trace: &'static str, figure: &'static str, item: Kind) -> TaskLabel {
    TaskLabel { in_trace, figure, item }
}

/// By [`TaskKind`].
pub(super) const TASKS: [TaskLabel; TaskKind::ValVote as usize + 1] = [
    task("ValTX", "cpu_validate_tx_s", Kind::Tx),
    task("GenRB", "cpu_generate_rb_s", Kind::Rb),
    task("ValRH", "cpu_validate_rb_header_s", Kind::Rb),
    task("ValRB", "cpu_validate_rb_s", Kind::Rb),
    task("GenIB", "cpu_generate_ib_s", Kind::Ib),
    task("ValIH", "cpu_validate_ib_header_s", Kind::Ib),
    task("ValIB", "cpu_validate_ib_s", Kind::Ib),
    task("GenEB", "cpu_generate_eb_s", Kind::Eb),
    task("ValEH", "cpu_validate_eb_header_s", Kind::Eb),
    task("ValEB", "cpu_validate_eb_s", Kind::Eb),
    task("GenVote", "cpu_generate_vote_s", Kind::Vote),
    task("ValVote", "cpu_validate_vote_s", Kind::Vote),
];

pub(super) struct RefusalLabel {
    pub(super) in_trace: &'static str,
    pub(super) figure: &'static str,
}

const fn refusal(in_trace: &'static str, figure: &'static str) -> RefusalLabel {
    RefusalLabel { in_trace, figure }
}

/// By [`Refusal`].
pub(super) const REFUSALS: [RefusalLabel; Refusal::UncertifiedEbReference as usize + 1] = [
    refusal("LateEB", "refused_late_eb"),
    refusal("WrongEB", "refused_wrong_eb"),
    refusal("LateRBHeader", "refused_late_rb_header"),
    refusal("MissingIB", "refused_missing_ib"),
    refusal("EquivocatedIB", "refused_equivocated_ib"),
    refusal("LateIBHeader", "refused_late_ib_header"),
    refusal("MissingTX", "refused_missing_tx"),
    refusal("ExtraTX", "refused_extra_tx"),
    refusal("UncertifiedEBReference", "refused_uncertified_eb_reference"),
];
