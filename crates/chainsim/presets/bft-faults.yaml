about:
  title: PBFT under faults
  purpose: Does PBFT ride out a crashed proposer, a silent node, random crashes and a partition?
  figures: [longest_stall_s, latency_s, throughput_tps, round_changes, safety_violations]
runs: 8
stop: {time: 10min}
nodes:
  honest: {count: 9}
  mute: {behaviour: silent}   # or slow, invalid-blocks, equivocate, bad-sync
network:
  latency: {normal: {mean: 80ms, sd: 20ms}}
  bandwidth: 100 Mb/s
transactions: {rate: 200/s, size: 250 B}
protocol:
  bft: {algorithm: pbft, block-interval: 1s, round-timeout: 3s}
conditions:
  crashes: {nodes: 1, mean-up: 2min, mean-down: 30s}
timeline:
  - {at: {height: 20}, crash: proposer}
  - {at: 2min, recover: proposer}
  - {at: 5min, partition: [[honest-0, honest-1, honest-2, honest-3]]}
  - {at: 6min, heal: all}
measure:
  split: {from: 5min, to: 6min}
