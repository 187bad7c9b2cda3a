# Try `--set protocol.gasper.proposer-boost=0`.
about:
  title: An ex-ante reorganisation
  purpose: What does 30 % of Ethereum's stake gain by hiding its blocks, to push out honest ones?
  figures: [attacker_share, stale_rate, deepest_reorg, finality_s]
runs: 5
stop: {time: 21606s}   # six hours, and half a slot
nodes:
  honest: {count: 7, stake: 10}
  attacker: {stake: 30, behaviour: ex-ante-reorg}
network: {latency: 100ms}
protocol:
  gasper: {votes: pooled, attest-early: false}
