# BlockSim's defaults: two gateways with ten devices each, which send ten transactions.
runs: 20
stop: {transactions: 200, time: 12s}
nodes:
  arbiter: {}
  gateways: {count: 2}
  devices: {count: 20}
network:
  latency: {exponential: {mean: 8.65ms}}              # between gateways
  nodes:
    devices: {latency: {exponential: {mean: 691us}}}
    arbiter: {latency: 0s}
protocol:
  appendable-block:
    transactions: 10
