about:
  title: Double spending
  purpose: How often does a miner with 30 % of the hash power reverse six confirmations?
  figures: [double_spend_rate, double_spend_trials, deepest_reorg]
runs: 20
stop: {blocks: 100000}
nodes:
  attacker:
    hash-power: 30
    behaviour: {double-spend: {confirmations: 6, give-up: 30}}
  honest: {count: 7, hash-power: 10}
protocol:
  pow: {block-interval: 10min, difficulty: fixed}
