about:
  title: Coin hopping
  purpose: A large miner comes only while the difficulty is low. What does that do to the pace of blocks?
  figures: [attacker_share, block_time_s, longest_gap_s]
runs: 20
stop: {blocks: 20000}
nodes:
  hopper:
    hash-power: 200
    behaviour: {hopping: {leave-above: 0.6, return-below: 0.5}}   # of the first difficulty
  loyal: {count: 10, hash-power: 10}
network:
  latency: {exponential: {mean: 420ms}}
protocol:
  pow:
    block-interval: 10min
    difficulty: bitcoin       # compare asert and lwma
    fork-choice: most-work
