//! The decision rules on DAGs that are drawn by hand.

use std::sync::Arc;

use chainsim_node::engine::{Dice, NodeId, Span, Time};
use chainsim_node::voting::{Bundle, Committee, Epoch, Vertex};

use crate::block::{Block, BlockRef, Parents};
use crate::committer::{Committer, support};
use crate::dag::{Dag, Progress};
use crate::linearizer::linearize;
use crate::rules::Rules;
use crate::settings::{Algorithm, DagSettings, Election};

/// One leader a round, in turn. Each row is a round from the second on: for each node, the authors
/// that its block cites, or `*` for all, or `-` for no block.
fn draw(algorithm: Algorithm, nodes: usize, rows: &[&str]) -> (Dag, Vec<String>) {
    let (leaders, proposer) = (Some(1), Some(Election::RoundRobin));
    let mut settings = DagSettings { algorithm, leaders, proposer, ..DagSettings::default() };
    settings.resolve(nodes).unwrap();
    let members = Vec::from_iter(NodeId::all(nodes));
    let committee = Committee::new(&members, &vec![1; nodes], None);
    let epoch = Arc::new(Epoch { members, committee, neighbours: Vec::new() });
    let rules = Rules::new(&settings, epoch, Dice::default(), false);
    let (mut dag, mut committer, first) = (Dag::new(nodes), Committer::new(), "* ".repeat(nodes));
    for (row, round) in [first.as_str()].iter().chain(rows).zip(1..) {
        for (cited, seat) in row.split_whitespace().zip(0..).filter(|(cited, _)| *cited != "-") {
            let mut parents = Parents::default();
            parents.previous.grow(nodes);
            parents.previous.extend((0..nodes).filter(|&author| {
                let is_there =
                    dag.held(BlockRef { round: round - 1, seat: author as u32 }).is_some();
                is_there && (cited == "*" || cited.contains(&author.to_string()))
            }));
            let reference = BlockRef { round, seat };
            let vertex = Vertex {
                id: reference.id(),
                round,
                author: NodeId(seat),
                created: Time::ZERO,
                bytes: 0,
                check_time: Span::ZERO,
                bundle: Bundle::default(),
            };
            let support = support(round, &parents, &dag, &rules);
            let block =
                Block { reference, vertex, is_invalid: false, parents, parent_count: 0, support };
            dag.receive(block.into(), true);
            assert!(matches!(dag.next(&rules), Some(Progress::Held(_))));
            committer.count(dag.held(reference).unwrap(), None, &rules);
        }
    }
    let decided = committer.try_decide(&dag, &rules).into_iter();
    (dag, decided.map(|slot| format!("{} {}", slot.round, slot.verdict.name())).collect())
}

const ALL: &str = "* * * * * *";
const FOUR: &str = "* * * *";

#[test]
fn mysticeti_commits_on_a_quorum_of_certificates_and_skips_on_one_of_blames() {
    let decided = |rows| draw(Algorithm::Mysticeti, 4, rows).1;
    assert!(decided(&[FOUR, "* * - -"]).is_empty());
    assert_eq!(decided(&[FOUR, "* * * -"]), ["1 direct-commit"]);
    assert_eq!(decided(&["* 123 123 123"]), ["1 direct-skip"]);
}

/// Three blocks vote for the first leader, and only node 0's next block cites all three.
#[test]
fn an_anchor_decides_by_whether_it_reaches_the_one_certificate() {
    for (of_anchor, verdict) in
        [("* * * 013", "1 indirect-commit"), ("* * * 123", "1 indirect-skip")]
    {
        let rows = ["* * * 123", "012 123 123 123", of_anchor, FOUR, FOUR];
        assert!(draw(Algorithm::Mysticeti, 4, &rows[..4]).1.is_empty());
        let (_, decided) = draw(Algorithm::Mysticeti, 4, &rows);
        assert_eq!(decided, [verdict, "2 direct-commit", "3 direct-commit", "4 direct-commit"]);
    }
}

#[test]
fn cordial_miners_skips_directly_only_if_all_blame() {
    let decided = |last| draw(Algorithm::CordialMiners, 4, &[FOUR, "- * * *", last]).1;
    assert!(decided("- * * *").is_empty());
    assert_eq!(decided(FOUR), ["3 direct-skip"]);
}

/// Only one block cites the leader, and the votes two rounds later reach it through that one.
#[test]
fn mahi_mahi_votes_through_the_rounds_between() {
    let decided = |third| draw(Algorithm::MahiMahi, 4, &["* 123 123 123", third, FOUR, FOUR]).1;
    assert_eq!(decided(FOUR), ["1 direct-commit"]);
    assert_eq!(decided("123 123 123 123")[0], "1 direct-skip");
}

#[test]
fn blue_bottle_needs_over_two_fifths_in_the_anchors_history() {
    let decided =
        |of_anchor| draw(Algorithm::BlueBottle, 6, &["* * * 12345 12345 12345", of_anchor, ALL]).1;
    assert_eq!(decided(ALL)[0], "1 indirect-commit");
    assert_eq!(decided("* * 12345 * * *")[0], "1 indirect-skip");
}

#[test]
fn bullshark_walks_back_from_a_leader_with_a_third_of_the_votes() {
    let decided =
        |fourth| draw(Algorithm::Bullshark, 4, &[FOUR, "* 123 123 123", fourth, "* * - -"]).1;
    assert_eq!(decided(FOUR), ["2 indirect-commit", "4 direct-commit"]);
    assert_eq!(decided("* 123 * *"), ["2 indirect-skip", "4 direct-commit"]);
}

#[test]
fn a_leader_orders_its_new_history_above_the_horizon() {
    let (mut dag, _) = draw(Algorithm::Mysticeti, 4, &["* 123 * *", FOUR, FOUR]);
    let order = |dag: &mut Dag, round, seat| {
        let (vertices, sub_dag) = linearize(dag.held(BlockRef { round, seat }).unwrap(), 0, dag);
        sub_dag.rounds.iter().for_each(|(round, seats)| dag.order(*round, seats));
        Vec::from_iter(vertices.iter().map(|vertex| vertex.round * 10 + vertex.author.0))
    };
    assert_eq!(order(&mut dag, 2, 1), [11, 12, 13, 21]);
    let (orphaned, lost) = dag.collect_garbage(1, 0);
    assert_eq!((orphaned, lost.len()), (1, 1));
    assert_eq!(order(&mut dag, 3, 2), [20, 22, 23, 32]);
}
