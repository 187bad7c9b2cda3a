about:
  title: A stake chain
  purpose: Each 12-second slot has one leader, drawn by stake. What happens while a whale is away for an hour?
  figures: [block_time_s, away/block_time_s, stale_rate]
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
