# That saves a round of votes, but tolerates under a fifth of the stake in place of a third.
about:
  title: Simplex, and then Minimmit
  purpose: 30 validators around the world, with three down for a while. What does each protocol's latency come to?
  figures: [simplex/latency_s, down/latency_s, minimmit/latency_s, throughput_tps]
runs: 4
stop: {time: 3min}
nodes:
  steady: {count: 27}
  flaky: {count: 3}
network:
  regions: azure
  uplink: 1 Gb/s
transactions: {rate: 1000/s, size: 250 B}
protocol:
  bft:
    algorithm: simplex
    block-interval: 0s
    simplex: {leader-timeout: 1s, skip-after: 5s}
timeline:
  - {at: 1min, crash: flaky}
  - {at: 90s, recover: flaky}
  - {at: 2min, set: {protocol.bft.algorithm: minimmit}}
measure:
  simplex: {to: 1min}
  down: {from: 1min, to: 90s}
  minimmit: {from: 125s}
