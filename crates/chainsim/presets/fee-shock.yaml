about:
  title: A fee shock
  purpose: Demand on Ethereum grows fourfold for ten minutes. How does EIP-1559's base fee answer?
  figures: [before/base_fee_gwei, shock/base_fee_gwei, after/base_fee_gwei, block_fullness]
runs: 5
stop: {time: 2406s}
nodes: 8
network: {latency: 100ms}
transactions:
  rate: 50/s   # twice the target, so the base fee settles where half will pay it
  gas: {used: 100000}
  fee-market:
    eip-1559: {initial-base-fee: 7, max-fee: {exponential: {mean: 10}}, tip: 1}
protocol:
  gasper: {votes: pooled}
timeline:
  - {at: 10min, set: {transactions.rate: 200/s}}
  - {at: 20min, set: {transactions.rate: 50/s}}
measure:
  before: {from: 4min, to: 10min}
  shock: {from: 10min, to: 20min}
  after: {from: 20min}
series: {every: 24s}
