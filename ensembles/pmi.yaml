# The paper has no ensemble, so the best seed ships. Set enabled to true to combine the seeds.
enabled: false
pool_size: 5
method: greedy
