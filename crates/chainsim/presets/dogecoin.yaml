# Dogecoin: a block every minute, a fixed reward, and a difficulty that moves at every block.
runs: 20
stop: {time: 30d}
nodes:
  miners: {count: 10}
network:
  latency: {exponential: {mean: 850ms}}
protocol:
  pow:
    block-interval: 1min
    difficulty: {asert: {half-life: 6min}}   # stands in for DigiShield, which reacts as fast
    fork-choice: most-work
rewards: {block: 10000}
