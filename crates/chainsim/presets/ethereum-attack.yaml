# An ex-ante reorganisation: 30 % of Ethereum's stake hides its blocks to push out the next honest one.
# Try `--set protocol.gasper.proposer-boost=0`.
runs: 5
stop: {time: 21606s}   # six hours, and half a slot
nodes:
  honest: {count: 7, stake: 10}
  attacker: {stake: 30, behaviour: ex-ante-reorg}
network: {latency: 100ms}
protocol:
  gasper: {votes: pooled, attest-early: false}
