# A stake chain: one leader for each 12-second slot, drawn by stake. A whale is away for an hour.
runs: 20
stop: {time: 1d}
nodes:
  whale: {stake: 3000}
  validators: {count: 70, stake: 100}
  listeners: {count: 29, stake: 0}
network:
  latency: {exponential: {mean: 1.5s}}
protocol:
  pow:
    leader: stake             # or rotation
    block-interval: 12s
    consensus-delay: 2s
timeline:
  - {at: 6h, crash: whale}
  - {at: 7h, recover: whale}
measure:
  away: {from: 6h, to: 7h}
