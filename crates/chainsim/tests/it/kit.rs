//! What the kit gives a protocol on `AnyNetwork`, with the tutorial's Streamlet as that protocol.

use chainsim::model::Scale;

use crate::*;

fn streamlet(sections: &str) -> Summary {
    run_outsider(&scenario(&format!("{{protocol: {{streamlet: {{epoch: 1s}}}}, {sections}}}")))
}

#[test]
fn a_block_is_final_an_epoch_and_two_delays_after_it_is_made() {
    let summary = streamlet("stop: {time: 100s}, nodes: 4, network: {latency: 100ms}");
    // The block of the last epoch has no child.
    assert_eq!(mean(&summary, "main_blocks"), 99.0);
    assert_within(mean(&summary, "finality_s"), 1.2, 1e-12);
    assert_eq!(mean(&summary, "block_hops"), 1.0);
}

#[test]
fn it_gets_the_figures_and_the_transactions_of_the_built_in_families() {
    let world = "stop: {time: 60s}, nodes: 9, transactions: {rate: 20, size: 200 B},
        network: {regions: azure, peers: 3, uplink: 10 Mb/s, downlink: 10 Mb/s, cores: 1}";
    let (own, pbft) = (streamlet(world), run(&scenario(&format!("{{protocol: bft, {world}}}"))));
    assert_eq!(mean(&own, "generated_txs"), mean(&pbft, "generated_txs"));
    assert!(mean(&own, "confirmed_txs") > 1000.0 && mean(&own, "block_hops") > 1.0);
    let common = chainsim_model::COMMON_FIGURES.iter();
    for figure in common.filter(|figure| figure.scale() != Scale::Fraction) {
        assert_eq!(own.metrics.contains_key(figure.name), pbft.metrics.contains_key(figure.name));
    }
}

#[test]
fn it_halts_by_stake_and_not_by_nodes() {
    let blocks = |crashed| {
        let nodes = "{heavy: {count: 3, stake: 10}, light: {count: 5, stake: 1}}";
        let timeline = format!("[{{at: 0s, crash: {crashed}}}]");
        let text = format!("stop: {{time: 100s}}, nodes: {nodes}, timeline: {timeline}");
        mean(&streamlet(&text), "main_blocks")
    };
    assert_eq!(blocks("[heavy-0, light-0, light-1]"), 0.0);
    assert!(blocks("light") > 60.0);
}

#[test]
fn equivocators_break_safety_only_with_a_third_of_the_stake() {
    let violations = |honest| {
        let nodes =
            format!("{{honest: {{count: {honest}}}, x: {{count: 2, behaviour: equivocate}}}}");
        // The honest nodes hear each other too late to learn of the other side's blocks.
        let summary = streamlet(&format!(
            "stop: {{time: 300s}}, nodes: {nodes}, network: {{latency: 100ms}},
             timeline: [{{at: 0s, delay: {{from: honest, to: honest, by: 1000s}}}}]"
        ));
        mean(&summary, "safety_violations")
    };
    assert!(violations(2) > 0.0);
    assert_eq!(violations(5), 0.0);
}

#[test]
fn a_load_that_no_block_holds_gets_a_finding() {
    let summary = streamlet("stop: {time: 100s}, nodes: 4, transactions: {rate: 300, size: 10 kB}");
    assert_within(mean(&summary, "throughput_tps"), 100.0, 0.03);
    assert!(summary.to_json().contains("holds 100 transactions"));
}

#[test]
fn the_tutorials_scenario_runs_as_written() {
    let file = project().join("examples/streamlet/scenario.yaml");
    let summary = run_outsider(&Scenario::load(file).unwrap());
    assert_within(mean(&summary, "throughput_tps"), 200.0, 0.05);
    assert_eq!(mean(&summary, "safety_violations"), 0.0);
}

#[test]
fn a_node_that_is_down_from_the_start_sends_nothing() {
    let summary = streamlet("stop: {time: 9s}, nodes: 4, timeline: [{at: 0s, crash: all}]");
    assert_eq!(mean(&summary, "upload_bytes"), 0.0);
}
