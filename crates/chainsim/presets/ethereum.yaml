# Most proposers wait for a builder's bid, which is why their blocks are late.
about:
  title: Ethereum today
  purpose: "A million validators on 1,000 nodes around the world: do blocks arrive before the votes are due?"
  figures: [arrival_p95_s, late_arrival_share, propagation_p90_s, head_vote_share, finality_s]
runs: 3
stop: {time: 2310s}   # six epochs, and half a slot
nodes:
  operators: {count: 45, stake: 2000, behaviour: {late-proposer: {by: {uniform: {min: 1s, max: 2.7s}}}}}
  homes: {count: 500, stake: 20}
  relays: {count: 455, stake: 0}
network:
  regions: world
  dissemination: {gossipsub: {validation: 50ms}}
  uplink: 50 Mb/s
  downlink: 100 Mb/s
  nodes:
    operators: {uplink: 1 Gb/s, downlink: 1 Gb/s}
protocol:
  gasper:
    validators: 1000000
    block-size: 90 kB
    votes: {pooled: {delay: 1s}}   # `subnets` sends each vote hop by hop, at a hundred times the cost
