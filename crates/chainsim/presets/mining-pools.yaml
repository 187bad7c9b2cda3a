about:
  title: Why miners pool
  purpose: "How steady is the daily income of equal miners: alone, in a proportional pool, and paid per share?"
  figures: [solo-0/income_sd, sharer-0/income_sd, earner-0/income_sd, solo-0/income_mean, earner-0/income_mean]
runs: 10
stop: {time: 365d}
nodes:
  solo: {count: 2, hash-power: 1}
  sharer: {count: 2, hash-power: 1}
  earner: {count: 2, hash-power: 1}
  proportional-pool: {hash-power: 28}
  per-share-pool: {hash-power: 28}
  others: {hash-power: 38}
protocol:
  pow: {block-interval: 10min, difficulty: fixed}
rewards:
  block: 3.125
  period: 1d                  # compare the nodes' income_sd
  pools:
    proportional-pool: {members: [proportional-pool, sharer], payout: proportional, fee: 1%}
    per-share-pool: {members: [per-share-pool, earner], payout: pay-per-share, fee: 4%}
