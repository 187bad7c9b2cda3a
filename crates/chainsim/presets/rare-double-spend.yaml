about:
  title: One chance in 10¹⁵
  purpose: How often does a miner with 10 % of the hash power reverse 32 confirmations?
  figures: [double_spend_rate, double_spend_effective_hits, double_spend_error]
runs: 10
stop: {blocks: 40000}
nodes:
  attacker:
    hash-power: 10
    behaviour: {double-spend: {confirmations: 32, sampling: importance}}
  honest: {count: 9, hash-power: 10}
network: {latency: 10s}
protocol:
  pow: {block-interval: 10min, difficulty: fixed}
