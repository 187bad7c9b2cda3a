//! `optimal` and `stubborn` miners, and the tables that they play.

use crate::*;

fn attack(behaviour: &str, more: &str) -> Scenario {
    scenario(&format!(
        "{{stop: {{blocks: 20000}}, nodes: {{x: {{hash-power: 35, behaviour: {behaviour}}}, h: {{count: 5, hash-power: 13}}}},
          protocol: {{pow: {{difficulty: fixed, {more}}}}}}}"
    ))
}

#[test]
fn the_reference_cases_hold() {
    cases::check_all("attacks");
}

#[test]
fn a_saved_policy_gives_the_same_run_also_with_delay() {
    let folder = tempfile::tempdir().unwrap();
    let slow = [("network.latency", "{exponential: {mean: 1min}}")];
    let solved = with(attack("{optimal: {gamma: 0.5, max-fork: 12}}", ""), &slow);
    let saved = study(&solved).save_to(folder.path()).run().unwrap().summary;
    let file = serde_json::json!(folder.path().join("policy-x.csv"));
    let loaded = with(attack(&format!("{{optimal: {{gamma: 0.5, policy: {file}}}}}"), ""), &slow);
    assert_eq!(run(&loaded), saved);
}

#[test]
fn a_policy_as_a_spreadsheet_saves_it_is_the_same_as_its_rows() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("policy.csv");
    let text = "\u{feff}My policy\r\nAction;Own;Public;Fork\r\nWAIT;1;0;Any\r\n;;;\r\nMatch;1;1;Relevant\r\n";
    std::fs::write(&file, text).unwrap();
    let play = |policy| run(&attack(&format!("{{optimal: {{gamma: 1, policy: {policy}}}}}"), ""));
    let of_file = play(serde_json::json!(file).to_string());
    assert_eq!(of_file, play("[[1, 0, any, wait], [1, 1, relevant, match]]".into()));
    assert!(mean(&of_file, "tie_win_trials") > 1000.0);
}

#[test]
fn a_faulty_policy_gets_its_line_and_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("policy.csv");
    for (row, cause) in [
        ("1,0,any,adopt", "the state 1, 0, any is given twice"),
        ("1,1,any,match", "`match` is impossible in 1, 1, irrelevant"),
        ("2,2,relevant,override", "it needs `own` above `public`"),
        ("2,1,any,publish", "publish"),
        ("2,1,tied,wait", "tied"),
        ("2,401,any,wait", "limit of 400"),
        ("2,-1,any,wait", "public"),
        ("2,1,any", "no `action`"),
    ] {
        std::fs::write(&file, format!("own,public,fork,action\n1,0,any,wait\n{row}\n")).unwrap();
        let behaviour = format!("{{optimal: {{policy: {}}}}}", serde_json::json!(file));
        let error = Study::new(&attack(&behaviour, "")).err().unwrap().to_string();
        assert!(error.contains("policy.csv:3") && error.contains(cause), "{error}");
    }
}

#[test]
fn a_stubborn_miner_with_no_option_is_selfish() {
    let play = |name| run(&with(attack(name, "ties: random"), &[("network.latency", "30s")]));
    assert_eq!(play("stubborn"), play("selfish"));
}

/// Five equal honest miners that toss a coin, but keep their own block, give γ = 2/5.
#[test]
fn the_predicted_share_is_earned_where_the_network_decides_the_ties() {
    let drawn = attack("{optimal: {assumed-gamma: 0.4}}", "ties: random");
    let summary = run(&with(drawn, &[("runs", "16")]));
    let predicted = summary.nodes["x"]["policy_share"].mean.unwrap();
    assert_agrees(&summary.metrics["attacker_share"], 16, predicted, 0.0);
    assert_agrees(&summary.metrics["tie_win_rate"], 16, 0.4, 0.0);
}
