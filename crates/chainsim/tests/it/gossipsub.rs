//! Gossipsub as a channel of every family.

use crate::shortcuts::{assert_same, files};
use crate::*;

/// Five blocks of that size, on 40 nodes with slow uplinks.
fn blocks(size: &str, keys: &str, timeline: &str) -> Summary {
    run(&scenario(&format!(
        "{{stop: {{time: 330s}}, nodes: {{a: {{}}, m: {{count: 39, hash-power: 0}}}}, timeline: [{timeline}],
          network: {{latency: {{uniform: {{min: 10ms, max: 90ms}}}}, uplink: 2 MB/s, dissemination: {{gossipsub: {{{keys}}}}}}},
          protocol: {{pow: {{leader: rotation, block-interval: 60s, block-size: {size}}}}}}}"
    )))
}

#[test]
fn with_no_mesh_every_first_copy_answers_an_iwant() {
    let summary = blocks("1 kB", "d: 0", "");
    assert_eq!(mean(&summary, "gossip_iwant_share"), 1.0);
    assert_eq!(mean(&summary, "gossip_delivery_share"), 1.0);
    assert_eq!(mean(&summary, "mesh_degree"), 0.0);
}

#[test]
fn idontwant_saves_copies_while_a_message_is_validated() {
    let [on, off] = ["1 kB", "false"].map(|least| {
        mean(
            &blocks("50 kB", &format!("validation: 200ms, idontwant: {least}"), ""),
            "gossip_duplicates",
        )
    });
    assert!(on < 0.7 * off, "{on} and {off}");
}

#[test]
fn meshes_mend_after_most_nodes_have_crashed() {
    let names = Vec::from_iter((0..25).map(|node| format!("m-{node}"))).join(", ");
    let summary = blocks("1 kB", "", &format!("{{at: 70s, crash: [{names}]}}"));
    assert!(mean(&summary, "mesh_degree") >= 6.0);
    assert_eq!(mean(&summary, "gossip_delivery_share"), 1.0);
}

#[test]
fn every_family_with_broadcasts_runs_on_it_and_its_shortcuts_are_exact() {
    let protocols = [
        "{pow: {block-interval: 2s}}",
        "{bft: {algorithm: pbft}}",
        "{dag: {block-interval: 500ms}}",
        "{gasper: {slot-time: 2s, slots-per-epoch: 4, validators: 1200, blobs: 1}}",
    ];
    for (protocol, seed) in protocols.into_iter().cycle().zip(seeds(0..8)) {
        let drawn = scenario(&format!(
            "{{seed: {seed}, stop: {{time: 40s}}, nodes: 9, transactions: {{rate: 3}}, protocol: {protocol},
              network: {{peers: 5, latency: {{exponential: {{mean: 40ms}}}}, uplink: 5 MB/s, dissemination: {{gossipsub: {{d: 3, d-lazy: 2}}}}}},
              timeline: [{{at: 5s, crash: node-1}}, {{at: 9s, drop: {{share: 5%}}}}, {{at: 20s, recover: all, heal: all}}]}}"
        ));
        let summary = run(&drawn);
        assert!(mean(&summary, "confirmed_txs") > 60.0, "{protocol}");
        assert!(mean(&summary, "gossip_duplicates") > 0.0, "{protocol}");
        assert_same(&files(study(&drawn)), &files(study(&drawn).plain()));
    }
}
