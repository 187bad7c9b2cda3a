# A miner with 30 % of the hash power tries again and again to reverse six confirmations.
runs: 20
stop: {blocks: 100000}
nodes:
  attacker:
    hash-power: 30
    behaviour: {double-spend: {confirmations: 6, give-up: 30}}
  honest: {count: 7, hash-power: 10}
protocol:
  pow: {block-interval: 10min, difficulty: fixed}
