# Streamlet among ten validators around the world. One equivocates, and two crash for a minute.
runs: 4
stop: {time: 5min}
nodes:
  large: {count: 3, stake: 10}
  small: {count: 6, stake: 4}
  liar: {stake: 6, behaviour: equivocate}
network: {regions: azure, uplink: 100 Mb/s}
transactions: {rate: 200/s, size: 250 B}
protocol:
  streamlet: {epoch: 600ms}
timeline:
  - {at: 2min, crash: [small-0, small-1]}
  - {at: 3min, recover: all}
